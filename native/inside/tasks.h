// A process's threads, as /proc shows them. A pid of 0 is our own process.
#pragma once

#include "../system.h"

enum { MAX_TASKS = 2048 }; // the CPU of any more is reported as unattributed

struct task {
    char name[16];
    int core;
    int64_t user, system; // in steps of 10 ms
    int64_t cpu, faults;
    int64_t ready; // -1 on a kernel without scheduler statistics
};

// Stores up to MAX_TASKS ids, and returns how many.
size_t tasks_list(int pid, int *tids);

// False for a thread that has ended.
bool tasks_read(int pid, int tid, struct task *task);

// How often the thread has given up its core of its own accord. One caller at a time.
int64_t tasks_read_sleeps(int pid, int tid);

bool tasks_read_name(int pid, int tid, char *name, size_t size);
