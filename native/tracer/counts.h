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
    X(RECORDINGS, "recordings-made") /* by replay */ \
    X(WAIT_APPLIED, "wait/applied") \
    X(WAIT_LACKS_FUNCTIONS, "wait/declined/the driver lacks a function that it needs") \
    X(WAIT_REFUSED, "wait/declined/the driver refused a marker, a flush or a callback") \
    X(WAIT_IS_POLLED, "wait/declined/the program polls in a loop of its own") \
    X(ARGS_APPLIED, "args/applied") \
    X(ARGS_UNSEEN, "args/declined/" UNSEEN) \
    X(FLUSH_APPLIED, "flush/applied") \
    X(FLUSH_NEEDED, "flush/declined/other work may depend on the flush") \
    X(FLUSH_UNSEEN, "flush/declined/" UNSEEN) \
    X(THROTTLE_APPLIED, "throttle/applied") \
    X(THROTTLE_UNAVAILABLE, "throttle/declined/the queue could not be made with the hint") \
    X(REPLAY_APPLIED, "replay/applied") \
    OBSTACLES(X, REPLAY_, "replay/declined/") \
    X(REPLAY_HAS_EVENTS, "replay/declined/the launches have events") \
    X(REPLAY_NO_EXTENSION, "replay/declined/the driver cannot record launches") \
    X(REPLAY_FAILED_TEST, "replay/declined/the driver's recordings failed a test on changing data") \
    X(REPLAY_REFUSED, "replay/declined/the driver refused the recording") \
    X(REPLAY_USER_EVENT, "replay/declined/the device may be waiting for a user event") \
    X(REPLAY_UNSEEN, "replay/declined/" UNSEEN) \
    /* Where no strategy has replay: an estimate of what it would do, in the same order as above. */ \
    X(SURVEY_APPLIED, "replayable-launches") \
    OBSTACLES(X, SURVEY_, "unreplayable/") \
    /* The recordings that a checked start has compared with live launches: see cures/replay/check.h. */ \
    X(CHECK_SAME, "check/same") \
    X(CHECK_DIFFERENT, "check/different") \
    X(CHECK_UNSTEADY, "check/unknown/two live runs gave different results") \
    X(CHECK_IMPOSSIBLE, "check/unknown/the memory could not be saved and restored")

// What in a program keeps a launch from being replayed.
#define OBSTACLES(X, id, name) \
    X(id##UNMATCHED, name "the launches did not repeat exactly") \
    X(id##CHANGED_VALUE, name "an argument changes from frame to frame") \
    X(id##CHANGED_OBJECT, name "an argument is another buffer or image in each frame") \
    X(id##CHANGED_RANGE, name "the work size or offset changes from frame to frame") \
    X(id##TOO_SHORT, name "too few launches repeat in a row") \
    X(id##WAIT_LIST, name "a launch waits for a user event or for another queue") \
    X(id##PROFILED, name "the queue is profiled") \
    X(id##OUT_OF_ORDER, name "the queue is out of order") \
    X(id##SHARED_MEMORY, name "a kernel uses shared virtual memory") \
    X(id##UNKNOWN_ARGUMENT, name "an argument was not set with clSetKernelArg on this kernel") \
    X(id##SAMPLER, name "an argument is a sampler") \
    X(id##UNTESTED, name "an argument is of a kind that has not passed a test on this driver")

#define UNSEEN "part of the program may call the driver unseen"

enum count {
#define X(id, name) COUNT_##id,
    COUNTS(X)
#undef X
    COUNT_KINDS
};
// clang-format on
