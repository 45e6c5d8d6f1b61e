// The functions that a program is handed when it asks for OpenCL's by name.
#pragma once

#include "library.h"

// A quick first test: whether a name has the form of OpenCL's.
bool entries_may_be_opencl(const char *name);

// FUNCTION_COUNT if it is none of those in functions.h.
enum function entries_function_named(const char *name);

// What to hand out in place of `address`, which is this function in this library.
void *entries_substitute(const struct library *library, enum function function, void *address);
