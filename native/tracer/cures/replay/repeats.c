#include "repeats.h"

enum { SETS = 1 << 13, WAYS = 4, LONGEST_PASS = 2048 };

// A launch that has changed twice counts as changing for this many frames after each change. The
// launches around it are then recorded without it, and outlive its next change.
enum { WARY_FRAMES = 3 };

struct place {
    uint64_t key;
    struct launch launch; // the latest that stood here
    open_mask open;
    struct obstacle change; // the latest
    uint32_t changes, wary, last_seen;
};

// All queues share this table without a lock: a race only loses a count.
static _Atomic(uint64_t) sightings[SETS][WAYS];

union entry {
    uint64_t bits;
    struct {
        uint32_t tag;
        uint32_t pass : 26, count : 6; // the latest pass that it was seen in, and how many so far
    };
};

unsigned repeats_count(const struct repeats *repeats, uint64_t key) {
    key = hash_mix(hash_mix(key, (uintptr_t)repeats), 0);
    _Atomic(uint64_t) *set = sightings[hash_slot(key, SETS)];
    union entry new = {.tag = (uint32_t)(key >> 32), .pass = repeats->pass}, old;
    unsigned way = 0;
    do
        old.bits = atomic_load_explicit(&set[way], memory_order_relaxed);
    while (old.tag != new.tag && ++way < WAYS);
    unsigned before = way < WAYS && old.count ? old.count - (old.pass == new.pass) : 0;
    new.count = MIN(before, MOST_SIGHTINGS) + 1;
    for (way = MIN(way, WAYS - 1); way; way--) // the latest goes first, and the stalest falls off
        atomic_store_explicit(&set[way], atomic_load_explicit(&set[way - 1], memory_order_relaxed),
                              memory_order_relaxed);
    atomic_store_explicit(set, new.bits, memory_order_relaxed);
    return MIN(before, MOST_SIGHTINGS);
}

static uint64_t pair_of(uint64_t first, uint64_t second) {
    return hash_mix(hash_mix(1, first), second);
}

void repeats_cut(struct repeats *repeats, uint64_t first, uint64_t second) {
    repeats->cuts[repeats->cut_count++ % CUTS] = pair_of(first, second) + repeats->has_flushed;
}

static bool is_cut(const struct repeats *repeats, uint64_t key) {
    for (unsigned i = 0; i < MIN(repeats->cut_count, CUTS); i++)
        if (repeats->cuts[i] == pair_of(repeats->previous, key) + repeats->has_flushed)
            return true;
    return false;
}

static bool has_followed(const struct repeats *repeats, uint64_t key) {
    return repeats_count(repeats, pair_of(repeats->previous, key));
}

// Returns whether the launch belongs with the one before.
static bool move_on(struct repeats *repeats, uint64_t key, bool has_followed, bool is_anchor) {
    bool follows = has_followed && repeats->previous && !is_cut(repeats, key);
    repeats->previous = key;
    repeats->has_flushed = false;
    if (++repeats->launches >= LONGEST_PASS)
        repeats->pass++, repeats->launches = 0;
    repeats->anchor = is_anchor ? key : repeats->anchor;
    repeats->distance = is_anchor ? 0 : repeats->distance + 1;
    return follows;
}

bool repeats_see_key(struct repeats *repeats, uint64_t key, open_mask open) {
    repeats_count(repeats, key);
    return move_on(repeats, key, has_followed(repeats, key), !open);
}

void repeats_skip_to(struct repeats *repeats, uint64_t key, uint32_t launches) {
    repeats->launches += launches;
    move_on(repeats, key, false, true);
}

// The place with this key, or else the best room for it: an empty one, or the stalest.
static struct place **room_for(struct repeats *repeats, uint64_t key) {
    struct place **best = NULL;
    for (size_t way = 0; way < WAYS; way++) {
        struct place **room = &repeats->places[(hash_slot(key, PLACES) + way) % PLACES];
        if (!*room || (*room)->key == key)
            return room;
        best = best && (*best)->last_seen <= (*room)->last_seen ? best : room;
    }
    return best;
}

static void remember(struct place **room, uint64_t key, const struct launch *launch, uint32_t now) {
    struct place *place = *room = *room ?: calloc(1, sizeof *place);
    if (!place)
        return;
    if (place->key != key)
        *place = (struct place){.launch.arguments = place->launch.arguments, .last_seen = now};
    place->key = launch_copy(&place->launch, launch) ? key : 0;
}

// A launch that is new, or new here, in a place where another stood before.
static void compare(struct place *place, const struct launch *launch, bool may_open,
                    struct sighting *sighting) {
    open_mask values;
    struct obstacle change = launch_difference(&place->launch, launch, &values);
    if (!is_obstacle(change))
        return;
    if (may_open && values) {
        sighting->open = place->open |= values;
        return;
    }
    sighting->change = place->change = change;
    place->wary = ++place->changes >= 2 ? WARY_FRAMES : 0;
}

struct sighting repeats_see(struct repeats *repeats, const struct launch *launch, bool may_open) {
    uint64_t kernel = hash_mix(launch->shape.program, launch->shape.name->key);
    uint64_t where = hash_mix(hash_mix(repeats->anchor, repeats->distance), kernel) | 1;
    struct place **room = room_for(repeats, where);
    struct place *place = *room && (*room)->key == where ? *room : NULL;
    struct sighting sighting = {.change = NO_OBSTACLE};
    bool followed = false;
    repeats->clock++;
    if (place)
        place->last_seen = repeats->clock;

    if (place && place->open && launch_equals(&place->launch, launch, place->open)) {
        sighting.open = place->open;
    } else {
        sighting.key = launch_key(launch, 0);
        followed = has_followed(repeats, sighting.key);
        bool is_known = (sighting.passes = repeats_count(repeats, sighting.key));
        // A known launch may also follow a changing one, and then says nothing about this place.
        if (!is_known || (!followed && !repeats->distance)) {
            sighting.change.reason = is_known ? COUNT_REPLAY_APPLIED : COUNT_REPLAY_UNMATCHED;
            if (place)
                compare(place, launch, may_open, &sighting);
        } else if (place && place->wary && launch_equals(&place->launch, launch, 0)) {
            place->wary--;
            sighting.change = place->change;
        }
        if (!followed)
            remember(room, where, launch, repeats->clock);
    }
    if (sighting.open) {
        sighting.key = launch_key(launch, sighting.open);
        sighting.change = NO_OBSTACLE;
        sighting.passes = repeats_count(repeats, sighting.key);
        followed = has_followed(repeats, sighting.key);
    }
    sighting.past_change = place && place->changes >= 2 ? place->change : NO_OBSTACLE;
    bool is_anchor = !sighting.open && !is_obstacle(sighting.change);
    sighting.follows = move_on(repeats, sighting.key, followed, is_anchor);
    return sighting;
}

void repeats_clear(struct repeats *repeats) {
    for (size_t i = 0; i < PLACES; i++) {
        if (repeats->places[i])
            free(repeats->places[i]->launch.arguments.at);
        free(repeats->places[i]);
    }
    memset(repeats, 0, sizeof *repeats);
}
