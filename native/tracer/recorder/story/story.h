// What shows how a process changes over its life: its memory, its live objects, its preparations
// and the true times of its calls. Each is bounded, so that it fits into the capture for hours.
#pragma once

#include "census.h"
#include "diary.h"

// Records the memory and the live objects, if that is due or is the last chance. One caller at a
// time.
RECORDER(void, story_sample, int64_t now, bool is_last);

// For a forked child.
RECORDER(void, story_abandon, void);
