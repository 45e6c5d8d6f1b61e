// The capture: what was observed, as a stream of records. clprobe/capture/records.py reads it.
//
// Records live in mapped memory and never move. When a file backs them, counters can be updated
// in place and are on disk even after SIGKILL.
#pragma once

#include "system.h"

enum { CAPTURE_LIMIT = 64 << 20, CAPTURE_DETAIL_LIMIT = 56 << 20 };

enum record {
    RECORD_NOTE = 1,
    RECORD_SAMPLE,
    RECORD_SPAN,
    RECORD_BLOCK,
    RECORD_TIMING,
    RECORD_TALLY,
    RECORD_SEQUENCE
};

enum phase {
    PHASE_APP,
    PHASE_UPLOAD,
    PHASE_ENQUEUE,
    PHASE_OTHER,
    PHASE_WAIT,
    PHASE_READBACK,
    PHASE_PROBE,
    PHASE_COUNT
};

enum { SPAN_WAITED = 1, SPAN_SPLIT = 2, SPAN_POLLED = 4, SPAN_BUILT = 8, SPAN_UNSPLIT = 16 };

// A stretch of one thread's time. The agent writes one for each frame, the tracer one each time
// that a thread waits or asks for an output.
struct span {
    int32_t tid, variant, round, kernels, flags, core;
    uint64_t signature;            // of the kernels launched
    int64_t start, submitted, end; // submitted: when the work was first handed over, or 0
    int64_t uploaded, downloaded;  // bytes
    int64_t cpu[PHASE_COUNT], wall[PHASE_COUNT];
};

// A finished block of frames, and how its last output compared with the expected one.
struct block_record {
    int32_t variant, round;
    int64_t start, end;
    float error;
    uint32_t crc;
};

// One kernel's cost on the host and on the device's clock.
struct timing {
    int64_t launch, cpu, queued, start, end;
};

// One thread's running totals for an API call or a kernel. The name follows.
struct tally {
    int32_t tid, is_kernel;
    uint64_t key;
    int64_t calls, cpu, wall, min, max, first_end;
};

// The launches of a span: a signature, then one of these for each.
struct launch_record {
    uint64_t key, work_items;
};

// A NULL path keeps the records in memory, for capture_drain.
bool capture_open(const char *path);

// Stores a record in two parts. NULL if there is no room, or no capture.
void *capture_add(enum record kind, const void *head, size_t head_size, const void *tail,
                  size_t tail_size);

void capture_note(const char *key, const char *value);
void capture_note_number(const char *key, int64_t value);

// Hands over what was added since the last time, and reuses its room.
void capture_drain(void (*receive)(const uint8_t *data, size_t size));

// For a forked child, which must not write to its parent's file.
void capture_abandon(void);
