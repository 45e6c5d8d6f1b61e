// Finding the OpenCL library and its devices.
#pragma once

#include "../opencl.h"

// Binds `cl` to the first of these libraries that has a platform, and notes why each earlier one
// did not serve. The list ends with NULL.
bool library_open(char *const *candidates);

void library_describe_devices(void);
cl_device_id library_device(uint32_t platform, uint32_t device);
