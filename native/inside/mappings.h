// Which library each address of code belongs to, from /proc/self/maps. Unlike the dynamic linker's
// list, this can be read without a lock, and so in a signal handler.
#pragma once

#include "../system.h"

struct mapping {
    uintptr_t start, end;
    uintptr_t frame_index; // the address of its .eh_frame_hdr or .ARM.exidx, or 0
    size_t frame_index_size;
    const char *path;
};

// From now on, scans also read each new library's headers, and record it.
void mappings_start_recording(void);

// Brings the list up to date, unless another thread is doing so.
void mappings_scan(void);

// NULL for an address that the latest scan did not find in any library.
const struct mapping *mappings_find(uintptr_t address);

// Changes whenever the list does.
unsigned mappings_generation(void);

void mappings_after_fork(void);
