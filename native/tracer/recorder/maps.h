// The memory that the program has mapped, and what it spends on it before unmapping it.
#pragma once

#include "accounts.h"

enum { CL_MAP_WRITE = 1 << 1 };

// After a map has succeeded. `phase` is the one that it was booked to.
RECORDER(void, maps_add, struct accounts *accounts, const void *start, uint64_t bytes,
         cl_ulong flags, enum phase phase);

// After an unmap has succeeded. True if the map was booked as an upload.
RECORDER(bool, maps_remove, struct accounts *accounts, const void *start);

// A driver can upload from such memory without copying it first.
RECORDER(bool, maps_hold, const void *address);

RECORDER(void, maps_abandon, void);
