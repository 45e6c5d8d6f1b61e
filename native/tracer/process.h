// The tracer's state for a whole process: its settings, its capture and its samples.
//
// CLPROBE_CAPTURE names a folder for the capture; without it nothing is recorded.
// CLPROBE_WAIT lists the waits to use: see turns.h.
#pragma once

#include "../opencl.h"

// Opens the capture on first use, so that processes without OpenCL leave no file.
bool process_is_recording(void);

// Records what device is behind this queue. One that runs kernels overrules one that does not.
void process_note_device(ptr queue, bool runs_kernels);

// Samples all threads, if forced or if the last sample is old enough.
void process_sample(int64_t now, bool forced);
