// Things that the tracer counts, by their names in the capture.
//
// A plain name is a habit of the program. "CURE/applied" and "CURE/declined/REASON" say how often
// a cure acted, and how often it could not. "wait" stands for whichever wait was in force.
#pragma once

#include "../system.h"

// clang-format off
#define COUNTS(X) \
    X(EVENTS, "events") /* that the program asked for or made, to hold against its releases */ \
    X(UNCHANGED_ARGUMENTS, "unchanged-arguments") \
    X(PROFILED_LAUNCHES, "profiled-launches") \
    X(LAUNCHES_WITH_EVENTS, "launches-with-events") \
    X(OWN_REPLAYS, "replayed-launches") /* from the program's own recordings */ \
    X(WAITS, "waits") /* calls that had launches to wait for */ \
    X(HIDDEN_WAITS, "hidden-waits") /* found inside calls that should not block */ \
    X(RECORDINGS, "recordings-made") /* by replay */ \
    X(WAIT_APPLIED, "wait/applied") \
    X(WAIT_LACKS_FUNCTIONS, "wait/declined/the driver lacks a function that it needs") \
    X(WAIT_REFUSED, "wait/declined/the driver refused a marker, a flush or a callback") \
    X(WAIT_IS_POLLED, "wait/declined/the program polls in a loop of its own") \
    X(WAIT_IS_HIDDEN, "wait/declined/the driver waits inside a call that should not block") \
    X(ARGS_APPLIED, "args/applied") \
    X(ARGS_CHANGED, "args/declined/the argument had changed") \
    X(FLUSH_APPLIED, "flush/applied") \
    X(FLUSH_NEEDED, "flush/declined/other work may depend on the flush") \
    X(THROTTLE_APPLIED, "throttle/applied") \
    X(THROTTLE_UNAVAILABLE, "throttle/declined/the queue could not be made with the hint") \
    X(REPLAY_APPLIED, "replay/applied") \
    X(REPLAY_UNMATCHED, "replay/declined/the launches did not repeat exactly") \
    X(REPLAY_HAS_EVENTS, "replay/declined/the launches have events or wait lists") \
    X(REPLAY_QUEUE, "replay/declined/the queue is out of order or profiled") \
    X(REPLAY_ARGUMENTS, "replay/declined/a kernel uses shared virtual memory or unknown arguments") \
    X(REPLAY_NO_EXTENSION, "replay/declined/the driver cannot record launches") \
    X(REPLAY_FAILED_TEST, "replay/declined/the driver's recordings failed a test on changing data") \
    X(REPLAY_REFUSED, "replay/declined/the driver refused the recording") \
    X(REPLAY_TOO_SHORT, "replay/declined/other calls cut the launches into runs too short to record")

enum count {
#define X(id, name) COUNT_##id,
    COUNTS(X)
#undef X
    COUNT_KINDS
};
// clang-format on

// Adds to the calling thread's count. It does nothing unless the process is being recorded.
void count_add(enum count count, uint32_t amount);
