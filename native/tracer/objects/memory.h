// Shared virtual memory. A copy's direction shows only in its addresses, so the allocations are
// remembered.
#pragma once

#include "../../system.h"

void memory_add_shared(const void *start, size_t size);
void memory_remove_shared(const void *start);
bool memory_is_shared(const void *address);

void memory_abandon(void);
