#include "kernels.h"

#include "call.h"

enum { MAX_RECORDINGS = 1024 };

struct launch {
    struct launch_record record;
    uint64_t signature;
};

// A command buffer or a Qualcomm recording.
struct recording {
    ptr handle;
    ptr queue; // Qualcomm's, while it records
    uint32_t count;
    struct launch *launches;
};

static struct recording recordings[MAX_RECORDINGS];
static pthread_mutex_t recordings_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int recording_queues;

// Drivers reuse the address of a released kernel, so creating one voids what threads have cached.
static atomic_uint generations[KERNEL_SLOTS];
static atomic_uint handovers;

static size_t slot_of(ptr kernel) {
    return (size_t)(hash_mix(0, (uintptr_t)kernel) >> 40) % KERNEL_SLOTS;
}

static ptr created(ptr kernel) {
    generations[slot_of(kernel)]++;
    return kernel;
}

static struct tally *tally_named(struct thread *thread, const char *name) {
    uint64_t key = 1;
    for (const char *letter = name; *letter; letter++)
        key = hash_mix(key, (uint8_t)*letter);
    // Slot 0 takes the kernels that find no room.
    for (size_t step = 0; step < 64; step++) {
        struct tally **tally =
            &thread->by_name[1 + ((size_t)(key >> 40) + step) % (KERNEL_SLOTS - 1)];
        if (!*tally)
            return *tally = thread_new_tally(thread, true, key, name);
        if ((*tally)->key == key)
            return *tally;
    }
    if (!thread->by_name[0])
        thread->by_name[0] = thread_new_tally(thread, true, 0, "(other kernels)");
    return thread->by_name[0];
}

__attribute__((noinline)) static struct tally *ask_driver(struct thread *thread, ptr kernel) {
    char name[1024] = "(unnamed)";
    if (cl.clGetKernelInfo)
        cl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name - 1, name, NULL);
    struct tally *tally = tally_named(thread, name);
    thread_book(thread, PHASE_PROBE, thread_lap(thread));
    return tally;
}

static inline struct tally *tally_of(struct thread *thread, ptr kernel) {
    size_t slot = slot_of(kernel);
    unsigned generation = atomic_load_explicit(&generations[slot], memory_order_relaxed);
    __auto_type cached = &thread->by_handle[slot];
    if (cached->kernel != kernel || cached->generation != generation) {
        cached->kernel = kernel;
        cached->generation = generation;
        cached->tally = ask_driver(thread, kernel);
    }
    return cached->tally;
}

// The local size is in the signature because tuning varies it. The global size is not, because
// inputs of changing size do.
static inline struct launch describe(const struct tally *tally, cl_uint dimensions,
                                     const size_t *global, const size_t *local) {
    struct launch launch = {{tally->key, 1}, tally->key};
    for (cl_uint i = 0; i < dimensions; i++) {
        launch.record.work_items *= global ? global[i] : 1;
        launch.signature = launch.signature * 1021 + (local ? local[i] : 0);
    }
    return launch;
}

static inline void add_to_batch(struct thread *thread, struct launch launch) {
    if (thread->batch_size < MAX_LAUNCHES)
        thread->batch[thread->batch_size] = launch.record;
    thread->batch_size++;
    thread->batch_signature = hash_mix(thread->batch_signature, launch.signature);
    thread->span->kernels++;
}

void kernels_hand_over(void) {
    handovers++;
}

ALWAYS_INLINE void before_launch(struct thread *thread, ptr queue) {
    unsigned seen = atomic_load_explicit(&handovers, memory_order_relaxed);
    if (seen != thread->handovers_seen && thread->batch_size)
        thread_close_span(thread, 0);
    if (!thread->launches && thread->recording && queue) {
        process_note_device(queue, true);
        thread_book(thread, PHASE_PROBE, thread_lap(thread));
    }
    thread->handovers_seen = seen;
    thread->launches = thread->unwaited = true;
    thread->polling = false;
    thread->drained_queue = NULL;
}

// Holding the lock. Handles are reused too, so a new recording takes its namesake's place.
static struct recording *find_recording(ptr handle_or_queue) {
    for (struct recording *each = recordings; each < recordings + MAX_RECORDINGS; each++)
        if (each->handle == handle_or_queue || each->queue == handle_or_queue)
            return each;
    return NULL;
}

static void begin_recording(ptr handle, ptr queue) {
    static unsigned oldest;
    if (!handle)
        return;
    pthread_mutex_lock(&recordings_lock);
    struct recording *recording = find_recording(handle);
    recording = recording ? recording : &recordings[oldest++ % MAX_RECORDINGS];
    recording_queues += (queue != NULL) - (recording->queue != NULL);
    free(recording->launches);
    *recording = (struct recording){handle, queue, 0, NULL};
    pthread_mutex_unlock(&recordings_lock);
}

static bool add_to_recording(ptr handle_or_queue, struct launch launch) {
    pthread_mutex_lock(&recordings_lock);
    struct recording *recording = find_recording(handle_or_queue);
    struct launch *grown = NULL;
    if (recording)
        grown = realloc(recording->launches, (recording->count + 1) * sizeof launch);
    if (grown) {
        recording->launches = grown;
        grown[recording->count++] = launch;
    }
    pthread_mutex_unlock(&recordings_lock);
    return recording;
}

static cl_int replayed(cl_int status, ptr queue, ptr handle) {
    struct thread *thread = status == CL_SUCCESS ? thread_current() : NULL;
    if (!thread || thread->in_call)
        return status;
    thread->in_call = true;
    before_launch(thread, queue);
    pthread_mutex_lock(&recordings_lock);
    const struct recording *recording = find_recording(handle);
    for (uint32_t i = 0; recording && i < recording->count; i++)
        add_to_batch(thread, recording->launches[i]);
    pthread_mutex_unlock(&recordings_lock);
    thread->in_call = false;
    return status;
}

