// Reads, writes and maps. A blocking one is a wait and a copy in one call.
#pragma once

#include "work.h"

// A hook fills in the first group and calls transfer_begin. It hands `blocking` and `event` to the
// driver's function, and returns what transfer_end makes of the status.
struct transfer {
    enum phase phase;
    cl_command_queue handle;
    cl_uint blocking;
    uint64_t bytes; // or pixels, of `image`
    cl_mem image;
    cl_uint waits;
    const cl_event *wait_list;
    cl_event *event;
    bool either_way; // it is a map for reading and writing alike, so `phase` is only a guess
    cl_mem memory;   // that is mapped

    bool is_traced, is_replaced, waits_for_work, slept;
    struct call call;
    struct queue *queue;
    struct point source; // the work on another queue that this is the input or output of
    struct split split;
    uint64_t step, site;
    cl_event own_event, *program_event;
};

void transfer_begin(struct transfer *transfer, const struct library *library,
                    enum function function);

// `mapped` is the address that a map gives, or NULL.
cl_int transfer_end(struct transfer *transfer, cl_int status, const void *mapped);

// An unmap is booked as its map was.
cl_int transfer_end_unmap(struct call *call, struct queue *queue, const void *mapped,
                          const cl_event *event, cl_int status);
