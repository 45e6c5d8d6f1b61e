// A queue's supply of stand-in events. Most are released unread, and those are used again without
// ever being completed.
#pragma once

#include "standin.h"

// Takes a spare one, under the queue's lock, and adds it to a list. NULL if there is none.
cl_event spares_take(struct queue *queue, struct standin **list);

// No lock may be held for the rest.

// Adds a spare one to the queue's.
void spares_stock(struct queue *queue);

// Their launches have gone out, and `end` follows them. If it is NULL, they fail with `error`.
void spares_settle(struct queue *queue, struct standin *list, cl_event end, cl_int error);

void spares_discard(struct standin *spares);