ALWAYS_INLINE void end_launch(struct thread *thread, enum function function, cl_int status,
                              ptr queue, ptr kernel, cl_uint dimensions, ptr global, ptr local) {
    if (!thread)
        return;
    struct cost cost = thread_lap(thread);
    if (status == CL_SUCCESS)
        before_launch(thread, queue);
    call_book(thread, PHASE_ENQUEUE, cost);
    if (status == CL_SUCCESS) {
        struct tally *tally =
            thread->recording ? tally_of(thread, kernel) : &thread->unrecorded_tally;
        struct launch launch = describe(tally, dimensions, global, local);
        call_tally(thread, tally);
        if (!recording_queues || !add_to_recording(queue, launch))
            add_to_batch(thread, launch);
    }
    call_leave(thread, function);
}

cl_int clEnqueueNDRangeKernel(ptr queue, ptr kernel, cl_uint dimensions, ptr offset, ptr global,
                              ptr local, cl_uint waits, ptr wait_list, ptr event) {
    __auto_type real = REAL(clEnqueueNDRangeKernel);
    struct thread *thread = call_begin();
    cl_int status = real(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
    end_launch(thread, FUNCTION_clEnqueueNDRangeKernel, status, queue, kernel, dimensions, global,
               local);
    return status;
}

cl_int clEnqueueTask(ptr queue, ptr kernel, cl_uint waits, ptr wait_list, ptr event) {
    __auto_type real = REAL(clEnqueueTask);
    struct thread *thread = call_begin();
    cl_int status = real(queue, kernel, waits, wait_list, event);
    end_launch(thread, FUNCTION_clEnqueueTask, status, queue, kernel, 0, NULL, NULL);
    return status;
}

ptr clCreateKernel(ptr program, ptr name, ptr status) {
    return created(TIMED(clCreateKernel, program, name, status));
}

ptr clCloneKernel(ptr kernel, ptr status) {
    return created(TIMED(clCloneKernel, kernel, status));
}

cl_int clCreateKernelsInProgram(ptr program, cl_uint room, ptr kernels, ptr count) {
    cl_int status = TIMED(clCreateKernelsInProgram, program, room, kernels, count);
    for (size_t slot = 0; slot < KERNEL_SLOTS; slot++)
        generations[slot]++;
    return status;
}

ptr clCreateCommandBufferKHR(cl_uint count, ptr queues, ptr properties, ptr status) {
    ptr buffer = TIMED(clCreateCommandBufferKHR, count, queues, properties, status);
    begin_recording(buffer, NULL);
    return buffer;
}

cl_int clCommandNDRangeKernelKHR(ptr buffer, ptr queue, ptr properties, ptr kernel,
                                 cl_uint dimensions, ptr offset, ptr global, ptr local,
                                 cl_uint waits, ptr wait_list, ptr sync_point, ptr handle) {
    __auto_type real = REAL(clCommandNDRangeKernelKHR);
    struct thread *thread = call_begin();
    cl_int status = real(buffer, queue, properties, kernel, dimensions, offset, global, local,
                         waits, wait_list, sync_point, handle);
    if (thread && status == CL_SUCCESS) {
        call_book(thread, PHASE_ENQUEUE, thread_lap(thread));
        struct tally *tally = tally_of(thread, kernel);
        call_tally(thread, tally);
        add_to_recording(buffer, describe(tally, dimensions, global, local));
    }
    call_end(thread, FUNCTION_clCommandNDRangeKernelKHR);
    return status;
}

cl_int clEnqueueCommandBufferKHR(cl_uint count, ptr queues, ptr buffer, cl_uint waits,
                                 ptr wait_list, ptr event) {
    return replayed(
        TIMED(clEnqueueCommandBufferKHR, count, queues, buffer, waits, wait_list, event), NULL,
        buffer);
}

ptr clNewRecordingQCOM(ptr queue, ptr status) {
    ptr recording = TIMED(clNewRecordingQCOM, queue, status);
    begin_recording(recording, queue);
    return recording;
}

cl_int clEndRecordingQCOM(ptr handle) {
    pthread_mutex_lock(&recordings_lock);
    struct recording *recording = find_recording(handle);
    if (recording && recording->queue) {
        recording->queue = NULL;
        recording_queues--;
    }
    pthread_mutex_unlock(&recordings_lock);
    return TIMED(clEndRecordingQCOM, handle);
}

// The numbered pairs are counts and lists of changes to the recorded kernels.
cl_int clEnqueueRecordingQCOM(ptr queue, ptr recording, size_t n1, ptr p1, size_t n2, ptr p2,
                              size_t n3, ptr p3, size_t n4, ptr p4, cl_uint waits, ptr wait_list,
                              ptr event) {
    return replayed(TIMED(clEnqueueRecordingQCOM, queue, recording, n1, p1, n2, p2, n3, p3, n4, p4,
                          waits, wait_list, event),
                    queue, recording);
}

cl_int clEnqueueRecordingSVMQCOM(ptr queue, ptr recording, size_t n1, ptr p1, size_t n2, ptr p2,
                                 size_t n3, ptr p3, size_t n4, ptr p4, size_t n5, ptr p5, size_t n6,
                                 ptr p6, cl_uint waits, ptr wait_list, ptr event) {
    return replayed(TIMED(clEnqueueRecordingSVMQCOM, queue, recording, n1, p1, n2, p2, n3, p3, n4,
                          p4, n5, p5, n6, p6, waits, wait_list, event),
                    queue, recording);
}
