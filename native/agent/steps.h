// Carrying out one step of a frame.
#pragma once

#include "../wait.h"
#include "device.h"

// One frame in flight.
struct slot {
    const struct example *example;
    int64_t submitted;
    float *copy;   // where a read lands
    float *mapped; // the output instead, while it is mapped
    cl_mem mapped_memory;
    cl_command_queue mapped_queue;
    cl_event event; // of the last mark, read or map
};

void steps_run(const struct device *device, const struct step *step, struct slot *slot,
               struct wait_history *history);

// Gives back the slot's mapping and event.
void steps_clear(struct slot *slot);
