// What the parts of the known-cost driver share. knobs.h says what the driver does.
#pragma once

#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../api.h"
#include "../burn.h"

#pragma GCC visibility push(hidden)
#include "knobs.h"

#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event
#define THE_EVENTS waits, wait_list, event
#define RANGE cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local
#define THE_RANGE dimensions, offset, global, local

// icd.c
extern cl_icd_dispatch pocl; // PoCL's own functions
bool is(const char *knob, const char *value);
bool fault_is_due(const char *fault, atomic_long *calls);
// Our zeroed record for one of PoCL's handles, made on first use. Records are never freed.
void *record_for(const void *handle, char kind, size_t size);

// ledger.c
void ledger_open(void);
void ledger_add(char letter, int64_t cpu);
void charge(char letter, long microseconds); // burns and enters it, unless it is 0

#define SPEND(letter, expression)              \
    ({                                         \
        int64_t since = cpu_now();             \
        __auto_type result = (expression);     \
        ledger_add(letter, cpu_now() - since); \
        result;                                \
    })

// queues.c
struct queue {
    cl_command_queue handle;
    bool profiled, throttled, recordable;
    atomic_bool in_batch, outstanding;
    struct recording *open_recording;
    _Atomic(cl_event) gate; // a user event that holds back a lazy queue
    pthread_mutex_t lock;   // guards the ring
    cl_event *ring;         // the latest work, kept only if a wait may need to look at it
    long issued;
};
struct queue *queue_of(cl_command_queue handle);
void queue_note_work(struct queue *queue, cl_event event);
cl_event queue_work(struct queue *queue, long back); // retained or NULL; 1 is the latest
void queue_close_gate(struct queue *queue);
void queue_open_gate(struct queue *queue);

// device.c
long device_time_of(cl_kernel kernel, cl_uint dimensions, const size_t *global);
void device_begin_batch(struct queue *queue);
long device_run_kernel(struct queue *queue, long planted_us, cl_uint waits, const cl_event *list);
void device_submit(struct queue *queue);
void device_transfer(struct queue *queue);
extern _Atomic(struct queue *) device_latest_queue;
extern atomic_long device_kernels; // so far, live or replayed

// waits.c
cl_int wait_for(cl_event event);
cl_int wait_for_queue(struct queue *queue);
void wait_for_room(struct queue *queue);

// threads.c
enum { KGSL_GPUOBJ_ALLOC = 0x45, KGSL_GPUOBJ_SYNC = 0x49, KGSL_GPU_COMMAND = 0x4A };
void send_ioctls(int number, long count);
void threads_start(void);
void threads_submit(long batches, long kernels);
void threads_note_queue(void);
void threads_stage_upload(void);
void threads_await_submission(
    void *unused); // on the device, until "known-cost" has handled a kernel

// recording.c: what the two kinds of recording share
enum { MOST_ARGUMENTS = 16 };
struct tape {
    bool refused;
    long count, *device_us;
    cl_mem buffers[MOST_ARGUMENTS], copies[MOST_ARGUMENTS]; // for the fault `stale-replay`
};
void tape_begin(struct tape *tape);
bool tape_is_full(const struct tape *tape); // it drops further kernels, and says nothing
cl_int tape_add(struct tape *tape, cl_kernel kernel, cl_uint dimensions, const size_t *global);
void tape_play(struct tape *tape, struct queue *queue, cl_uint waits, const cl_event *list);
void tape_end(struct tape *tape);
void *khr_function(cl_platform_id platform, const char *name);

// qcom.c
cl_int qcom_record(struct queue *queue, cl_kernel kernel, RANGE, EVENTS);
void *qcom_function(const char *name);

// objects.c
cl_kernel copy_kernel(cl_kernel original, cl_int *status);
const cl_mem *buffers_given_to(cl_kernel kernel); // by argument; only under `stale-replay`

// Each part puts its functions in the place of PoCL's.
void take_device(cl_icd_dispatch *table);
void take_identity(cl_icd_dispatch *table);
void take_objects(cl_icd_dispatch *table);
void take_queues(cl_icd_dispatch *table);
void take_threads(cl_icd_dispatch *table);
void take_transfers(cl_icd_dispatch *table);
void take_waits(cl_icd_dispatch *table);
#pragma GCC visibility pop
