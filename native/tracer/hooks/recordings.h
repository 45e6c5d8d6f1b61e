// The program's own command buffers and Qualcomm recordings. Their launches count when replayed.
#pragma once

#include "../recorder/batches.h"

// Adds a launch to a command buffer, or to the recording that is under way on a recordable queue.
void recordings_add(const void *handle, struct launch_facts facts);

void recordings_abandon(void);
