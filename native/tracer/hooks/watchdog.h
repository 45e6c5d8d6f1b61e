// Sends held launches and owed flushes when the program has fallen silent, and when it exits.
#pragma once

#include "../../system.h"

// Call it before a launch can be held, so that gate_send_held finds it.
void watchdog_prepare(void);

// Call it after holding something back, with no lock held.
void watchdog_arm(void);

// For a forked child: forgets the cures' threads, and all that they had to do.
void watchdog_abandon(void);
