// native/wait.c on a clock that moves only when it sleeps, for test_waits.py.
#include "../../../native/clock.h"
#include "../../../native/wait.h"

static int64_t now, event_end, naps;
static cl_int final_status;
static bool calls_back;

static void pass_time(int64_t duration) {
    now += duration;
    naps++;
}

static void sleep_until_woken(const struct timespec *patience) {
    int64_t longest = patience->tv_sec * SECOND + patience->tv_nsec;
    pass_time(calls_back ? MIN(event_end - now, longest) : longest);
}

#define clock_wall() now
#define clock_sleep pass_time
#define system_sleep_while(word, value, patience) ((void)(value), sleep_until_woken(patience))
#include "../../../native/wait.c"

static cl_int event_info(cl_event event, cl_uint query, size_t size, void *status, size_t *used) {
    (void)event, (void)query, (void)size, (void)used;
    enum { RUNNING = 1 };
    *(cl_int *)status = now < event_end ? RUNNING : final_status;
    return CL_SUCCESS;
}

static cl_int accept_callback() {
    return CL_SUCCESS;
}

static struct wait_history history;

void forget(void) {
    history = (struct wait_history){0};
}

// Waits for an event that ends after `length`. Returns how late it woke, and how often it slept.
int64_t wait_for(const char *how, int64_t length, cl_int status, bool with_callback,
                 int64_t *nap_count) {
    union opencl cl = {0};
    cl.clGetEventInfo = event_info;
    cl.clSetEventCallback = accept_callback;
    event_end = now + length, naps = 0, final_status = status, calls_back = with_callback;
    if (!strcmp(how, "callback"))
        wait_callback(&cl, NULL);
    else if (!strcmp(how, "poll"))
        wait_poll(&cl, NULL);
    else
        wait_predict(&cl, NULL, &history);
    *nap_count = naps;
    return now - event_end;
}
