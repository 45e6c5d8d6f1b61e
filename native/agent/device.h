// The OpenCL objects of a plan, all made before anything is measured.
#pragma once

#include "../replayer.h"
#include "plan.h"

struct device {
    const struct plan *plan;
    cl_device_id id;
    cl_context context;
    cl_command_queue queues[QUEUE_COUNT];   // NULL where no step uses one
    struct replayer replayers[QUEUE_COUNT]; // open where a step replays
    cl_mem *memory;                         // one for each allocation
    cl_kernel *kernels;                     // one for each launch
};

struct device device_prepare(const struct plan *plan);
void device_set_arguments(const struct device *device, uint32_t launch);
void device_launch(const struct device *device, cl_command_queue queue, uint32_t launch,
                   cl_event *event);
