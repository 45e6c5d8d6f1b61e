// The OpenCL objects that the program holds, by the function that made them.
//
// Call these only while recording. Each ignores a NULL handle, and one that it does not know.
#pragma once

#include "../../../opencl.h"
#include "../presence.h"

// After a call that began at `begin` has made a buffer, image, sampler, program, kernel, queue or
// context. It may ask the driver about the object, so the caller holds no lock.
RECORDER(void, census_made, const union opencl *cl, enum function function, const void *handle,
         int64_t begin);

// For an event, and for shared virtual memory.
RECORDER(void, census_add, enum function function, const void *handle, uint64_t bytes);

RECORDER(void, census_retain, const void *handle);

// Before the driver's release, after which the handle may be another object's.
RECORDER(void, census_release, const void *handle);

// After a call that began at `begin` has built or compiled the program.
RECORDER(void, census_built, enum function function, const void *program, int64_t begin);

RECORDER(void, census_record, int64_t now);
RECORDER(size_t, census_own_bytes, void);
RECORDER(void, census_abandon, void);
