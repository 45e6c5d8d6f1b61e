#include "lateness.h"

#include "../clock.h"
#include "../wait.h"
#include "host.h"

#define PATIENCE (100 * MILLISECOND)

static atomic_int outstanding;

static void arrive(cl_event event, cl_int status, void *unused) {
    (void)event, (void)status, (void)unused;
    outstanding--;
    system_wake(&outstanding);
}

void lateness_watch(cl_command_queue queue, cl_event event) {
    outstanding++;
    CALL(clSetEventCallback, event, CL_COMPLETE, arrive, NULL);
    CALL(clFlush, queue);
    host_doing("clGetEventInfo");
    while (!wait_is_over(&cl, event))
        clock_sleep(50 * MICROSECOND);
}

void lateness_await(void) {
    int64_t deadline = clock_wall() + PATIENCE, left;
    for (int seen; (seen = outstanding) && (left = deadline - clock_wall()) > 0;)
        system_sleep_while(&outstanding, seen, &(struct timespec){0, (long)left});
}
