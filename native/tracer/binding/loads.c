#include "loads.h"

#include "../../lock.h"

#define LONGEST_LOAD SECOND

enum { MOST_LOADS = 32 };

atomic_uint loads_under_way, loads_pausing_cures;

// Changed only during a visit to the modules.
static struct load {
    atomic_uintptr_t thread; // 0 for a free place
    _Atomic int64_t start;
    bool is_drivers, is_deep, pauses_cures;
} loads[MOST_LOADS];

static bool has_ended(const struct load *load, int64_t now) {
    uintptr_t thread = load->thread;
    return thread && (thread == lock_me() || now - load->start > LONGEST_LOAD);
}

bool loads_have_one_ended(void) {
    int64_t now = clock_wall();
    for (const struct load *load = loads; load < loads + MOST_LOADS; load++)
        if (has_ended(load, now))
            return true;
    return false;
}

bool loads_begin(bool is_drivers, bool is_deep, bool pauses_cures) {
    struct load *load = loads;
    while (load < loads + MOST_LOADS && load->thread)
        load++;
    if (load == loads + MOST_LOADS)
        return false;
    load->is_drivers = is_drivers;
    load->is_deep = is_deep;
    load->pauses_cures = pauses_cures;
    load->start = clock_wall();
    load->thread = lock_me();
    loads_pausing_cures += pauses_cures;
    loads_under_way++;
    return true;
}

// With several loads under way, there is no telling which has brought a module. Assume the worst.
void loads_note_origin(struct module *module) {
    bool all_drivers = loads_under_way;
    for (const struct load *load = loads; load < loads + MOST_LOADS; load++) {
        if (load->thread) {
            module->is_deep |= load->is_deep;
            all_drivers &= load->is_drivers;
        }
    }
    module->is_drivers |= all_drivers;
}

unsigned loads_end(void) {
    unsigned pauses = 0;
    int64_t now = clock_wall();
    for (struct load *load = loads; load < loads + MOST_LOADS; load++) {
        if (has_ended(load, now)) {
            pauses += load->pauses_cures;
            load->thread = 0;
            loads_under_way--;
        }
    }
    return pauses;
}

// Another thread's load does not go on in a forked child, and may have left the linker locked.
void loads_abandon(void) {
    modules_abandon();
    for (struct load *load = loads; load < loads + MOST_LOADS; load++) {
        if (load->thread && load->thread != lock_me()) {
            load->thread = 0;
            loads_pausing_cures -= load->pauses_cures;
            loads_under_way--;
        }
    }
}
