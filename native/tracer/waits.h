// The program's waits, and their replacements.
#pragma once

#include "thread.h"

// Whether a wait other than the program's own is in force, and the driver has what it takes.
bool waits_are_replaced(void);

// Sleeps until the event has finished, in the way that is in force.
void waits_sleep(struct thread *thread, ptr event);

// Closes the span at the end of a wait.
void waits_ended(struct thread *thread, int flags);

// Whether finishing this queue waits for no more than a blocking command on it would.
bool waits_may_drain(ptr queue);
