// What a kernel's arguments can refer to: buffers, images, samplers and shared virtual memory.
//
// A driver may give a new object the address of a freed one, so equal handles prove nothing. Each
// handle therefore has a generation, which changes whenever an object is made or freed there.
#pragma once

#include "../hash.h"

enum { GENERATIONS = 1 << 16 }; // handles that share one only seem to change more often

extern atomic_uint memory_generations[GENERATIONS];

static inline atomic_uint *memory_generation(const void *handle) {
    return &memory_generations[hash_slot((uintptr_t)handle, GENERATIONS)];
}

void memory_retain(const void *handle);

// True if that was the program's last reference.
bool memory_release(const void *handle);

// An SVM copy's direction shows only in its addresses, so the allocations are remembered.
void memory_add_shared(const void *start, size_t size);
void memory_remove_shared(const void *start);
bool memory_is_shared(const void *address);

void memory_abandon(void);
