// A table of functions for each OpenCL library that the program uses.
#pragma once

#include "../../opencl.h"

enum { MOST_LIBRARIES = 8 }; // entries.c has a set of entry points for each

struct library {
    union opencl cl;
    // Platforms differ in their extensions' functions, so one library can have several tables.
    // They share a family: the first of them.
    const struct library *family;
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

// Any table that has this function, or NULL.
const struct library *library_with(enum function function);
