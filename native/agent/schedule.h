// Running a plan's turns and measuring them. clprobe/bench/engines/python/schedule.py does the same
// in Python.
#pragma once

#include "device.h"

// `sensors` are files to read after each turn. The list ends with NULL.
void schedule_run(const struct device *device, char *const *sensors);
