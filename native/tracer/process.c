#include "process.h"

#include "../sample.h"
#include "thread.h"
#include "turns.h"

enum recording { UNDECIDED, ON, OFF };

static struct process {
    pthread_mutex_t lock;
    _Atomic(enum recording) recording;
    atomic_int device_rank;
    int64_t start, next_sample;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

static char folder[4000];

static void finish(void *unused) {
    (void)unused;
    if (process.recording != ON)
        return;
    thread_settle();
    // exit() in a signal handler may find this very thread holding the lock.
    for (int attempt = 0; attempt < 100; attempt++, clock_sleep(MILLISECOND)) {
        if (pthread_mutex_trylock(&process.lock) == 0) {
            sample_take(0);
            capture_note("end", "");
            pthread_mutex_unlock(&process.lock);
            return;
        }
    }
}

// A child starts afresh, with a capture of its own if it ever calls OpenCL.
static void after_fork(void) {
    process = (struct process){.lock = PTHREAD_MUTEX_INITIALIZER};
    capture_abandon();
    thread_abandon();
    turns_restart();
}

// A library's constructor may call OpenCL before ours has run.
__attribute__((constructor)) static void configure(void) {
    static bool configured;
    if (configured)
        return;
    configured = true;
    const char *setting = getenv("CLPROBE_CAPTURE");
    snprintf(folder, sizeof folder, "%s", setting ? setting : "");
    turns_configure(getenv("CLPROBE_WAIT"));
    __register_atfork(NULL, NULL, after_fork, NULL);
    __cxa_atexit(finish, NULL, NULL); // Android does not run a preloaded library's destructors
}

static bool start_recording(void) {
    char path[sizeof folder + 64];
    process.start = clock_wall();
    // The time is in the name because exec keeps the process id.
    snprintf(path, sizeof path, "%s/%d-%lld.clcap", folder, getpid(), (long long)process.start);
    if (!*folder || !capture_open(path))
        return false;
    char command[256] = "";
    system_read("/proc/self/cmdline", command, sizeof command);
    capture_note("command", command);
    if (system_read("/sys/devices/system/cpu/present", command, sizeof command))
        capture_note("cpus", command);
    turns_describe();
    sample_take(0);
    return true;
}

bool process_is_recording(void) {
    if (process.recording == UNDECIDED) {
        pthread_mutex_lock(&process.lock);
        configure();
        if (process.recording == UNDECIDED)
            process.recording = start_recording() ? ON : OFF;
        pthread_mutex_unlock(&process.lock);
    }
    return process.recording == ON;
}

void process_note_device(ptr queue, bool runs_kernels) {
    int rank = 1 + runs_kernels, known = process.device_rank;
    if (known >= rank || !atomic_compare_exchange_strong(&process.device_rank, &known, rank))
        return;
    ptr device = NULL;
    if (cl.clGetCommandQueueInfo && cl.clGetDeviceInfo && cl.clGetPlatformInfo &&
        !cl.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL))
        opencl_describe(device, "traced");
}

// Samples come every frame at first, to tell start-up from the steady state. Then they thin out,
// and unforced they never take more than 1% of the time.
void process_sample(int64_t now, bool forced) {
    if (pthread_mutex_trylock(&process.lock))
        return;
    if (forced || now >= process.next_sample) {
        int64_t before = clock_cpu();
        sample_take(0);
        int64_t period = MIN((now - process.start) >> 10, 250 * MILLISECOND);
        process.next_sample = now + MAX(period, 100 * (clock_cpu() - before));
    }
    pthread_mutex_unlock(&process.lock);
}
