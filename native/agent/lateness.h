// Timing a driver's callbacks, for `doctor`. A callback is as late as the second call takes.
#pragma once

#include "../opencl.h"

// Asks for a callback, and returns as soon as the event itself has finished.
void lateness_watch(cl_command_queue queue, cl_event event);

// Returns when that callback has come, or after a tenth of a second.
void lateness_await(void);
