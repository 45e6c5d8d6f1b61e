#include "maps.h"

#include "../../lock.h"

struct map {
    const char *start;
    uint64_t bytes, number;
    bool is_upload, is_readable;
    int tid;                   // that mapped it
    int64_t app_cpu, launches; // that thread's, at the time
};

static struct maps {
    struct lock lock;
    uint64_t made;
    struct map live[64]; // one more than that takes the place of the oldest
} maps;

static int64_t app_cpu(const struct accounts *accounts) {
    return accounts->closed_app_cpu + accounts->span->cpu[PHASE_APP];
}

static int64_t launches(const struct accounts *accounts) {
    return accounts->closed_launches + accounts->span->kernels;
}

void maps_add(struct accounts *accounts, const void *start, uint64_t bytes, cl_ulong flags,
              enum phase phase) {
    if (flags & CL_MAP_WRITE)
        tallies_add_to_sum(accounts->tallies,
                           flags & CL_MAP_READ ? SUM_READ_WRITE_MAPS : SUM_FETCHING_MAPS,
                           (int64_t)bytes);
    lock_take(&maps.lock);
    struct map *oldest = maps.live; // a free place has the number 0
    for (struct map *map = maps.live; map < maps.live + COUNT(maps.live); map++)
        oldest = map->number < oldest->number ? map : oldest;
    *oldest = (struct map){.start = start,
                           .bytes = bytes,
                           .number = ++maps.made,
                           .is_upload = phase == PHASE_UPLOAD,
                           .is_readable = flags & CL_MAP_READ,
                           .tid = accounts->tallies->tid,
                           .app_cpu = app_cpu(accounts),
                           .launches = launches(accounts)};
    lock_release(&maps.lock);
}

// Memory that stays mapped while kernels are launched is not what the thread is busy with. Time in
// which several maps were open counts once, for the one that is unmapped first.
static void add_time_mapped(struct accounts *accounts, const struct map *map) {
    if (map->tid != accounts->tallies->tid || map->launches != launches(accounts))
        return;
    int64_t from = MAX(map->app_cpu, accounts->mapped_app_cpu);
    accounts->mapped_app_cpu = app_cpu(accounts);
    tallies_add_to_sum(accounts->tallies, map->is_readable ? SUM_READ_MAPPED : SUM_WRITE_MAPPED,
                       accounts->mapped_app_cpu - from);
}

bool maps_remove(struct accounts *accounts, const void *start) {
    struct map found = {0};
    lock_take(&maps.lock);
    for (struct map *map = maps.live; !found.number && map < maps.live + COUNT(maps.live); map++) {
        if (map->number && map->start == start) {
            found = *map;
            *map = (struct map){0};
        }
    }
    lock_release(&maps.lock);
    if (found.number)
        add_time_mapped(accounts, &found);
    return found.is_upload;
}

bool maps_hold(const void *address) {
    bool holds = false;
    lock_take(&maps.lock);
    for (const struct map *map = maps.live; map < maps.live + COUNT(maps.live); map++)
        holds |= (uintptr_t)address - (uintptr_t)map->start < map->bytes;
    lock_release(&maps.lock);
    return holds;
}

void maps_abandon(void) {
    maps = (struct maps){0};
}
