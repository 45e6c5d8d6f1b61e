// Reads, writes and maps. A blocking one is a wait and a copy in one call, to be told apart.
#pragma once

#include "thread.h"

// A hook fills in the first group, calls transfer_begin, hands `blocking` and `event` to the real
// function, and returns what transfer_end makes of its status.
struct transfer {
    enum function function;
    enum phase phase;
    ptr queue;
    cl_uint blocking;
    uint64_t bytes; // or pixels, of `image`
    cl_uint waits;
    ptr wait_list, event, image;

    enum { TRANSFER_PLAIN, TRANSFER_REPLACED, TRANSFER_DRAINED, TRANSFER_MIXED } mode;
    struct thread *thread;
    struct copy_estimate *estimate;
    ptr own_event, *program_event;
};

void transfer_begin(struct transfer *transfer);
cl_int transfer_end(struct transfer *transfer, cl_int status);
