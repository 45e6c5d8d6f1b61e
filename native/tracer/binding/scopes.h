// What the program would have found if we were not there. These leave no error in the linker.
#pragma once

#include "modules.h"

// The program has used RTLD_GLOBAL, so any library may be in every module's scope.
extern atomic_bool scopes_have_global_loads;

// dlsym, with clprobe's libraries left out. Only for OpenCL's names.
void *scopes_find(void *scope, const char *name);

// The table of the library in which `scope` has this function at this address.
const struct library *scopes_bind(enum function function, void *address, void *scope,
                                  const void *caller);

// What the code at `caller` finds under a name without a handle. If it is one of the functions in
// functions.h, its table is made too.
void *scopes_find_default(const char *name, const void *caller);

// The library that the code at `caller` would have been linked to for this function.
const struct library *scopes_resolve(enum function function, const void *caller);

// Those tables' functions that lie in this module only call pointers from our dlsym.
void scopes_note_wrapper(struct module *module);
