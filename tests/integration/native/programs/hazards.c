// Valid programs that a careless cure would hang or mislead: see scene.h.
#include "scene.h"

static sem_t called, launched;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Its callback comes on the driver's thread, once `gate` has been set.
static void call_back_after(cl_event gate, void(CL_CALLBACK *function)(cl_event, cl_int, void *)) {
    cl_event event;
    CHECK(clEnqueueCopyBuffer(queue, input, output, 0, 0, 4, 1, &gate, &event));
    CHECK(clSetEventCallback(event, CL_COMPLETE, function, &called) ?: clFlush(queue));
    CHECK(clReleaseEvent(event));
}

static void CL_CALLBACK nap(void *unused) {
    (void)unused;
    usleep(2000);
}

static void CL_CALLBACK enqueue_marker(cl_event event, cl_int status, void *semaphore) {
    CHECK(clFlush(queue) ?: clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
    wake(event, status, semaphore);
}

// The callback comes while more launches are held, or being sent, than a short queue has room for.
static void callback_enqueues(void) {
    EACH_FRAME {
        cl_event event;
        CHECK(clEnqueueNativeKernel(queue, nap, NULL, 0, 0, NULL, NULL, 0, NULL, &event));
        CHECK(clSetEventCallback(event, CL_COMPLETE, enqueue_marker, &called));
        launch(0, frame < frames / 2 ? launches : launches - 1);
        if (frame % 2)
            await(&called);
        download();
        if (frame % 2 == 0)
            await(&called);
        CHECK(clReleaseEvent(event));
    }
}

static void CL_CALLBACK launch_some(cl_event event, cl_int status, void *semaphore) {
    launch(0, 2);
    CHECK(clFlush(queue));
    wake(event, status, semaphore);
}

static void callback_launches_first(void) {
    cl_event gate = clCreateUserEvent(context, NULL);
    call_back_after(gate, launch_some);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    await(&called);
    steady();
}

static void CL_CALLBACK take_lock(cl_event event, cl_int status, void *semaphore) {
    sem_post(&launched);
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    wake(event, status, semaphore);
}

// The driver's thread is stuck in a callback for as long as the program makes its first launches.
static void launches_under_lock(void) {
    cl_event gate = clCreateUserEvent(context, NULL);
    pthread_mutex_lock(&lock);
    call_back_after(gate, take_lock);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    await(&launched);
    launch(0, launches);
    pthread_mutex_unlock(&lock);
    await(&called);
    steady();
}

static void *open_gate(void *gate) {
    usleep(2000);
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

// The launches fill the queue behind a user event. Another thread enqueues before it sets that.
static void gate_opens_late(void) {
    steady();
    EACH_FRAME {
        pthread_t opener;
        cl_event gate = clCreateUserEvent(context, NULL);
        CHECK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
        CHECK(pthread_create(&opener, NULL, open_gate, gate));
        launch(0, launches - 1), download();
        pthread_join(opener, NULL);
        CHECK(clReleaseEvent(gate));
    }
}

// Its clone is given the same arguments again, which it cannot be assumed to have inherited.
static void sets_a_clone(void) {
    start(given(clCloneKernel(given(kernel, input, 1), NULL), input, 1), NULL, NULL);
    download();
}

// A kernel that leaves the same behind in every frame, because its input never changes.
static void fixed_input(void) {
    const char *text = "kernel void put(global uint *to, uint n) { to[n] = n + 5; }";
    cl_program own = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    CHECK(clBuildProgram(own, 1, &device, "", NULL, NULL));
    cl_kernel put = clCreateKernel(own, "put", NULL);
    SET(put, 0, output);
    EACH_FRAME {
        EACH_LAUNCH {
            SET(put, 1, n);
            start(put, NULL, NULL);
        }
        download();
    }
}

// No two runs leave the same behind, as with racing atomics. PoCL's kernels run in this process, so
// this one can count its runs in memory that OpenCL does not know of.
static void never_the_same(void) {
    static cl_uint runs;
    const char *text = "kernel void tally(global uint *to, ulong at) {"
                       "    to[get_global_id(0)] = ++*(global uint *)at;"
                       "}";
    cl_program own = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    CHECK(clBuildProgram(own, 1, &device, "", NULL, NULL));
    cl_kernel tally = clCreateKernel(own, "tally", NULL);
    SET(tally, 0, output);
    SET(tally, 1, (cl_ulong){(uintptr_t)&runs});
    EACH_FRAME start(tally, NULL, NULL), launch(0, launches), download();
}

int main(int count, char **words) {
    static const struct scene scenes[] = {
        SCENE(callback_enqueues),   SCENE(callback_launches_first),
        SCENE(launches_under_lock), SCENE(gate_opens_late),
        SCENE(sets_a_clone),        SCENE(fixed_input),
        SCENE(never_the_same),      {0}};
    sem_init(&called, 0, 0), sem_init(&launched, 0, 0);
    return play(scenes, count, words);
}
