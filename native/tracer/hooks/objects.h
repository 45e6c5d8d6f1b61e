#pragma once

#include "../../opencl.h"

// Before a program is built or compiled, which a driver refuses while it has kernels: ours too.
void objects_before_build(cl_program program);
