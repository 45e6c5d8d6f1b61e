// Linked into a program, this looks inside it as the tracer would, but far more often. It writes
// the file "capture".
#include "../../../native/capture.h"
#include "../../../native/clock.h"
#include "../../../native/inside/inside.h"
#include "../../../native/sample.h"

static int no_function(void) {
    return -1;
}

static void *keep_polling(void *unused) {
    for (inside_thread_begins((void *)keep_polling);; clock_sleep(MILLISECOND))
        inside_poll();
    return unused;
}

static void *take_sample(void *unused) {
    inside_thread_begins((void *)take_sample);
    sample_take(0);
    return unused;
}

// Each sample has a new thread, so that threads begin and end beside everything else.
static void *keep_sampling(void *unused) {
    for (pthread_t thread; !pthread_create(&thread, NULL, take_sample, NULL);
         clock_sleep(5 * MILLISECOND))
        pthread_join(thread, NULL);
    return unused;
}

__attribute__((constructor)) static void start(void) {
    capture_open("capture");
    inside_start(no_function);
    void *(*routines[])(void *) = {keep_polling, keep_sampling};
    for (size_t i = 0; i < COUNT(routines); i++)
        pthread_create(&(pthread_t){0}, NULL, routines[i], NULL);
}
