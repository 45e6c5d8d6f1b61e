// A quick hash, for tables and signatures. Its high bits are the good ones.
#pragma once

#include "../system.h"

static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    return (hash ^ hash >> 29 ^ value) * 0x9E3779B97F4A7C15;
}

// A place in a table whose size is a power of two.
static inline size_t hash_slot(uint64_t value, size_t slots) {
    return (size_t)(hash_mix(0, value) >> 40) & (slots - 1);
}
