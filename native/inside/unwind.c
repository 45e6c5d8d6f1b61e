#include "unwind.h"

#include "exidx.h"
#include "mappings.h"
#include "signals.h"

// Where the kernel's ucontext keeps each register, in words.
#if defined(__x86_64__)
enum { CONTEXT_PC = 21, CONTEXT_SP = 20, CONTEXT_FP = 15, CONTEXT_LINK = 0 };
#elif defined(__aarch64__)
enum { CONTEXT_PC = 55, CONTEXT_SP = 54, CONTEXT_FP = 52, CONTEXT_LINK = 53 };
#else
enum { CONTEXT_PC = 23, CONTEXT_SP = 21, CONTEXT_FP = 19, CONTEXT_LINK = 22 };
#endif
enum { CONTEXT_THUMB_FP = 15 }; // used only on 32-bit Arm

enum { WORKSPACES = 8, CACHED_RULES = 2048, PAGE = 4096, LARGEST_FRAME = 16 << 20 };

struct registers {
    uintptr_t pc, sp, fp, thumb_fp;
    uintptr_t link; // Arm's return address, known only in the innermost frame
};

// One handler has a workspace to itself. It takes the first free one, whose cache is the warmest.
struct workspace {
    struct cached {
        uintptr_t pc;
        unsigned generation;
        bool in_library;
        struct frame_rule rule;
    } cache[CACHED_RULES];
    struct cfi_scratch scratch;
    uintptr_t page_address, page[PAGE / sizeof(uintptr_t)]; // a copy of one page of the stack
};

static struct workspace *workspaces;
static atomic_bool taken[WORKSPACES];

bool unwind_prepare(void) {
    if (!workspaces)
        workspaces = calloc(WORKSPACES, sizeof *workspaces);
    return workspaces;
}

void unwind_after_fork(void) {
    for (size_t i = 0; i < WORKSPACES; i++)
        taken[i] = false;
}

static const struct cached *look_up(struct workspace *space, uintptr_t pc) {
    struct cached *cached = &space->cache[(pc ^ pc >> 11) % CACHED_RULES];
    unsigned generation = mappings_generation();
    if (cached->pc == pc && cached->generation == generation)
        return cached;
    const struct mapping *mapping = mappings_find(pc);
    *cached = (struct cached){pc, generation, mapping != NULL, {.function = pc}};
    uintptr_t index = mapping ? mapping->frame_index : 0;
    if (sizeof pc == 4) { // Arm, whose frame pointers have no one layout to fall back on
        if (index)
            exidx_find_rule(index, mapping->frame_index_size, pc, &cached->rule);
    } else if (!index || !cfi_find_rule(index, pc, &space->scratch, &cached->rule)) {
        cached->rule = (struct frame_rule){pc, BASE_FROM_FP, 16, -8, -16, 0}; // a frame pointer's
    }
    return cached;
}

// 0 where there is nothing to read.
static uintptr_t stack_word(struct workspace *space, uintptr_t address) {
    uintptr_t page = address & ~(uintptr_t)(PAGE - 1);
    if (page != space->page_address)
        space->page_address = peek(page, space->page, PAGE) ? page : 0;
    return space->page_address ? space->page[(address - page) / sizeof address] : 0;
}

// Recent Arm cores keep a signature in a return address's high bits, and 32-bit Arm marks Thumb
// code in its lowest.
static uintptr_t without_marks(uintptr_t address) {
#ifdef __aarch64__
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link)); // xpaclri, which older cores skip
    address = link;
#elif defined(__arm__)
    address &= ~(uintptr_t)1;
#endif
    return address;
}

static bool step_to_caller(struct workspace *space, const struct frame_rule *rule,
                           struct registers *now) {
    uintptr_t from[] = {
        [BASE_FROM_SP] = now->sp, [BASE_FROM_FP] = now->fp, [BASE_FROM_THUMB_FP] = now->thumb_fp};
    uintptr_t base = from[rule->base] + (uintptr_t)rule->base_offset;
    if (rule->base == BASE_UNKNOWN || base - now->sp > LARGEST_FRAME ||
        (base == now->sp && rule->return_offset))
        return false;
    uintptr_t back = now->link;
    if (rule->return_offset)
        back = stack_word(space, base + (uintptr_t)rule->return_offset);
    if (rule->fp_offset)
        now->fp = stack_word(space, base + (uintptr_t)rule->fp_offset);
    if (rule->thumb_fp_offset)
        now->thumb_fp = stack_word(space, base + (uintptr_t)rule->thumb_fp_offset);
    // One byte back is inside the call, even if that is its function's last instruction.
    *now = (struct registers){without_marks(back) - 1, base, now->fp, now->thumb_fp, 0};
    return back != 0;
}

static size_t walk(struct workspace *space, struct registers now, uintptr_t *frames) {
    space->page_address = 0;
    size_t depth = 0;
    const struct cached *found = look_up(space, now.pc);
    do
        frames[depth++] = found->rule.function;
    while (depth < MAX_FRAMES && step_to_caller(space, &found->rule, &now) &&
           (found = look_up(space, now.pc))->in_library);
    return depth;
}

size_t unwind(const void *context, uintptr_t frames[MAX_FRAMES]) {
    const uintptr_t *words = context;
    struct registers now = {words[CONTEXT_PC], words[CONTEXT_SP], words[CONTEXT_FP],
                            words[CONTEXT_THUMB_FP], CONTEXT_LINK != 0 ? words[CONTEXT_LINK] : 0};
    for (size_t i = 0; i < WORKSPACES; i++) {
        if (!atomic_exchange(&taken[i], true)) {
            size_t depth = walk(&workspaces[i], now, frames);
            taken[i] = false;
            return depth;
        }
    }
    frames[0] = now.pc;
    return 1;
}
