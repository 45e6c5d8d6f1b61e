// Examining one module's imports: can it reach the driver past our hooks?
//
// It also mends the slots that our presence has made wrong, or that the linker could not give us.
#pragma once

#include "modules.h"

#define EXAMINE_CAME_FIRST "was loaded ahead of clprobe's library"

// Each text is written once, and then stays.
struct verdict {
    char reason[200];      // why calls may go unseen; empty if none can
    char too_late_for[96]; // a module that loading us sooner would have reached
};

// These are for use during a visit to the modules. The first reason is kept.
void examine(struct module *module, struct verdict *verdict);
void examine_fail(struct verdict *verdict, const char *who, const char *does, const char *what);

// Whether some strategy holds or drops calls, and so depends on the verdict.
bool examine_is_needed(void);

// A module that keeps calls from this library of clprobe's, because it came first. Or NULL.
const struct module *examine_what_precedes(const struct module *ours);
