// The capture of the whole process: its beginning, its end and what it says about the process.
#pragma once

#include "../objects/queue.h"
#include "presence.h"

// With no folder, nothing is recorded. The names are those of the strategies.
RECORDER(void, process_configure, const char *folder, const char *const *names, unsigned count);
RECORDER(bool, process_will_record, void);

// Whether this process is being recorded. The first call opens the capture, so that processes
// without OpenCL leave no file.
RECORDER(bool, process_start, void);

extern atomic_int process_device_rank;
RECORDER(void, process_describe, const struct queue *queue, int rank);

// Records what device is behind this queue. One that runs kernels overrules one that does not.
// True if that took any time.
static inline bool process_note_device(const struct queue *queue, bool runs_kernels) {
    bool is_news = HAS_RECORDER &&
                   atomic_load_explicit(&process_device_rank, memory_order_relaxed) <= runs_kernels;
    if (is_news)
        process_describe(queue, 1 + runs_kernels);
    return is_news;
}

// The body of the recorder's own thread. It does what is too slow or too risky for the program's,
// and ends with the capture or after the last of those, so as not to keep the process alive.
RECORDER(void *, process_keep_watch, void *unused);

RECORDER(void, process_finish, void);

// A forked child starts afresh, with a capture of its own if it ever calls OpenCL.
RECORDER(void, process_abandon, void);
