// The true time of each call. A thread notes its calls in a diary of its own, which costs a few
// stores, and copies them into the capture when it closes a span.
//
// The capture has a fixed number of pages for calls. Once they are full, it keeps those that are
// nearest in time to the present and to the slowest spans.
#pragma once

#include "../../../clock.h"
#include "../../../opencl.h"
#include "../presence.h"
#include "records.h"

enum { DIARY_CALLS = 1024 };

// Quick calls of one function that are no further apart than this become one entry. So a loop that
// sets arguments, or polls an event, does not fill the pages.
#define DIARY_QUICK (20 * MICROSECOND)

struct diary {
    struct timed_call *next;
    struct timed_call calls[DIARY_CALLS];
};

// NULL if memory has run out.
RECORDER(struct diary *, diary_make, void);

// Before diary_add, for a launch.
ALWAYS_INLINE void diary_name_kernel(struct diary *diary, uint64_t key) {
    diary->next->kernel = (uint32_t)key;
}

// True if the diary is now full. The caller must then call diary_copy_out.
ALWAYS_INLINE bool diary_add(struct diary *diary, enum function function, enum phase phase,
                             int64_t begin, int64_t end, int64_t cpu, int64_t thread_cpu) {
    struct timed_call *call = diary->next;
    bool is_launch =
        function == FUNCTION_clEnqueueNDRangeKernel || function == FUNCTION_clEnqueueTask;
    if (!is_launch && call > diary->calls && call[-1].function == function &&
        end - call[-1].end < DIARY_QUICK && call[-1].end <= begin) {
        call--;
        call->cpu += cpu;
        call->count++;
    } else {
        call->begin = begin;
        call->cpu = cpu;
        call->function = (uint16_t)function;
        call->phase = (uint16_t)phase;
        call->count = 1;
    }
    call->end = end;
    call->thread_cpu = thread_cpu;
    diary->next = call + 1;
    return diary->next == diary->calls + DIARY_CALLS;
}

// Empties the diary into the capture. `closed` is the span that has just ended, or NULL.
RECORDER(void, diary_copy_out, struct diary *diary, int tid, const struct span *closed);

RECORDER(void, diary_abandon, void);
