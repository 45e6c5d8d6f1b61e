// A hook that counts and times every ioctl, on any thread. Until it is started, it only forwards.
#pragma once

#include "../system.h"

void ioctls_start(int (*function_under_way)(void));

// Records the totals that have changed. One caller at a time.
void ioctls_record(int64_t now);

void ioctls_after_fork(void);
