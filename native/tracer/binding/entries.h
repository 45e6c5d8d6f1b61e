// The functions that a program is handed when it asks for OpenCL's by name.
#pragma once

#include "library.h"

// What to hand out in place of `address`, which is this function in this library.
void *entries_substitute(const struct library *library, enum function function, void *address);
