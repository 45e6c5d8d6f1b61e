// The program's event callbacks.
//
// Some drivers do no other work while a callback runs. A callback that enqueues must first wait for
// the launches that are held, and on a full queue those would wait for the callback. So while
// launches may be held, callbacks are *relayed*: a thread of our own runs them, in order.
#pragma once

#include "../../objects/queue.h"

// As clSetEventCallback. The recorder is told when `point` has finished, unless it has no queue.
cl_int callbacks_set(const struct library *library, cl_event event, cl_int when,
                     cl_event_callback function, void *data, struct point point);

// The work behind a stand-in has ended, so its callbacks are due.
struct standin;
void callbacks_announce(struct standin *standin, cl_int status);

// Call it before anything can be held.
void callbacks_begin_relaying(void);

// How many are running on the driver's threads. No launch may be held meanwhile.
extern atomic_int callbacks_in_place;

// Whether this thread is in one of the program's callbacks. It is known only where a strategy has
// replay.
bool callbacks_run_here(void);

// After a wait. A program may expect the callbacks of finished work to have run by then, as they
// have on some drivers. So it gives the relayed ones a moment, which is bounded: they may need a
// lock that this thread holds.
void callbacks_catch_up(void);

void callbacks_abandon(void);
