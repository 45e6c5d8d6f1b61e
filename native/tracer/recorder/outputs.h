// Digests of what the program reads back, for a start that checks a cure: CLPROBE_OUTPUTS=1.
//
// An output is digested between the moment that it is ready and the first one at which the program
// may touch it. A program learns that only in a call or a callback, so each of those looks first.
#pragma once

#include "../../opencl.h"
#include "presence.h"

// Rows of bytes in the program's memory.
struct host_rows {
    const uint8_t *start;
    size_t length, rows, slices;
    size_t row_pitch, slice_pitch;
};

struct output {
    const union opencl *cl;
    int32_t queue;
    enum function function;
    const void *host; // as the program gave it, or was given it
    struct host_rows memory;
    cl_event event; // NULL if it is ready now. Otherwise one reference is taken over.
};

#if HAS_RECORDER
extern bool outputs_wanted;
#else
enum { outputs_wanted };
#endif

// The caller of these holds no lock.
RECORDER(void, outputs_add, struct output output);
RECORDER(void, outputs_digest_ready, void);

// This memory is about to be unmapped or filled again.
RECORDER(void, outputs_forget, const void *host);

RECORDER(void, outputs_abandon, void);
