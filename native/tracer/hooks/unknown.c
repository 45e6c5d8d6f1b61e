#include "unknown.h"

#include "../binding/doors.h"
#include "../binding/reach.h"
#include "../cures/gate.h"
#include "../objects/kernel.h"
#include "../shipped/shipped.h"
#include "call.h"

static struct unknown {
    _Atomic(void *) address;
    atomic_bool changes_kernel;
} unknowns[SPARE_DOORS];

static void prepare(const struct unknown *unknown, const void *first) {
    if (unknown->changes_kernel) {
        struct kernel *kernel = table_find(&kernel_table, first);
        if (kernel)
            kernel->opaque = true;
        return;
    }
    gate_send_held();
    struct queue *queue = table_find(&queue_table, first);
    if (queue && !lock_is_mine(&queue->lock)) {
        lock_take(&queue->lock);
        queue->flush_needed = true;
        lock_release(&queue->lock);
    }
}

void *unknown_prepare(unsigned index, const void *first_argument) {
    prepare(&unknowns[index], first_argument);
    return unknowns[index].address;
}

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
        void *known = NULL;
        if (atomic_compare_exchange_strong(&unknowns[i].address, &known, address) ||
            known == address) {
            unknowns[i].changes_kernel = changes_kernel;
            return doors_spare((unsigned)i);
        }
    }
    reach_lose("the program", "uses too many vendors' functions", "");
    return address;
}
