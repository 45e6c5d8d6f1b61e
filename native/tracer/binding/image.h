// Reading a loaded program or library in memory: what it defines, and what it takes from others.
//
// The dynamic linker could answer some of this. But it would take a lock that it holds while
// constructors run, and it would overwrite the error that the program may be about to ask for.
#pragma once

#include "../../inside/elf.h"

struct image {
    const char *path; // empty for the program itself, on Linux
    uintptr_t bias, start, end;
    const struct elf_segment *segments;
    size_t segment_count;
};

// A function that an image takes from another, and the place where the linker puts its address.
struct import {
    const char *name;
    void **slot;
    bool is_weak;
};

// A walk through an image's imports.
struct imports {
    struct import now;
    uintptr_t bias;
    const struct elf_symbol *symbols;
    const char *strings;
    struct {
        const struct elf_relocation *relocations;
        size_t next, count;
    } lists[2];
};

struct image image_of(const struct dl_phdr_info *loaded);

static inline bool image_holds(const struct image *image, const void *address) {
    return image->start <= (uintptr_t)address && (uintptr_t)address < image->end;
}

// The last part of its path.
const char *image_name(const struct image *image);

// The address of one of its own exported symbols, or NULL.
void *image_symbol(const struct image *image, const char *name);

struct imports image_imports(const struct image *image);
bool image_next_import(struct imports *imports);

// A function comes once for each of its slots, as `each.now`.
#define FOR_EACH_IMPORT(each, image) \
    for (struct imports each = image_imports(image); image_next_import(&each);)

bool image_uses(const struct image *image, const char *name);

// Whether the linker knows it by this name: its path, or the name that it gives itself.
bool image_is_called(const struct image *image, const char *name);

// Whether it is linked to the other directly.
bool image_needs(const struct image *image, const struct image *other);

// Whether this text is among its constants.
bool image_mentions(const struct image *image, const char *text);

// Changes where an import leads. False if the system forbids that.
bool image_redirect(void **slot, void *address);
