/* Asking the library that `clprobe ship` makes how it is doing, and turning it off.
 *
 * The library works without any of these calls. Each may be made from any thread, at any time. */
#ifndef CLPROBE_CURE_H
#define CLPROBE_CURE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum clprobe_state {
    CLPROBE_WAITING = 0,      /* nothing is wrong, but the cure has had nothing to do yet */
    CLPROBE_ACTING = 1,       /* it has changed calls */
    CLPROBE_OFF = 2,          /* by clprobe_turn_off, or by CLPROBE_STRATEGY=original */
    CLPROBE_TOO_LATE = 3,     /* a library that uses OpenCL was loaded before this one */
    CLPROBE_OTHER_DEVICE = 4, /* the device or its driver is not the one that was proved */
    CLPROBE_UNABLE = 5        /* this driver or this program keeps the cure from acting */
};

enum clprobe_state clprobe_state(void);

/* What is wrong, in one sentence, or "" if nothing is. The text lasts as long as the process. */
const char *clprobe_reason(void);

/* The strategy that is built in, such as "callback+replay". */
const char *clprobe_strategy(void);

/* The name of one count, such as "replay/applied", and through `value` how far it has come.
 * Indexes start at 0, and past the last one the answer is NULL. Find a count by its name: the
 * indexes may differ in another version. */
const char *clprobe_count(unsigned index, uint64_t *value);

/* Gives the driver whatever the cure holds back, and passes every call on from then on. Do not
 * call it from a signal handler. */
void clprobe_turn_off(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
