#include "wait.h"

#include "clock.h"

#define SHORTEST_NAP (50 * MICROSECOND)
#define LONGEST_SLEEP (4 * MILLISECOND)

bool wait_is_over(const union opencl *cl, cl_event event) {
    cl_int status = CL_COMPLETE;
    cl->clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status <= CL_COMPLETE;
}

// Callbacks may come after their waiter has left, so they touch only this static counter.
static atomic_int completions;

static void wake_waiters(cl_event event, cl_int status, void *unused) {
    (void)event, (void)status, (void)unused;
    completions++;
    system_wake(&completions);
}

cl_int wait_callback(const union opencl *cl, cl_event event) {
    static const struct timespec patience = {0, LONGEST_SLEEP};
    if (wait_is_over(cl, event))
        return CL_SUCCESS;
    cl_int status = cl->clSetEventCallback(event, CL_COMPLETE, wake_waiters, NULL);
    for (int seen = completions; !status && !wait_is_over(cl, event); seen = completions)
        system_sleep_while(&completions, seen, &patience);
    return status;
}

// Naps grow with the time waited, so that short waits stay short and long ones cheap.
void wait_poll(const union opencl *cl, cl_event event) {
    int64_t start = clock_wall();
    while (!wait_is_over(cl, event)) {
        int64_t nap = (clock_wall() - start) >> 2;
        clock_sleep(MIN(MAX(nap, SHORTEST_NAP), MILLISECOND));
    }
}

static void remember(struct wait_history *history, int64_t duration) {
    history->durations[history->count++ % COUNT(history->durations)] = duration;
}

// A little less than the shortest recent wait.
static int64_t expected(const struct wait_history *history) {
    int64_t shortest = history->count ? INT64_MAX : 0;
    for (unsigned i = 0; i < MIN(history->count, COUNT(history->durations)); i++)
        shortest = MIN(shortest, history->durations[i]);
    return shortest - (shortest >> 5) - 300 * MICROSECOND;
}

void wait_predict(const union opencl *cl, cl_event event, struct wait_history *history) {
    if (wait_is_over(cl, event))
        return;
    int64_t start = clock_wall(), until = expected(history);
    for (int64_t waited = 0; until - waited > SHORTEST_NAP; waited = clock_wall() - start) {
        clock_sleep(MIN(until - waited, LONGEST_SLEEP));
        if (wait_is_over(cl, event)) {
            remember(history, waited); // all that is known: it had not ended before this sleep
            return;
        }
    }
    wait_poll(cl, event);
    remember(history, clock_wall() - start);
}
