// Sends held launches and owed flushes when the program has fallen silent, and when it exits.
#pragma once

#include "../../system.h"

// Call it after holding something back, with no lock held.
void watchdog_arm(void);

// Sends all that any queue holds back, at once and on this thread.
void watchdog_send_all(void);

// For a forked child: forgets the cures' threads, and all that they had to do.
void watchdog_abandon(void);
