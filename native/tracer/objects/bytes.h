// A run of bytes that can grow. All zeros is empty.
#pragma once

#include "../../system.h"

struct bytes {
    uint8_t *at;
    size_t size, capacity;
};

// Adds room at the end, and returns it. NULL if memory has run out.
ALWAYS_INLINE void *bytes_extend(struct bytes *bytes, size_t more) {
    if (__builtin_expect(bytes->size + more > bytes->capacity, false)) {
        size_t capacity = MAX(2 * bytes->capacity, bytes->size + more);
        uint8_t *grown = realloc(bytes->at, capacity);
        if (!grown)
            return NULL;
        bytes->at = grown;
        bytes->capacity = capacity;
    }
    bytes->size += more;
    return bytes->at + bytes->size - more;
}
