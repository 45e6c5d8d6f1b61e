// The driver's own threads: they submit, copy uploads, deliver callbacks, or only spin.
#include "known.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/ioctl.h>

static void start(const char *name, void *(*routine)(void *)) {
    pthread_t thread;
    if (!pthread_create(&thread, NULL, routine, NULL)) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
}

static sem_t work_due, submitted;
static atomic_long batches_due, kernels_due;
static int nowhere;

static bool works_for_kernels(void) {
    return knobs.kernel_thread_us || knobs.user_us || knobs.system_us || knobs.ioctls ||
           knobs.gated;
}

__attribute__((noinline)) static void known_user_work(void) {
    for (volatile int i = 0; i < 10000; i++)
        continue;
}

void send_ioctls(int number, long count) {
    while (count--) {
        ioctl(nowhere, _IOWR(0x09, number, char[64]), (char[64]){0});
        ledger_add('i', 0);
    }
}

static void submit_kernel(void) {
    burn(knobs.kernel_thread_us);
    if (knobs.user_us)
        SPEND('u', (repeat(knobs.user_us, known_user_work), 0));
    if (knobs.system_us)
        SPEND('s', (burn_in_linux(knobs.system_us), 0));
    send_ioctls(KGSL_GPU_COMMAND, knobs.ioctls);
    if (knobs.gated)
        sem_post(&submitted);
}

void threads_await_submission(void *unused) {
    (void)unused;
    while (sem_wait(&submitted))
        continue;
}

static void *submit(void *unused) {
    for (int64_t since = 0, now;; since = now) {
        sem_wait(&work_due);
        burn(atomic_exchange(&batches_due, 0) * knobs.thread_us);
        if (kernels_due) {
            kernels_due--;
            submit_kernel();
        }
        now = cpu_now();
        ledger_add('T', now - since);
    }
    return unused;
}

void threads_submit(long batches, long kernels) {
    if ((batches && knobs.thread_us) || (kernels && works_for_kernels())) {
        batches_due += batches;
        kernels_due += kernels;
        sem_post(&work_due);
    }
}

static sem_t uploads_due;

static void *stage(void *unused) {
    for (;;)
        if (!sem_wait(&uploads_due))
            charge('G', knobs.staging_us);
    return unused;
}

void threads_stage_upload(void) {
    if (knobs.staging_us)
        sem_post(&uploads_due);
}

static void ask_for_events(void) {
    ioctl(nowhere, _IOWR('K', 0x0C, char[24]), (char[24]){0});
}

static void *idle(void *unused) {
    for (;;)
        SPEND('I', (repeat(1000, knobs.idle_ioctls ? ask_for_events : count_a_little), 0));
    return unused;
}

void threads_note_queue(void) {
    static atomic_long queues;
    if (++queues == knobs.idle_spin)
        start("known-idle", idle);
}

struct callback {
    cl_event event;
    void (*notify)(cl_event, cl_int, void *);
    void *data;
};
static int callbacks[2]; // a pipe, which keeps them in order

static void *deliver(void *unused) {
    for (int64_t since = 0, now;; since = now) {
        struct callback due;
        if (read(callbacks[0], &due, sizeof due) == sizeof due) {
            cl_int status =
                knobs.callback_waits ? wait_for(due.event) : pocl.clWaitForEvents(1, &due.event);
            if (knobs.callback_late_us)
                usleep((useconds_t)knobs.callback_late_us);
            due.notify(due.event, status, due.data);
            pocl.clReleaseEvent(due.event);
        }
        now = cpu_now();
        ledger_add('E', now - since);
    }
    return unused;
}

static bool delivers_callbacks(void) {
    return knobs.callback_waits || knobs.callback_late_us;
}

static cl_int pass_on(struct callback callback) {
    cl_int status = pocl.clRetainEvent(callback.event);
    if (!status && write(callbacks[1], &callback, sizeof callback) < 0)
        return CL_OUT_OF_HOST_MEMORY;
    return status;
}

static sem_t lingering_due;
static _Atomic(int64_t) lingering_ends;

static void *linger(void *unused) {
    for (;; sem_wait(&lingering_due))
        while (wall_now() < lingering_ends)
            charge('J', 100);
    return unused;
}

static void linger_from_now(void) {
    if (!atomic_exchange(&lingering_ends, wall_now() + knobs.callback_linger_ms * 1000000))
        start("known-linger", linger);
    sem_post(&lingering_due);
}

static cl_int set_callback(cl_event event, cl_int when, void (*notify)(cl_event, cl_int, void *),
                           void *data) {
    static atomic_long calls;
    if (fault_is_due("lost-callback", &calls))
        return CL_SUCCESS;
    if (knobs.callback_linger_ms)
        linger_from_now();
    return SPEND('C', delivers_callbacks() && when == CL_COMPLETE
                          ? pass_on((struct callback){event, notify, data})
                          : pocl.clSetEventCallback(event, when, notify, data));
}

void threads_start(void) {
    if (knobs.ioctls || knobs.allocate_ioctls || knobs.sync_ioctls || knobs.idle_ioctls)
        nowhere = open("/dev/null", O_RDONLY | O_CLOEXEC);
    sem_init(&work_due, 0, 0);
    sem_init(&submitted, 0, 0);
    sem_init(&uploads_due, 0, 0);
    sem_init(&lingering_due, 0, 0);
    if (knobs.thread_us || works_for_kernels())
        start("known-cost", submit);
    if (knobs.staging_us)
        start("known-staging", stage);
    if (delivers_callbacks() && !pipe2(callbacks, O_CLOEXEC))
        start("known-events", deliver);
}

void take_threads(cl_icd_dispatch *table) {
    table->clSetEventCallback = set_callback;
}
