// Sends held launches and owed flushes when the program has fallen silent, and when it exits.
#pragma once

#include "../../system.h"

// False if its thread cannot be started. Nothing may then be held back.
bool watchdog_is_ready(void);

// Call it after holding something back, without the queue's lock.
void watchdog_arm(void);

// Sends all that any queue holds back, at once and on this thread.
void watchdog_send_all(void);

void watchdog_abandon(void);
