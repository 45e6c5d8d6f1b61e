// When each launch ran on the device, from events that the program does not see.
#pragma once

#include "../objects/queue.h"
#include "presence.h"

// Queues are then made with the profiling flag.
#if HAS_RECORDER
extern bool device_times_wanted;
#else
enum { device_times_wanted };
#endif

// Takes over one reference to the event. The caller holds no lock.
RECORDER(void, device_times_add, struct queue *queue, cl_event event, int32_t batch,
         int32_t position);

// Records the times of the launches that have finished. With `all`, gives up on the others.
RECORDER(void, device_times_collect, struct queue *queue, bool all);
