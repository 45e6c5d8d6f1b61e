// The records behind a trace's story. clprobe/analysis/story/records.py reads them.
#pragma once

#include "../../../capture.h"

// RECORD_STORY + 0 is in footprint.h.
#define RECORD_CENSUS ((enum record)(RECORD_STORY + 1)) // the time, then each census_entry
#define RECORD_PREPARATION ((enum record)(RECORD_STORY + 2))
#define RECORD_CALL_PAGE ((enum record)(RECORD_STORY + 3))

// The objects that one function has made, and that the program has not released.
struct census_entry {
    int32_t function, objects;
    int64_t bytes;
};

enum preparation_kind {
    PREPARATION_BUILDING,  // a program, from source
    PREPARATION_LOADING,   // a program, from a binary
    PREPARATION_UPLOADING, // a buffer or an image that is made with its contents
};

// A call of the kind that start-up is made of.
struct preparation {
    int32_t kind, function;
    int64_t begin, end;
};

// One call, or several quick ones of the same function that followed each other closely.
struct timed_call {
    int64_t begin, end;
    int64_t cpu;        // spent in the call
    int64_t thread_cpu; // the thread's CPU clock at its end
    uint32_t kernel;    // of a launch: the low half of the key of its kernel's tally
    int32_t tid;
    uint16_t function, phase;
    uint32_t count;
};

enum { CALLS_A_PAGE = 128 };

// Pages are used again, in place, so they are in no order.
struct call_page {
    int64_t number; // in the order of filling, from 1. A missing number is a gap in what is known.
    int64_t count;
    int64_t begin, end; // of the earliest and the latest of its calls
    struct timed_call calls[CALLS_A_PAGE];
};

_Static_assert(sizeof(struct census_entry) == 16, "");
_Static_assert(sizeof(struct preparation) == 24, "");
_Static_assert(sizeof(struct timed_call) == 48, "");
_Static_assert(sizeof(struct call_page) == 32 + 48 * CALLS_A_PAGE, "");
