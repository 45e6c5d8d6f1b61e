#include "wait.h"

#include "clock.h"

enum { FUTEX_WAIT_PRIVATE = 128, FUTEX_WAKE_PRIVATE = 129 };

bool wait_is_over(ptr event) {
    cl_int status = CL_COMPLETE;
    cl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status <= CL_COMPLETE;
}

// Callbacks may come after their waiter has left, so they touch only this static counter.
static atomic_int completions;

static void wake_waiters(ptr event, cl_int status, void *unused) {
    (void)event, (void)status, (void)unused;
    completions++;
    syscall(SYS_futex, &completions, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

cl_int wait_callback(ptr event) {
    // Some drivers do not call back when a command fails, so look now and then regardless.
    static const struct timespec patience = {0, 100 * MILLISECOND};
    cl_int status = cl.clSetEventCallback(event, CL_COMPLETE, (ptr)wake_waiters, NULL);
    for (int seen = completions; status == CL_SUCCESS && !wait_is_over(event); seen = completions)
        syscall(SYS_futex, &completions, FUTEX_WAIT_PRIVATE, seen, &patience, NULL, 0);
    return status;
}

// Naps grow with the time waited, so that short waits stay short and long ones cheap.
void wait_poll(ptr event) {
    int64_t start = clock_wall();
    while (!wait_is_over(event)) {
        int64_t nap = (clock_wall() - start) >> 2;
        clock_sleep(MIN(MAX(nap, 50 * MICROSECOND), MILLISECOND));
    }
}

void wait_predict(ptr event, struct wait_history *history) {
    int64_t start = clock_wall();
    int64_t shortest = history->count ? INT64_MAX : 0;
    for (unsigned i = 0; i < MIN(history->count, COUNT(history->durations)); i++)
        shortest = MIN(shortest, history->durations[i]);

    int64_t nap = shortest - (shortest >> 5) - 300 * MICROSECOND;
    if (nap > 0) {
        clock_sleep(nap);
        if (wait_is_over(event)) {
            history->count = 0; // overslept: frames have become faster, so learn them anew
            return;
        }
    }
    wait_poll(event);
    history->durations[history->count++ % COUNT(history->durations)] = clock_wall() - start;
}
