// Kernel launches, direct or replayed, and the batch that they add up to.
#pragma once

#include "thread.h"

// Tells launching threads that a thread without kernels has waited for theirs.
void kernels_hand_over(void);
