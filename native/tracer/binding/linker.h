// The dynamic linker's own functions, and its last error.
#pragma once

#include "library.h"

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

// Our own use of the linker would wipe out the error that the program may be about to ask for. So
// it is set aside first, for our dlerror to give.
void linker_keep_error(void);
char *linker_kept_error(void); // once only

// The next definition after this library's. Other libraries of clprobe's call it too.
EXPORT void *clprobe_next(const char *name);
