// Asking the dynamic linker, on behalf of the code that called us.
#pragma once

#include "library.h"

// Sanitizers call dlsym before they are ready for instrumented code.
#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))

// The C library's dlsym, which ours stands in for.
library_lookup *linker_dlsym(void);

// Where the loaded file that holds this address begins, or NULL.
const void *linker_module(const void *address);
bool linker_is_ours(const void *address);

// Keeps the file that holds `address` loaded, because a table points into it.
void linker_pin(const void *address, const void *caller);

// The library that `caller` would have found this function in, if we had not been preloaded.
const struct library *linker_resolve(enum function function, const void *caller);
