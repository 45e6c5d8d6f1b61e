// Takes a call from its door to its hook.
#include "../hooks/call.h"
#include "../hooks/unknown.h"
#include "doors.h"
#include "linker.h"
#include "reach.h"
#include "scopes.h"

// On x86-64 the return address lies between the words that came in registers and the others.
#ifdef __x86_64__
enum { GAP_AFTER = 6 };
#else
enum { GAP_AFTER = 99 };
#endif

#define WIDE_BIT(type, n) ((sizeof(type) > sizeof(uintptr_t)) << (n - 1))
#define ONE(type, n) 1
#define IS_STATUS(type, n) (n == 1 && __builtin_types_compatible_p(type, cl_int *))

static const struct signature {
    void *hook;
    uint32_t wide; // a bit for each parameter that takes two words; the last has the lowest
    uint8_t count;
    bool returns_status, gives_status; // through its last parameter
} signatures[] = {
#define X(phase, result, name, ...)                                          \
    {(void *)hook_##name, SUM(WIDE_BIT, __VA_ARGS__), SUM(ONE, __VA_ARGS__), \
     __builtin_types_compatible_p(result, cl_int), SUM(IS_STATUS, __VA_ARGS__)},
    OPENCL_FUNCTIONS(X)
#undef X
};

// A function that is given more words than it takes does not notice.
enum { MOST_WORDS = 18 };
typedef uintptr_t word;
#define SIX word, word, word, word, word, word

// One word at a time: a wider load of words that were just stored singly stalls the processor.
#define AT(i) ((const volatile word *)words)[(i) + ((i) >= GAP_AFTER)]
#define FIVE_FROM(i) AT(i), AT(i + 1), AT(i + 2), AT(i + 3), AT(i + 4)

UNCHECKED static word call_plainly(void *function, const word *words) {
    return ((word (*)(SIX, SIX, SIX))function)(FIVE_FROM(0), FIVE_FROM(5), FIVE_FROM(10), AT(15),
                                               AT(16), AT(17));
}

// On 32-bit Arm a wide argument starts at an even word, so it needs more than a shift by one.
UNCHECKED static word call_realigned(const struct signature *signature,
                                     const struct library *library, const word *words) {
    word moved[MOST_WORDS] = {(word)library};
    for (unsigned left = signature->count, from = 0, to = 1; left--;) {
        if (signature->wide >> left & 1) {
            from += from % 2, to += to % 2;
            moved[to++] = words[from++];
        }
        moved[to++] = words[from++];
    }
    return call_plainly(signature->hook, moved);
}

// A hook takes the library first. Short calls and launches copy no more words than they must.
UNCHECKED ALWAYS_INLINE word call_hook(const struct signature *signature,
                                       const struct library *library, const word *words) {
    void *hook = signature->hook;
    word first = (word)library;
    if (sizeof(word) == 4 && signature->wide)
        return call_realigned(signature, library, words);
    if (signature->count <= 5)
        return ((word (*)(SIX))hook)(first, FIVE_FROM(0));
    if (signature->count <= 9)
        return ((word (*)(SIX, word, word, word, word))hook)(first, FIVE_FROM(0), AT(5), AT(6),
                                                             AT(7), AT(8));
    return ((word (*)(SIX, SIX, SIX))hook)(first, FIVE_FROM(0), FIVE_FROM(5), FIVE_FROM(10), AT(15),
                                           AT(16));
}

// There is no OpenCL, but the program has found our function before we could hide it. It is told
// that there is no platform, or that the call failed.
UNCHECKED static word fail(enum function function, const word *words) {
    const struct signature *signature = &signatures[function];
    unsigned after = 0; // its last word
    for (unsigned left = signature->count; left--; after++)
        after += signature->wide >> left & 1 ? 1 + after % 2 : 0;
    cl_int *last = (cl_int *)AT(after - 1);
    bool counts_platforms = function == FUNCTION_clGetPlatformIDs;
    if (last && (counts_platforms || signature->gives_status))
        *last = counts_platforms ? 0 : CL_INVALID_OPERATION;
    if (!signature->returns_status)
        return 0;
    return (word)(counts_platforms ? CL_PLATFORM_NOT_FOUND_KHR : CL_INVALID_OPERATION);
}

UNCHECKED static word pass(const struct library *library, enum function function,
                           const word *words) {
    if (library_only_forwards(library, function))
        return call_plainly(library->cl.address[function], words);
    return call_hook(&signatures[function], library, words);
}

RARE static word find_library_and_pass(enum function function, const word *words,
                                       const void *caller) {
    struct module *module = reach_module(caller);
    // After a tail call the address is not the caller's, and may lead to no library at all.
    const struct library *library = scopes_resolve(function, caller) ?: library_with(function);
    module->library = library;
    return library ? pass(library, function, words) : fail(function, words);
}

RARE static word pass_unknown(unsigned index, const word *words) {
    return call_plainly(unknown_prepare(index, (const void *)words[0]), words);
}

// Two parts of a program may link to different libraries, so the caller's address decides.
__attribute__((used)) word dispatch(const word *words, unsigned door, const void *caller) {
    if (door >= FIRST_SPARE)
        return pass_unknown(door - FIRST_SPARE, words);
    if (door >= FUNCTION_COUNT)
        return pass(&libraries[door / FUNCTION_COUNT - 1], door % FUNCTION_COUNT, words);
    struct module *module = modules_recall(caller);
    const struct library *library = module ? module->library : NULL;
    return library && library->cl.address[door] ? pass(library, door, words)
                                                : find_library_and_pass(door, words, caller);
}
