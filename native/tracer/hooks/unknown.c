#include "unknown.h"

#include "../binding/doors.h"
#include "../binding/examine.h"
#include "../binding/names.h"
#include "../binding/reach.h"
#include "../cures/gate.h"
#include "../objects/kernel.h"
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

void *unknown_substitute(const char *name, void *address) {
    bool changes_kernel = names_start_with(name, "clSetKernel");
    if (!examine_is_needed())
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
