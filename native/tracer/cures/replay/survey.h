// What replay would make of a program that is traced without it: the same test of repeats, with
// nothing recorded or held. It takes for granted that the driver passes every test.
#pragma once

#include "../../objects/queue.h"
#include "../../recorder/presence.h"
#include "launch.h"

// For a queue that the program is just making, with no lock held.
RECORDER(void, survey_open, struct queue *queue);

// The caller holds the queue's lock for the rest.

static inline bool survey_is_due(const struct queue *queue) {
    return HAS_RECORDER && queue->sent >= queue->next_survey;
}

// An accepted launch, before the queue counts it.
RECORDER(void, survey_launch, struct queue *queue, const struct kernel *kernel, struct range range,
         bool waits_for_others);

RECORDER(void, survey_close, struct queue *queue);
