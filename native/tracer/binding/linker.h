// Asking the dynamic linker what the program would have found if we were not there.
#pragma once

#include "modules.h"

// Sanitizers call dlsym before they are ready for instrumented code.
#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))

// The functions that loader.c stands in for.
struct linker {
    library_lookup *dlsym;
    void *(*dlopen)(const char *, int);
    char *(*dlerror)(void);
    void *(*dlmopen)(long, const char *, int);                    // only glibc has it
    void *(*android_dlopen_ext)(const char *, int, const void *); // only Android has these
    void *(*dlopen_for)(const char *, int, const void *caller);   // from Android 8 on
    // The first in line, which may be a sanitizer's and not ours.
    __typeof__(&pthread_create) pthread_create;
};

const struct linker *linker(void);

// The program has used RTLD_GLOBAL, so any library may be in every module's scope.
extern atomic_bool linker_has_global_loads;

// Our own use of the linker would wipe out the error that the program may be about to ask for. So
// it is set aside first, for our dlerror to give. The functions below leave no error of their own.
void linker_keep_error(void);
char *linker_kept_error(void); // once only

// dlsym, with clprobe's libraries left out. Only for OpenCL's names.
void *linker_find(void *scope, const char *name);

// The table of the library in which `scope` has this function at this address.
const struct library *linker_bind(enum function function, void *address, void *scope,
                                  const void *caller);

// What the code at `caller` finds under a name without a handle. If it is one of the functions in
// functions.h, its table is made too.
void *linker_find_default(const char *name, const void *caller);

// The library that the code at `caller` would have been linked to for this function.
const struct library *linker_resolve(enum function function, const void *caller);

// Those tables' functions that lie in this module only call pointers from our dlsym.
void linker_note_wrapper(struct module *module);
