// Tells which of a queue's launches repeat, and what changes in the others.
//
// It knows nothing of frames, only of *passes*: the launches between two other commands. Two
// launches belong together if the second has followed the first in an earlier pass. A launch that
// is new is compared with the one that last stood in its *place*: the same distance after the same
// repeating launch. All this only guides what is recorded. Whether a launch is held depends on its
// bytes alone.
#pragma once

#include "launch.h"

enum { PLACES = 4096, CUTS = 16 };

// One queue's memory. All zeros to begin with. The caller holds the queue's lock.
struct repeats {
    uint64_t previous; // the last launch's key, or 0 after any other command
    bool has_flushed;  // since that launch
    uint64_t anchor;   // the key of the last launch that repeated
    uint32_t distance; // launches since then
    uint32_t clock;
    uint32_t pass, launches; // its number, and its length so far
    uint64_t cuts[CUTS];
    unsigned cut_count;
    struct place *places[PLACES];
};

struct sighting {
    uint64_t key;
    open_mask open;
    struct obstacle change;      // none if the launch repeats
    struct obstacle past_change; // what has kept changing in its place, if anything
    unsigned passes;             // earlier ones that it was seen in
    bool follows;                // it belongs with the launch before
};

// With `may_open`, a launch in which only values change counts as repeating, with those open.
struct sighting repeats_see(struct repeats *repeats, const struct launch *launch, bool may_open);

// The same for a launch that is known to repeat. Returns `follows`.
bool repeats_see_key(struct repeats *repeats, uint64_t key, open_mask open);

// Skips to the end of a stretch that was replayed.
void repeats_skip_to(struct repeats *repeats, uint64_t key, uint32_t launches);

// A command of another kind has come.
static inline void repeats_interrupt(struct repeats *repeats) {
    repeats->previous = repeats->distance = repeats->launches = 0;
    repeats->pass++;
}

// From now on these two do not belong together, because the program waits between them.
void repeats_cut(struct repeats *repeats, uint64_t first, uint64_t second);

// Counts a sighting of any key, and returns in how many earlier passes there was one, up to
// MOST_SIGHTINGS. Keys are forgotten when their room is needed.
enum { MOST_SIGHTINGS = 31 };
unsigned repeats_count(const struct repeats *repeats, uint64_t key);

// Frees what it holds, and leaves it all zeros.
void repeats_clear(struct repeats *repeats);
