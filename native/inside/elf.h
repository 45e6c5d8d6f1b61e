// The parts of an ELF file that are in memory once it is loaded, in this process's word size.
#pragma once

#include "../system.h"

enum { SEGMENT_LOAD = 1, SEGMENT_DYNAMIC = 2 };
enum { SEGMENT_EXECUTABLE = 1, SEGMENT_WRITABLE = 2, SEGMENT_READABLE = 4 };

struct elf_header {
    char identity[16];
    uint16_t type, machine;
    uint32_t version;
    uintptr_t entry, segments, sections;
    uint32_t flags;
    uint16_t size, segment_size, segment_count;
};

struct elf_segment {
    uint32_t type;
#ifdef __LP64__
    uint32_t flags;
#endif
    uintptr_t offset, address, physical_address, size, size_in_memory;
#ifndef __LP64__
    uint32_t flags;
#endif
    uintptr_t alignment;
};

struct elf_symbol {
    uint32_t name;
#ifndef __LP64__
    uintptr_t value, size;
#endif
    uint8_t info, visibility;
    uint16_t section; // 0 if another file must define it
#ifdef __LP64__
    uintptr_t value, size;
#endif
};

// Of our targets, only 32-bit Arm has no addend.
struct elf_relocation {
    uintptr_t offset, info;
#ifdef __LP64__
    intptr_t addend;
#endif
};
