// Reading the unwinding tables of 32-bit Arm (.ARM.exidx). All of it is safe in a signal handler.
#pragma once

#include "cfi.h"

// False if no entry covers `pc`. Neighbouring functions may share an entry, so the rule's
// `function` is `pc` itself.
bool exidx_find_rule(uintptr_t table, size_t size, uintptr_t pc, struct frame_rule *rule);
