// How the built-in strategy is doing, and telling the user when it is not.
#pragma once

#include "../../system.h"
#include "clprobe_cure.h"

// From now on, counts are kept and problems are told.
void state_begin(const char *strategy);

// The first problem is kept, and is told once. CLPROBE_OFF overrules any, and is not told.
void state_set(enum clprobe_state state, const char *reason);

// From shipped.c: turns the built-in strategy off.
void shipped_stop(void);

// From shipped.c: a function of the library that does this one's work, or NULL if none does.
void *shipped_delegate(const char *name);
