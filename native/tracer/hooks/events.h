// The program's events: those that commands give, and those in their wait lists.
#pragma once

#include "call.h"

// Before a command on `queue`, which may be NULL: sends whatever is held on other queues and the
// list names. It also notes that the device may now wait for the program.
void events_await(const struct queue *queue, cl_uint waits, const cl_event *wait_list);

// Gives the program's event its place. `event` is NULL if it asked for none.
void events_add(const struct call *call, struct point point, const cl_event *event,
                bool is_standin);

void events_abandon(void);
