// Functions that are not in functions.h, such as a vendor's own commands.
//
// One that enqueues could overtake launches that replay holds back, and one that changes a kernel
// could make a recording stale. So while such a cure is in use, they get a hook too.
#pragma once

// What to hand out in place of `address`, which is the function of this name.
void *unknown_substitute(const char *name, void *address);

// Before a call through the spare door of this index. Gives the function to pass the call to.
void *unknown_prepare(unsigned index, const void *first_argument);
