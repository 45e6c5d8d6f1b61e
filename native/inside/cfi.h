// Reading a library's call frame information (.eh_frame), which says where a function keeps its
// caller's registers. All of it is safe in a signal handler, whatever the tables hold.
#pragma once

#include "../system.h"

// How to step from one instruction to the caller. The frame's base is the caller's stack pointer.
struct frame_rule {
    uintptr_t function; // where it starts
    enum { BASE_UNKNOWN, BASE_FROM_SP, BASE_FROM_FP, BASE_FROM_THUMB_FP } base;
    int32_t base_offset;
    int32_t return_offset, fp_offset; // from the base; 0 for one that is still in its register
    int32_t thumb_fp_offset;          // 32-bit Arm has a second frame pointer
};

// Room for copies of the tables' entries. It is too large for a signal's stack.
struct cfi_scratch {
    uint8_t common[128], function[4096];
    struct frame_rule remembered[8];
};

// `index` is the address of the library's .eh_frame_hdr. False if no entry covers `pc`.
bool cfi_find_rule(uintptr_t index, uintptr_t pc, struct cfi_scratch *scratch,
                   struct frame_rule *rule);
