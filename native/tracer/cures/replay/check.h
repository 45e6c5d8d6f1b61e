// The live check, which CLPROBE_CHECK asks for: does a recording do what its launches do?
//
// It saves the memory that a stretch uses, runs the launches live, restores the memory, replays,
// and compares. That works on a program whose inputs never repeat. It waits for the device and
// copies much, so a checked start is never a measured one.
#pragma once

#include "../../objects/queue.h"
#include "../../recorder/presence.h"
#include "stretch.h"

// For the queue's sender, before a replay. It checks the 1st, 2nd, 4th... replay of each stretch,
// counts what it finds, and leaves the memory as it was. True if the recording is wrong.
RECORDER(bool, check_fails, const struct queue *queue, const struct replayer *replayer,
         struct stretch *stretch, const struct updates *updates);
