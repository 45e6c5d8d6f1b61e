// The events in a command's wait list, and the user events among them.
#pragma once

#include "../objects/queue.h"

// Before a command on `queue`, which may be NULL: sends whatever is held on other queues and the
// list names. It also notes that the device may now wait for the program.
void events_await(const struct queue *queue, cl_uint waits, const cl_event *wait_list);

void events_abandon(void);
