#include "wait.h"

#include "clock.h"

enum { LEAST_CAUTION = 8, MOST_CAUTION = 1024 };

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
    // Some drivers do not call back when a command fails, so look now and then regardless.
    static const struct timespec patience = {0, 100 * MILLISECOND};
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
        clock_sleep(MIN(MAX(nap, 50 * MICROSECOND), MILLISECOND));
    }
}

static void remember(struct wait_history *history, int64_t duration) {
    history->durations[history->count++ % COUNT(history->durations)] = duration;
}

// A little less than the shortest recent wait.
static int64_t safe_nap(const struct wait_history *history) {
    int64_t shortest = history->count ? INT64_MAX : 0;
    for (unsigned i = 0; i < MIN(history->count, COUNT(history->durations)); i++)
        shortest = MIN(shortest, history->durations[i]);
    return shortest - (shortest >> 5) - 300 * MICROSECOND;
}

void wait_predict(const union opencl *cl, cl_event event, struct wait_history *history) {
    int64_t start = clock_wall(), nap = safe_nap(history);
    if (history->polls_left) {
        history->polls_left--;
    } else if (nap > 0) {
        // A look shortly before the end tells a near miss from a much shorter wait.
        int64_t last_eighth = nap >> 3;
        clock_sleep(nap - last_eighth);
        if (wait_is_over(cl, event)) {
            // Short waits may come again, so poll for twice as long after each such mistake.
            unsigned caution = MIN(MAX(2 * history->caution, LEAST_CAUTION), MOST_CAUTION);
            *history = (struct wait_history){.polls_left = caution, .caution = caution};
            return;
        }
        clock_sleep(last_eighth);
        if (wait_is_over(cl, event)) {
            remember(history, nap - last_eighth);
            return;
        }
    }
    wait_poll(cl, event);
    remember(history, clock_wall() - start);
}
