// The format is in the Exception Handling ABI for the Arm Architecture, sections 6, 7 and 10.
#include "exidx.h"

#include "signals.h"

enum { THUMB_FP = 7, ARM_FP = 11, SP = 13, LINK = 14, CANNOT_UNWIND = 1, FINISH = 0xb0 };
enum { MAX_WORDS = 6 }; // of instructions, which is more than compilers write

#define COMPACT 0x80000000u

// Instructions are bytes, from the top of each word down.
struct code {
    uint32_t words[MAX_WORDS];
    unsigned at, end;
};

static unsigned next(struct code *code) {
    unsigned at = code->at++;
    return at < code->end ? code->words[at / 4] >> (24 - 8 * (at % 4)) & 0xff : FINISH;
}

// The tables hold addresses as 31-bit offsets from the word that holds them.
static uintptr_t relative(uintptr_t place, uint32_t word) {
    return place + (uintptr_t)((int32_t)(word << 1) >> 1);
}

// The address of the entry's second word, or 0.
static uintptr_t search(uintptr_t table, size_t size, uintptr_t pc) {
    uintptr_t found = 0;
    for (size_t low = 0, high = size / 8; low < high;) {
        size_t middle = low + (high - low) / 2;
        uintptr_t entry = table + 8 * middle;
        uint32_t function;
        if (!peek(entry, &function, sizeof function))
            return 0;
        if (relative(entry, function) <= pc) {
            found = entry + 4;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static bool load(uintptr_t place, struct code *code) {
    uint32_t first;
    if (!place || !peek(place, &first, sizeof first) || first == CANNOT_UNWIND)
        return false;
    if (!(first & COMPACT) && !peek(place = relative(place, first), &first, sizeof first))
        return false;
    bool has_own_routine = !(first & COMPACT), is_long = first & 0x0f000000;
    if (!peek_some(place + 4 * has_own_routine, code->words, sizeof code->words))
        return false;
    code->end = 4;
    if (has_own_routine || is_long) // it begins with the number of further words
        code->end += 4 * (code->words[0] >> (has_own_routine ? 24 : 16) & 0xff);
    code->at = !has_own_routine && is_long ? 2 : 1;
    return code->end <= sizeof code->words;
}

// Follows the instructions as if from an address of zero. Stores where each register was popped.
static bool follow(struct code *code, struct frame_rule *rule, int32_t *places, unsigned *popped) {
    for (unsigned op; (op = next(code)) != FINISH;) {
        unsigned mask = 0, low = op & 7;
        int32_t words = 0;
        if (op < 0x80)
            words = (op < 0x40 ? 1 : -1) * (int32_t)((op & 0x3f) + 1);
        else if (op < 0x90 && !(mask = ((op & 15) << 8 | next(code)) << 4))
            return false;
        else if ((op == 0x90 + THUMB_FP || op == 0x90 + ARM_FP) && !*popped)
            *rule = (struct frame_rule){.base = op == 0x90 + ARM_FP ? BASE_FROM_FP
                                                                    : BASE_FROM_THUMB_FP};
        else if (op >= 0xa0 && op < 0xb0)
            mask = ((2u << low) - 1) << 4 | (op & 8 ? 1u << LINK : 0);
        else if (op == 0xb1)
            mask = next(code);
        else if (op == 0xb2) { // a large frame, whose size is in LEB128
            words = 0x81;
            for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 21; shift += 7)
                words += (int32_t)(((byte = next(code)) & 0x7f) << shift);
        } else if (op == 0xc8 || op == 0xc9) // floating-point registers
            words = 2 * (int32_t)((next(code) & 15) + 1);
        else if (op >= 0xd0 && op < 0xd8)
            words = 2 * (int32_t)(low + 1);
        else if (!mask)
            return false;

        rule->base_offset += 4 * words;
        for (unsigned number = 0; number < 16; number++) {
            if (mask >> number & 1) {
                places[number] = rule->base_offset;
                rule->base_offset += 4;
            }
        }
        *popped |= mask;
    }
    return !(*popped >> SP & 1);
}

bool exidx_find_rule(uintptr_t table, size_t size, uintptr_t pc, struct frame_rule *rule) {
    struct code code = {0};
    int32_t places[16];
    unsigned popped = 0;
    struct frame_rule found = {.base = BASE_FROM_SP};
    if (!load(search(table, size, pc), &code) || !follow(&code, &found, places, &popped))
        return false;
    found.function = pc;
    found.return_offset = popped >> LINK & 1 ? places[LINK] - found.base_offset : 0;
    found.fp_offset = popped >> ARM_FP & 1 ? places[ARM_FP] - found.base_offset : 0;
    found.thumb_fp_offset = popped >> THUMB_FP & 1 ? places[THUMB_FP] - found.base_offset : 0;
    *rule = found;
    return true;
}
