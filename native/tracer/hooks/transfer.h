// Reads, writes and maps. A blocking one is a wait and a copy in one call.
#pragma once

#include "../recorder/maps.h"
#include "../recorder/transfers.h"
#include "work.h"

// A hook fills in the first group and calls transfer_begin. It hands `blocking` and `event` to the
// driver's function, and returns what transfer_end makes of the status.
struct transfer {
    struct transfer_facts facts;
    cl_command_queue handle;
    cl_uint blocking;
    cl_uint waits;
    const cl_event *wait_list;
    cl_event *event;
    cl_mem memory; // that is mapped

    bool is_traced, is_blocking, is_replaced, waits_for_work, slept;
    bool is_busy;   // the queue has work that the driver's function might wait for
    bool is_sample; // see calls_is_sample
    struct call call;
    struct queue *queue;
    struct point source; // the work on another queue that this is the input or output of
    uint64_t step, site;
    cl_event own_event, *program_event;
};

void transfer_begin(struct transfer *transfer, const struct library *library,
                    enum function function);
cl_int transfer_end(struct transfer *transfer, cl_int status);

// Around the driver's function for an unmap, which is booked as its map was.
struct queue *transfer_begin_unmap(struct call *call, cl_command_queue handle, const void *mapped,
                                   cl_uint waits, const cl_event *wait_list);
cl_int transfer_end_unmap(struct call *call, struct queue *queue, const void *mapped,
                          const cl_event *event, cl_int status);
