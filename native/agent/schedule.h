// Running a plan's blocks and measuring them. clprobe/engine/schedule.py does the same in Python.
#pragma once

#include "device.h"

// `sensors` are files to read after each block. The list ends with NULL.
void schedule_run(const struct device *device, char *const *sensors);
