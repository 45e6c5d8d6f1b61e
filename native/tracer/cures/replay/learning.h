// Gathers the launches that belong together, and has them recorded once that pays.
//
// The caller holds the queue's lock for all of these.
#pragma once

#include "state.h"

// A step has gone out live. `follows` says whether it belongs with the launch before.
void learning_add_live(struct queue *queue, struct step *step, bool follows);

// Launches were held, and are about to go out.
void learning_add_parcel(struct queue *queue, const struct parcel *parcel);

// Ends the draft: what comes next does not belong with it.
void learning_cut(struct queue *queue);

// The same, but nothing is learned from it.
void learning_drop(struct queue *queue);
