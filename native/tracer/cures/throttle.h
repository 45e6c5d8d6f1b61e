// throttle: make queues with the hint that lets a driver save power, for one by sleeping in waits.
#pragma once

#include "../objects/queue.h"
#include "../recorder/counting.h"
#include "gate.h"

static inline bool throttle_fits(const union opencl *cl, cl_device_id device) {
    return strategies.all_throttle && gate_is_on() && cl->clCreateCommandQueueWithProperties &&
           opencl_has_extension(cl, device, "cl_khr_throttle_hints");
}

// It is counted by launches, since queues are made before the steady state.
static inline void throttle_count(const struct strategy *strategy, const struct queue *queue) {
    if (strategy->throttle)
        count_add(queue->facts.throttled ? COUNT_THROTTLE_APPLIED : COUNT_THROTTLE_UNAVAILABLE, 1);
}
