#include "tallies.h"

static const char *const count_names[] = {
#define X(id, name) name,
    COUNTS(X)
#undef X
};

static struct lock lock; // keeps the numbers in the order of the records
static uint32_t numbered;

struct tally *tallies_open(struct tallies *tallies, unsigned place,
                           const struct kernel_name *kernel) {
    struct tally blank = {.tid = tallies->tid, .min = INT64_MAX};
    const char *name;
    if (place >= FIRST_KERNEL)
        blank.kind = TALLY_KERNEL, blank.key = kernel->key, name = kernel->text;
    else if (place >= FIRST_COUNT)
        blank.kind = TALLY_COUNT, blank.min = 0, name = count_names[place - FIRST_COUNT];
    else if (place >= FIRST_WAIT)
        blank.kind = TALLY_WAIT, name = opencl_names[place - FIRST_WAIT];
    else
        blank.kind = TALLY_CALL, name = opencl_names[place];

    lock_take(&lock);
    struct tally *tally = capture_add(RECORD_TALLY, &blank, sizeof blank, name, strlen(name));
    if (tally)
        tallies->reported[tallies->count++] = (struct reported){tally, numbered++, 0, 0, 0};
    lock_release(&lock);
    return tallies->at[place] = tally ?: &tallies->unrecorded;
}

void tallies_record_growth(struct tallies *tallies, struct growth growth) {
    size_t count = 0;
    for (struct reported *old = tallies->reported; old < tallies->reported + tallies->count;
         old++) {
        const struct tally *new = old->tally;
        if (new->calls == old->calls)
            continue;
        tallies->growth[count++] =
            (struct growth_entry){old->number, (uint32_t)(new->calls - old->calls),
                                  new->cpu - old->cpu, new->wall - old->wall};
        *old = (struct reported){new, old->number, new->calls, new->cpu, new->wall};
    }
    if (count)
        capture_add(RECORD_GROWTH, &growth, sizeof growth, tallies->growth,
                    count * sizeof *tallies->growth);
}

void tallies_disown(struct tallies *tallies) {
    for (size_t place = 0; place < TALLY_PLACES; place++)
        if (tallies->at[place])
            tallies->at[place]->tid = 0;
}

void tallies_abandon(void) {
    lock_release(&lock);
    numbered = 0;
}
