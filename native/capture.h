// The capture: what was observed, as a stream of records. clprobe/formats/records.py reads it.
//
// Records live in mapped memory and never move. When a file backs them, counters can be updated
// in place and are on disk even after SIGKILL.
#pragma once

#include "system.h"

// A capture gives up detail by stages as it fills, so that hours fit into it.
enum {
    CAPTURE_CROWDED = 12 << 20,      // spans, samples and growth become coarser: see capture_grain
    CAPTURE_DETAIL_LIMIT = 48 << 20, // records of single batches, launches and stacks stop
    CAPTURE_COARSE_LIMIT = 58 << 20, // all stop but tallies, notes and the story, which is bounded
    CAPTURE_LIMIT = 64 << 20,
};

enum record {
    RECORD_NOTE = 1,
    RECORD_SAMPLE,
    RECORD_SPAN,
    RECORD_BLOCK,
    RECORD_TIMING,
    RECORD_TALLY,
    RECORD_SEQUENCE, // only in version 1
    RECORD_BATCH,
    RECORD_LAUNCHES,
    RECORD_TURN,
    RECORD_GROWTH,
    RECORD_DEVICE_TIME,
    RECORD_CALL,
    RECORD_LAUNCH_COSTS,
    RECORD_OUTPUT,
    RECORD_INSIDE = 32,                // from here on: inside/records.h
    RECORD_STACKS = RECORD_INSIDE + 3, // of those, the ones that only --stacks writes
    RECORD_STORY = 64,                 // from here on: tracer/recorder/story/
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

enum {
    SPAN_WAITED = 1,   // it ended in a wait
    SPAN_SPLIT = 2,    // a call was divided into a wait and its own work, by an estimate
    SPAN_POLLED = 4,   // the program polled in a loop of its own
    SPAN_BUILT = 8,    // it compiled kernels
    SPAN_UNSPLIT = 16, // a blocking transfer could not be divided, and counts as wait
    SPAN_LEARNED = 32, // replay made a recording
};

// A stretch of one thread's time. The agent writes one for each frame, the tracer one each time
// that a thread waits or asks for an output, and for a thread that does neither, every 20 ms or so.
// A thread's spans follow each other without a gap. One that is still open has no end.
struct span {
    int32_t tid, variant, round, kernels, flags, core;
    int32_t under_way;  // in an open span: 1 + the function that the thread is in, or 0
    int32_t more_waits; // before the last one, if a crowded capture has merged several spans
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

enum tally_kind {
    TALLY_CALL,     // an OpenCL function
    TALLY_KERNEL,   // the launches of the kernels of one name
    TALLY_WAIT,     // the part of a function's time that went on waiting for the device
    TALLY_COUNT,    // only `calls` is used: see tracer/counts.h
    TALLY_OBSTACLE, // the part of a count that one kernel caused: "count\nkernel\nargument"
    TALLY_SUM,      // `cpu` is the sum of whatever the name says, over `calls` occasions
};

// One thread's running totals for something with a name. The name follows.
struct tally {
    int32_t tid, kind;
    uint64_t key;
    int64_t calls, cpu, wall, min, max, first_end;
};

// How much one thread's tallies grew from `start` to `end`, all within one turn. A `growth_entry`
// follows for each that did.
struct growth {
    int32_t tid, variant;
    int64_t start, end;
};

struct growth_entry {
    uint32_t tally, calls; // tally: its place among the capture's tallies
    int64_t cpu, wall;
};

enum {
    BATCH_WAITED = 1,    // the program waited for it before launching anything more
    BATCH_OUTPUT = 2,    // the program asked for an output before launching anything more
    BATCH_UPLOAD = 4,    // an upload came between the batch before and this one's last launch
    BATCH_CUT = 8,       // it ended only because it grew too long, or the process ended
    BATCH_PROFILED = 16, // the program made its queue with the profiling flag
};

// The kernels that a queue got between two waits or outputs, from whichever threads. What follows
// it before the next launch, such as a read after a clFinish, is added in place.
struct batch {
    int32_t number, queue; // each counts from 0 in its process
    int32_t tid, kernels, flags, flushes;
    uint64_t signature; // of the kernels' names, in order
    uint64_t sizes;     // of their local sizes
    int64_t begin;      // when its first upload or launch began
    int64_t end;        // when the wait or output that closed it began, or its last launch ended
    int64_t done;       // when the program learned that it, and its output, had finished; or 0
    int64_t uploaded, downloaded; // bytes
};

// A batch's launches: its number as 64 bits, then one of these for each. They are written for a
// batch unlike any lately, for one that was cut, and for one with a pause between two launches.
struct launch_entry {
    uint64_t key; // of the kernel's tally
    uint64_t work_items;
    int64_t time;     // when the call began
    uint32_t flushed; // the program flushed right after it
    uint32_t paused;  // the program made no call on the queue for 2 ms or more before it
};

// From `start` until the next turn, the whole process runs under one strategy.
struct turn_record {
    int32_t variant, round; // variant: the strategy's place in the list
    int64_t start;
};

// When one launch ran, on the device's own clock.
struct device_time {
    int32_t batch, position;
    int64_t queued, start, end;
};

enum {
    CALL_BUSY = 1,        // its queue had work that the call might wait for
    CALL_BLOCKING = 2,    // it was a transfer that the program asked to block
    CALL_SLOW = 4,        // it took 200 microseconds or more
    CALL_SLEPT = 8,       // the thread gave up its core in it, and was not merely preempted
    CALL_UNFINISHED = 16, // its own command had not finished when it returned
};

// A call, or the sum of like calls in one span: see tracer/recorder/calls.h.
struct call_record {
    int32_t tid, count;
    uint16_t function; // its place among the capture's notes called "function"
    uint16_t phase;    // to which the call was booked
    uint32_t flags;
    uint64_t bytes; // of a transfer, or the pixels of an image's
    int64_t begin, end;
    int64_t cpu, wall; // less what is booked as a wait already
};

// What each launch of one batch cost, for a sample of the batches. A `launch_cost` follows for
// each.
struct launch_costs {
    int32_t tid, variant;
    uint64_t signature; // of the batch
    int64_t end;
};

enum {
    LAUNCH_CURED = 1, // a cure held it back, or sent others with it
    LAUNCH_FIRST = 2, // it was its kernel's first, which some drivers finish compiling in
    LAUNCH_SLEPT = 4, // as CALL_SLEPT
};

struct launch_cost {
    uint16_t kernel, flags; // kernel: the same number for kernels of one name
    uint32_t ahead;         // commands on its queue that were not known to have finished
    uint32_t cpu, wall;
};

// Something that the program read or mapped for reading, in a start that checks its outputs.
struct output_record {
    int32_t queue;
    uint16_t function;
    uint16_t has_digest; // not until the program may know that the output is ready
    uint64_t bytes, digest;
};

// A NULL path keeps the records in memory, for capture_drain.
bool capture_open(const char *path);

// Stores a record in two parts. NULL if there is no room, or no capture. Safe in a signal handler.
void *capture_add(enum record kind, const void *head, size_t head_size, const void *tail,
                  size_t tail_size);

// How long a span should last at least: 0 until the capture is crowded, and then longer and longer.
int64_t capture_grain(void);

// In bytes, so far.
size_t capture_used(void);

void capture_note(const char *key, const char *value);
void capture_note_number(const char *key, int64_t value);

// Hands over what was added since the last time, and reuses its room.
void capture_drain(void (*receive)(const uint8_t *data, size_t size));

// For a forked child, which must not write to its parent's file.
void capture_abandon(void);
