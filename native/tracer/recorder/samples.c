#include "samples.h"

#include "../../capture.h"
#include "../../lock.h"
#include "../../sample.h"
#include "story/story.h"

#define LONGEST_PERIOD (250 * MILLISECOND)

enum { GRAINS_OF_SAMPLES = 4 }; // a sample of many threads is that much larger than a span
enum { EAGER_SAMPLES = 32 };    // so that even a program of a few quick frames has them all sampled

static struct samples {
    struct lock lock;
    unsigned taken;
    int64_t start, last, next;
} samples;

void samples_start(void) {
    samples.start = clock_wall();
    samples_take(samples.start, true);
}

// The caller holds the lock.
static void take(int64_t now, bool is_last) {
    UNNOTICED;
    int64_t before = clock_cpu();
    sample_take(0);
    int64_t period = MIN((now - samples.start) >> 10, LONGEST_PERIOD);
    period = MAX(period, GRAINS_OF_SAMPLES * capture_grain());
    samples.taken += samples.taken < EAGER_SAMPLES;
    samples.last = now;
    samples.next = now + MAX(period, 100 * (clock_cpu() - before));
    story_sample(now, is_last);
}

void samples_take(int64_t now, bool forced) {
    if (!lock_try(&samples.lock)) // another thread is taking one at this very moment
        return;
    if (forced || samples.taken < EAGER_SAMPLES || now >= samples.next)
        take(now, false);
    lock_release(&samples.lock);
}

void samples_sleep_and_take(void) {
    clock_sleep(LONGEST_PERIOD);
    if (!lock_try(&samples.lock))
        return;
    int64_t now = clock_wall();
    if (now - samples.last >= LONGEST_PERIOD / 2 && now >= samples.next)
        take(now, false);
    lock_release(&samples.lock);
}

// The lock is kept, so that nothing comes after the last sample. exit() in a signal handler may
// find this very thread holding it.
void samples_finish(void) {
    if (!lock_is_mine(&samples.lock) && lock_within(&samples.lock, 100 * MILLISECOND))
        take(clock_wall(), true);
}

void samples_abandon(void) {
    samples = (struct samples){0};
}
