// OpenCL's functions under their own names, for programs that link to OpenCL.
//
// Those of extensions are not exported (see exports.map), or a program would take them as a sign
// that the driver has them. A module that links to one is pointed at ours when it is examined.
#pragma once

#include "library.h"

void *exports_address(enum function function);
