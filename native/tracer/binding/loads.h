// The calls of dlopen that are under way.
//
// dlopen looks at who calls it, so our hook has to jump there, and does not see it return. A load
// therefore counts as under way until its thread next calls us, or for a second at most.
#pragma once

#include "modules.h"

extern atomic_uint loads_under_way, loads_pausing_cures;

// False while the program is loading a library, which has not been examined yet.
static inline bool loads_are_examined(void) {
    return !atomic_load_explicit(&loads_pausing_cures, memory_order_relaxed);
}

bool loads_have_one_ended(void);

// These three are for use during a visit to the modules.

// False if there is no room for another.
bool loads_begin(bool is_drivers, bool is_deep, bool pauses_cures);

// Marks a new module by how it was loaded.
void loads_note_origin(struct module *module);

// Forgets those that have ended. The cures that they paused stay so until the caller takes the
// answer off loads_pausing_cures.
unsigned loads_end(void);

void loads_abandon(void);
