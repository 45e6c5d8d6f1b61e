// Keeping our own system calls from the program on whose thread they are made.
#pragma once

#include "system.h"

struct unnoticed {
    int error, cancel_state;
};

static inline struct unnoticed unnoticed_begin(void) {
    struct unnoticed before = {.error = errno};
#if __STDC_HOSTED__ // Android cannot cancel threads
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before.cancel_state);
#endif
    return before;
}

static inline void unnoticed_end(const struct unnoticed *before) {
#if __STDC_HOSTED__
    pthread_setcancelstate(before->cancel_state, NULL);
#endif
    errno = before->error;
}

// Up to the end of the block, nothing is a cancellation point. Then errno is what it was before.
#define UNNOTICED \
    struct unnoticed unnoticed __attribute__((cleanup(unnoticed_end))) = unnoticed_begin()
