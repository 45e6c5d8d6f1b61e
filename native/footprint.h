// How much memory a process holds. clprobe/analysis/story/records.py reads the record.
#pragma once

#include "capture.h"

#define RECORD_FOOTPRINT ((enum record)(RECORD_STORY + 0))

struct footprint {
    int64_t time;
    int64_t suspended; // CLOCK_BOOTTIME, which system traces use, less our clock
    int64_t pid;
    int64_t bytes, peak; // resident or swapped out; and the most that was ever resident
};

// Records that of a process, 0 for our own, less the bytes that are clprobe's.
void footprint_record(int pid, size_t own_bytes);
