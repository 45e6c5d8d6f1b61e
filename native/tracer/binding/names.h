// What the name of a function says about it.
#pragma once

#include "../../opencl.h"

bool names_start_with(const char *name, const char *start);

// A quick first test: whether a name has the form of OpenCL's.
bool names_may_be_opencl(const char *name);

// FUNCTION_COUNT if it is none of those in functions.h.
enum function names_function(const char *name);

// Whether one that is not in functions.h may add work, wait for it, or change what it uses.
bool names_may_matter(const char *name);
