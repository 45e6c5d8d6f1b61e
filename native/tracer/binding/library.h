// A table of functions for each OpenCL library that the program uses.
#pragma once

#include "../../opencl.h"

enum { MOST_LIBRARIES = 8 }; // doors.c has a row of doors for each

struct library {
    union opencl cl;
    // Platforms differ in their extensions' functions, so one library can have several tables.
    // They share a family: the first of them.
    const struct library *family;
    // The function is a wrapper's, which calls one of our doors. It is seen there instead.
    atomic_bool forwards[FUNCTION_COUNT];
};

extern struct library libraries[MOST_LIBRARIES];

// Asks a source, such as a handle from dlopen, for a function. NULL if it has none.
typedef void *library_lookup(void *source, const char *name);

// These give a table in which `function` is `address`, or NULL if there is no room for another.
// The first fills a new table from a source, and the second from the table that gave the address.
const struct library *library_bind(enum function function, void *address, library_lookup *lookup,
                                   void *source);
const struct library *library_extend(enum function function, void *address,
                                     const struct library *parent);

// A table that has this function at this address, or at any. NULL if there is none.
const struct library *library_find(enum function function, const void *address);
const struct library *library_with(enum function function);

bool library_is_ready(const struct library *library);

static inline void *library_address(const struct library *library, enum function function) {
    return __atomic_load_n(&library->cl.address[function], __ATOMIC_ACQUIRE);
}

void library_note_forwarder(const struct library *library, enum function function);

static inline bool library_only_forwards(const struct library *library, enum function function) {
    return atomic_load_explicit(&library->forwards[function], memory_order_relaxed);
}
