// Looking inside the driver: what each thread did in the Linux kernel, its ioctls and its stacks.
// records.h lays out what is recorded.
//
// CLPROBE_STACKS=1 turns the sampling of stacks on. CLPROBE_SENSORS lists the files for inside_poll
// to read, as "path name;path name".
#pragma once

#include "../system.h"

// Once, when the capture is open and before the first sample_take. `function_under_way` gives the
// calling thread's OpenCL function as its place in opencl_names, or -1. It is called in a signal
// handler.
void inside_start(int (*function_under_way)(void));

// On a new thread, before its first function. It may come before inside_start.
void inside_thread_begins(const void *first_function);

// The work that is too slow for one of the program's threads: it reads files in /proc and /sys.
// Call it every 250 ms from one thread. It needs no lock against sample_take.
void inside_poll(void);

// Notes what a sensor's file holds now.
void inside_read_sensor(const char *path);

// In a forked child, which then records nothing until inside_start is called again.
void inside_after_fork(void);
