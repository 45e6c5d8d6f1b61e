// The OpenCL objects of a plan, all made before anything is measured.
#pragma once

#include "../opencl.h"
#include "plan.h"

struct device {
    const struct plan *plan;
    ptr id, context;
    ptr queues[QUEUE_COUNT]; // NULL where no step uses one
    ptr *memory, *kernels;   // one for each allocation, and for each launch
};

struct device device_prepare(const struct plan *plan);
void device_launch(const struct device *device, ptr queue, uint32_t launch, ptr *event);
