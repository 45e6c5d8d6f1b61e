// When each launch ran on the device, from events that the program does not see.
#pragma once

#include "../objects/queue.h"

// Queues are then made with the profiling flag.
extern bool device_times_wanted;

// Takes over one reference to the event. The caller holds no lock.
void device_times_add(struct queue *queue, cl_event event, int32_t batch, int32_t position);

// Records the times of the launches that have finished. With `all`, gives up on the others.
void device_times_collect(struct queue *queue, bool all);
