// A step: a launch that repeats, kept so that any thread can send or record it at any time.
//
// It has a kernel object of its own, which keeps its arguments whatever the program does to the
// original. And it pins the very buffers and images that the program gave. So a view that was made
// for one launch lives on here, and stands in for the equal ones that follow.
#pragma once

#include "../../binding/library.h"
#include "launch.h"

struct step {
    atomic_int references;
    const struct library *library;
    uint64_t key;
    struct launch launch;
    open_mask open;
    struct range range;
    _Atomic(struct obstacle) obstacle; // with one, the step is only there to remember it

    struct step *next; // these three belong to the queue's repertoire
    uint64_t last_used;
    bool is_retired;

    size_t pin_count;
    struct resource *pins[]; // the program, and then the arguments that are resources
};

// Makes a step of a launch that the driver has just accepted. NULL if memory has run out, or the
// process has too many. `kinds` are those that have passed the driver's test.
struct step *step_make(const struct library *library, const struct kernel *kernel,
                       const struct launch *launch, open_mask open, uint32_t kinds);

// Whether step_make would find room.
bool step_has_room(void);

// Whether it can never match a launch again, because the program has released something in it.
bool step_is_obsolete(const struct step *step);

// No lock may be held.
void step_release(struct step *step);
