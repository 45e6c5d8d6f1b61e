#include "unknown.h"

#include "../binding/reach.h"
#include "../cures/gate.h"
#include "../objects/kernel.h"
#include "../shipped/shipped.h"
#include "call.h"

// Every parameter in OpenCL is a pointer or an integer. So a function that takes this many words
// and passes them on can stand in for any that takes fewer.
#define FOUR uintptr_t, uintptr_t, uintptr_t, uintptr_t
#define WORDS FOUR, FOUR, FOUR, FOUR

typedef uintptr_t unknown_function(WORDS);

static struct unknown {
    _Atomic(unknown_function *) address;
    atomic_bool changes_kernel;
} unknowns[64];

static void prepare(const struct unknown *unknown, uintptr_t first) {
    if (unknown->changes_kernel) {
        struct kernel *kernel = table_find(&kernel_table, (const void *)first);
        if (kernel)
            kernel->opaque = true;
        return;
    }
    gate_send_held();
    struct queue *queue = table_find(&queue_table, (const void *)first);
    if (queue && !lock_is_mine(&queue->lock)) {
        lock_take(&queue->lock);
        queue->flush_needed = true;
        lock_release(&queue->lock);
    }
}

#define HOOK(row, column)                                            \
    static uintptr_t hook_##row##_##column(PARAMETERS(WORDS)) {      \
        prepare(&unknowns[8 * row + column], FIRST_ARGUMENT(WORDS)); \
        return unknowns[8 * row + column].address(ARGUMENTS(WORDS)); \
    }
#define ADDRESS(row, column) hook_##row##_##column,

// clang-format off
#define ROW(f, row) f(row, 0) f(row, 1) f(row, 2) f(row, 3) f(row, 4) f(row, 5) f(row, 6) f(row, 7)
#define ALL(f) ROW(f, 0) ROW(f, 1) ROW(f, 2) ROW(f, 3) ROW(f, 4) ROW(f, 5) ROW(f, 6) ROW(f, 7)
// clang-format on

ALL(HOOK)
static unknown_function *const hooks[COUNT(unknowns)] = {ALL(ADDRESS)};

static bool starts_with(const char *name, const char *start) {
    return !strncmp(name, start, strlen(start));
}

static bool is_capital(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

// functions.h has all the standard ones that matter. An extension's end in capitals, such as QCOM.
bool unknown_matters(const char *name) {
    static const char *const harmless[] = {"clGet", "clCreate", "clRetain", "clImport", "clIcd"};
    if (starts_with(name, "clEnqueue") || starts_with(name, "clSetKernel"))
        return true;
    for (size_t i = 0; i < COUNT(harmless); i++)
        if (starts_with(name, harmless[i]))
            return false;
    const char *end = name + strlen(name);
    return starts_with(name, "cl") && is_capital(end[-1]) && is_capital(end[-2]);
}

void *unknown_substitute(const char *name, void *address) {
    bool changes_kernel = starts_with(name, "clSetKernel");
    if (!shipped_holds_calls())
        return address;
    for (size_t i = 0; i < COUNT(unknowns); i++) {
        unknown_function *known = NULL;
        if (atomic_compare_exchange_strong(&unknowns[i].address, &known, address) ||
            known == address) {
            unknowns[i].changes_kernel = changes_kernel;
            return hooks[i];
        }
    }
    reach_lose("the program", "uses too many vendors' functions", "");
    return address;
}
