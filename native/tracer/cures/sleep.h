// The cure for a driver that spins: sleep until the work is done, and only then make the program's
// own wait. That returns at once, with the real status, so a failure here costs only the saving.
#pragma once

#include "../objects/queue.h"
#include "strategy.h"

// Whether the strategy replaces waits, and the driver has what that takes.
bool sleep_is_possible(const struct strategy *strategy, const union opencl *cl);

// Whether a read that does not block gives the right data on this queue's device. If not, reads
// stay blocking, and only the work before them is slept through. The first call for a device tries
// it, on this queue, which the program must be just making.
bool sleep_trusts_reads(const struct queue *queue);

// A flushed marker that ends when a blocking command with this wait list could begin. NULL if
// there can be none. The caller releases it.
cl_event sleep_marker(const struct queue *queue, cl_uint waits, const cl_event *wait_list);

// Flushes the queues of a list of events. False if clWaitForEvents would refuse the list.
bool sleep_flush_events(const union opencl *cl, cl_uint count, const cl_event *events);

// `site` tells the waits of a frame apart, and `queue`, which may be NULL, remembers how long each
// took. False if the driver refused.
bool sleep_until(enum wait wait, const union opencl *cl, cl_event event, struct queue *queue,
                 uint64_t site);
