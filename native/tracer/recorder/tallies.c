#include "tallies.h"

#include "../hash.h"

// Past this many, the tallies of ended threads are used again, so that memory stays bounded.
enum { SEPARATE_THREADS = 256 };

#define X(id, name) name,
static const char *const count_names[] = {COUNTS(X)}, *const sum_names[] = {SUMS(X)};
#undef X

static struct all {
    struct lock lock; // it also keeps the numbers in the order of the records
    uint32_t numbered, threads;
    struct tallies *spares;
} all;

struct tallies *tallies_obtain(void) {
    lock_take(&all.lock);
    struct tallies *tallies = all.threads >= SEPARATE_THREADS ? all.spares : NULL;
    if (tallies)
        all.spares = tallies->next_spare;
    else
        all.threads++;
    lock_release(&all.lock);
    // Totals that several threads have added to belong to thread 0.
    for (size_t place = 0; tallies && place < TALLY_PLACES; place++)
        if (tallies->at[place])
            tallies->at[place]->tid = 0;
    if ((tallies = tallies ?: calloc(1, sizeof *tallies)))
        tallies->tid = system_tid();
    return tallies;
}

void tallies_give_back(struct tallies *tallies) {
    lock_take(&all.lock);
    tallies->next_spare = all.spares;
    all.spares = tallies;
    lock_release(&all.lock);
}

static struct tally *add(struct tallies *tallies, unsigned place, enum tally_kind kind,
                         uint64_t key, const char *name) {
    bool is_timed = kind == TALLY_CALL || kind == TALLY_KERNEL || kind == TALLY_WAIT;
    struct tally blank = {
        .tid = tallies->tid, .kind = (int32_t)kind, .key = key, .min = is_timed ? INT64_MAX : 0};
    lock_take(&all.lock);
    struct tally *tally = capture_add(RECORD_TALLY, &blank, sizeof blank, name, strlen(name));
    if (tally)
        tallies->reported[tallies->count++] = (struct reported){tally, all.numbered++, 0, 0, 0};
    lock_release(&all.lock);
    return tallies->at[place] = tally ?: &tallies->unrecorded;
}

RARE struct tally *tallies_open(struct tallies *tallies, unsigned place,
                                const struct kernel_name *kernel) {
    if (place >= FIRST_KERNEL)
        return add(tallies, place, TALLY_KERNEL, kernel->key, kernel->text);
    if (place >= FIRST_SUM)
        return add(tallies, place, TALLY_SUM, 0, sum_names[place - FIRST_SUM]);
    if (place >= FIRST_COUNT)
        return add(tallies, place, TALLY_COUNT, 0, count_names[place - FIRST_COUNT]);
    if (place >= FIRST_WAIT)
        return add(tallies, place, TALLY_WAIT, 0, opencl_names[place - FIRST_WAIT]);
    return add(tallies, place, TALLY_CALL, 0, opencl_names[place]);
}

// Once all their places are taken, further obstacles go unnamed. Their count still has them.
struct tally *tallies_of_obstacle(struct tallies *tallies, enum count count,
                                  const struct kernel_name *kernel, int argument) {
    uint64_t key = hash_mix(hash_mix(kernel->key, count), (uint64_t)argument);
    size_t first = hash_slot(key, MOST_OBSTACLES);
    for (size_t step = 0; step < MOST_OBSTACLES; step++) {
        unsigned place = FIRST_OBSTACLE + (first + step) % MOST_OBSTACLES;
        if (!tallies->at[place]) {
            char name[512];
            snprintf(name, sizeof name, "%s\n%.256s\n%d", count_names[count], kernel->text,
                     argument);
            return add(tallies, place, TALLY_OBSTACLE, key, name);
        }
        if (tallies->at[place]->key == key)
            return tallies->at[place];
    }
    return &tallies->unrecorded;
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

void tallies_abandon(void) {
    all = (struct all){0};
}
