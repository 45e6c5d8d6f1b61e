// Following a thread's callers from a signal handler. It takes no lock, allocates nothing, and
// reads memory only through the kernel, so that no stack or table can make it fault.
#pragma once

#include "../system.h"

enum { MAX_FRAMES = 120 };

// Sets aside the memory that unwinding needs. Once, before the first signal.
bool unwind_prepare(void);

// `context` is the handler's third argument. Stores the start of each frame's function, innermost
// first, or an address within it where its start is unknown. Returns how many: at least one.
size_t unwind(const void *context, uintptr_t frames[MAX_FRAMES]);

void unwind_after_fork(void);
