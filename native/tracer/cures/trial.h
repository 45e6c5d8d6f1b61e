// Trying a driver's recordings before any of the program's launches is trusted to them.
#pragma once

#include "../counts.h"
#include "../objects/queue.h"

// COUNT_REPLAY_APPLIED if replay may be used on this queue's device, or else why not. The first
// call for a device builds a small kernel and waits for it, so the caller must hold no lock.
enum count trial_verdict(const struct queue *queue);
