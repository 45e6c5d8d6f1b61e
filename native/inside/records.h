// The records of looking inside the driver. clprobe/formats/capture/inside.py reads them.
#pragma once

#include "../capture.h"

// Each of these three is the time, then an entry for everything that has changed since the record
// of its kind before. The entries hold totals so far.
#define RECORD_TICKS ((enum record)(RECORD_INSIDE + 0))
#define RECORD_SCHEDULING ((enum record)(RECORD_INSIDE + 1))
#define RECORD_IOCTLS ((enum record)(RECORD_INSIDE + 2))

#define RECORD_MAPPING ((enum record)(RECORD_INSIDE + 3))
#define RECORD_STACK ((enum record)(RECORD_INSIDE + 4))         // a hash, then 64-bit addresses
#define RECORD_STACK_SAMPLES ((enum record)(RECORD_INSIDE + 5)) // a run of stack_sample

// Where the kernel's timer tick found a thread. Only the ratio of the two times is of use.
struct ticks_entry {
    int64_t tid, user, system;
};

struct scheduling_entry {
    int64_t tid, cpu, faults, sleeps;
    int64_t ready;     // time spent waiting for a core, or -1
    int32_t core, khz; // where it last ran, and that core's frequency now or 0
};

struct ioctl_entry {
    int32_t request; // its type and number
    int32_t place;   // ~function within an OpenCL call, or else the tid; 0 if there was no room
    int64_t calls, cpu;
};

// A stretch of executable memory that a file backs. The file's path follows.
struct mapping_record {
    int64_t since; // it was not there before this time
    uint64_t start, end;
    uint64_t bias;        // an address, less this, is the file's own address
    uint64_t fingerprint; // FNV-1a of the file's first KiB, which holds its build id
};

struct stack_sample {
    int64_t time;
    int64_t cpu;    // that the thread used since its sample before
    uint64_t stack; // the hash in a RECORD_STACK, whose innermost frame comes first
    int32_t tid;
    int16_t function;  // the OpenCL call under way, or -1
    uint16_t thinning; // one sample in 2^thinning was kept
};

_Static_assert(sizeof(struct ticks_entry) == 24, "");
_Static_assert(sizeof(struct scheduling_entry) == 48, "");
_Static_assert(sizeof(struct ioctl_entry) == 24, "");
_Static_assert(sizeof(struct mapping_record) == 40, "");
_Static_assert(sizeof(struct stack_sample) == 32, "");
