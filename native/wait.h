// Ways to sleep until an event has finished. clprobe/bench/engines/python/waits.py is the same in
// Python.
//
// The event's queue must have been flushed. Follow each with clWaitForEvents, which then returns
// at once: only that makes the results visible and reports the event's error.
//
// None of them sleeps for more than 4 ms without looking at the event. So a wrong prediction, or a
// callback that is late or lost, delays the program by no more than that.
#pragma once

#include "opencl.h"

// How long recent waits took at one place in a program. All zeros to begin with.
struct wait_history {
    int64_t durations[8];
    unsigned count;
};

// Errors count as over: clWaitForEvents will report them.
bool wait_is_over(const union opencl *cl, cl_event event);

// Fails only if the driver refuses the callback.
cl_int wait_callback(const union opencl *cl, cl_event event);
void wait_poll(const union opencl *cl, cl_event event);
void wait_predict(const union opencl *cl, cl_event event, struct wait_history *history);
