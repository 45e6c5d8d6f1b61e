// Observing from outside: other processes and the board's sensors. Lists end with NULL.
#pragma once

#include "../system.h"

void watch_sensors(char *const *paths);

// Notes the command and name of each process that has this id or name.
void watch_find(const char *wanted);

// Samples a process until it ends or the time is up. A duration of 0 has no end.
void watch_process(int pid, int64_t duration, char *const *sensors);
