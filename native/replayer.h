// Recording launches once and replaying them, for the agent and for the preloaded library alike.
// It uses cl_qcom_recordable_queues where the device has it, and otherwise cl_khr_command_buffer.
#pragma once

#include "opencl.h"

// Makes and replays the recordings of one queue.
struct replayer {
    union opencl cl; // the library's functions, and the extension's for this queue's platform
    cl_context context;
    cl_command_queue queue;
    cl_command_queue recordable; // with Qualcomm's extension, launches are recorded on this queue
    cl_uint most_launches;       // in one recording; 0 if the driver names no limit
    void (*announce)(const char *function);
};

// Whether the device claims to have either extension.
bool replayer_is_offered(const union opencl *cl, cl_device_id device);

// `announce` is told of each call before it is made, so that a failure can be named. It may be
// NULL. Fails with CL_INVALID_OPERATION if the extension or one of its functions is missing.
cl_int replayer_open(struct replayer *replayer, const union opencl *cl, cl_command_queue queue,
                     void (*announce)(const char *function));
void replayer_close(struct replayer *replayer);

// Some drivers replay a kernel with its latest arguments, so each launch needs a kernel object
// whose arguments stay as they are for as long as the recording lives. `*refused` is the place of
// the launch that the driver would not take, or else `count`.
cl_int replayer_try_recording(const struct replayer *replayer, const struct range *launches,
                              size_t count, void **recording, size_t *refused);

static inline cl_int replayer_record(const struct replayer *replayer, const struct range *launches,
                                     size_t count, void **recording) {
    return replayer_try_recording(replayer, launches, count, recording, &(size_t){0});
}

// A new value for one argument of a recorded launch, as Qualcomm's extension takes it.
struct update {
    cl_uint launch, argument;
    size_t size;
    const void *value;
};

// Only Qualcomm's extension takes updates. `event` may be NULL.
cl_int replayer_replay(const struct replayer *replayer, void *recording, size_t update_count,
                       const struct update *updates, cl_event *event);

static inline cl_int replayer_enqueue(const struct replayer *replayer, void *recording) {
    return replayer_replay(replayer, recording, 0, NULL, NULL);
}

// The function that frees a recording. It still serves when the replayer has been closed.
typedef cl_int replayer_releaser(void *recording);
replayer_releaser *replayer_releaser_of(const struct replayer *replayer);
