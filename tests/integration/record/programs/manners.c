// What a program can notice of a library under it: manners NULL_DRIVER SCENE. It exits with 0 if it
// has noticed nothing. The driver leaves errno alone, and has no cancellation point and no thread.
#include "../../../../native/opencl.h"

#include <sys/wait.h>

union opencl cl;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;

// Enough frames to make the capture's file grow, and for many samples.
static void run_frames(void) {
    char output[8];
    for (int frame = 0; frame < 3000; frame++) {
        cl.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
        cl.clEnqueueReadBuffer(queue, buffer, true, 0, sizeof output, output, 0, NULL, NULL);
    }
}

static void set_up(void) {
    cl_device_id device;
    cl.clGetDeviceIDs(NULL, 0, 1, &device, NULL);
    queue = cl.clCreateCommandQueue(NULL, device, 0, NULL);
    kernel = cl.clCreateKernel(NULL, "nothing", NULL);
    buffer = cl.clCreateBuffer(NULL, 0, 8, NULL, NULL);
}

static void *work_while_cancelled(void *finished) {
    pthread_cancel(pthread_self());
    set_up();
    run_frames();
    *(bool *)finished = true;
    pthread_testcancel();
    return NULL;
}

static bool is_cancelled_only_where_it_asks(void) {
    pthread_t thread;
    bool finished = false;
    void *ending = NULL;
    pthread_create(&thread, NULL, work_while_cancelled, &finished);
    pthread_join(thread, &ending);
    run_frames();
    return finished && ending == PTHREAD_CANCELED;
}

static bool keeps_errno(void) {
    errno = EDOM;
    set_up();
    run_frames();
    return errno == EDOM;
}

// A thread of anyone else's that did not block the signal would be killed by it.
static bool gets_its_own_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    set_up();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    run_frames();
    return sigtimedwait(&set, NULL, &(struct timespec){0}) == SIGUSR1;
}

static void leave(int number) {
    exit(number != SIGALRM);
}

// Many programs call exit in a signal handler, though it may come at any point of any call.
static bool exits_wherever_a_signal_lands(void) {
    enum { CHILDREN = 100 };
    for (int child = 0; child < CHILDREN; child++) {
        if (!fork()) {
            set_up();
            signal(SIGALRM, leave);
            ualarm(2000 + 17 * child, 0);
            for (;;)
                run_frames();
        }
        int status;
        if (wait(&status) < 0 || status)
            return false;
    }
    return true;
}

int main(int count, char **words) {
    void *library = count == 3 ? dlopen(words[1], RTLD_NOW) : NULL;
    if (!library)
        return 2;
#define X(phase, result, name, ...) cl.address[FUNCTION_##name] = dlsym(library, #name);
    OPENCL_FUNCTIONS(X)
    if (!strcmp(words[2], "cancellation"))
        return !is_cancelled_only_where_it_asks();
    if (!strcmp(words[2], "errno"))
        return !keeps_errno();
    if (!strcmp(words[2], "signal"))
        return !gets_its_own_signal();
    if (!strcmp(words[2], "exit"))
        return !exits_wherever_a_signal_lands();
    set_up();
    run_frames();
    pthread_exit(NULL);
}
