// The addresses through which a program's OpenCL calls come in.
//
// Each function has a *door* under its own name, for programs that link to OpenCL, and one more for
// each library, to hand out from dlsym. That makes over a thousand, so a door is two instructions:
// it notes its number, and jumps to code that all of them share.
//
// The doors of extensions' functions are not exported (see exports.map), or a program would take
// them as a sign that the driver has them. A module that links to one is pointed at ours instead.
#pragma once

#include "library.h"

enum { SPARE_DOORS = 64 }; // for functions that are not in functions.h

// The doors by caller are numbered first, then those of each library, then the spare ones.
enum { FIRST_SPARE = (1 + MOST_LIBRARIES) * FUNCTION_COUNT };

// A call through this one goes to the library that its caller would have been linked to.
void *doors_by_caller(enum function function);

void *doors_into(const struct library *library, enum function function);

// A call through this one comes to unknown_prepare.
void *doors_spare(unsigned index);
