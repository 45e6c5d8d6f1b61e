// Programs that depend on a flush, and with -DDRIVER their driver. It has no threads, and starts a
// launch only at a flush or at a later blocking read. Its reads end when the program says so.
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef void *any;
int clFlush(any queue);
int clEnqueueNDRangeKernel(any, any, unsigned, any, const size_t *, any, unsigned, any, any);
int clEnqueueReadBuffer(any, any, unsigned, size_t, size_t, any, unsigned, any, any);

extern atomic_int queued, started;
extern sem_t reading, may_return;

#ifdef DRIVER

atomic_int queued, started;
sem_t reading, may_return;

int clGetCommandQueueInfo(any queue, unsigned query, size_t size, any value, any needed) {
    memset(value, 0, size);
    return 0;
}

int clFlush(any queue) {
    started = queued;
    return 0;
}

int clEnqueueNDRangeKernel(any queue, any kernel, unsigned dimensions, any offset,
                           const size_t *global, any local, unsigned waits, any list, any event) {
    queued++;
    return 0;
}

int clEnqueueReadBuffer(any queue, any buffer, unsigned blocking, size_t offset, size_t size,
                        any host, unsigned waits, any list, any event) {
    started = queued;
    sem_post(&reading);
    return sem_wait(&may_return);
}

#else

static char queue, kernel, buffer;

static void launch(void) {
    clEnqueueNDRangeKernel(&queue, &kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
}

static void *read_back(void *unused) {
    clEnqueueReadBuffer(&queue, &buffer, 1, 0, 1, &(char){0}, 0, NULL, NULL);
    return NULL;
}

// The launch comes during another thread's read, which therefore does not start it.
static int flush_after_a_read(void) {
    pthread_t reader;
    sem_init(&reading, 0, 0), sem_init(&may_return, 0, 0);
    pthread_create(&reader, NULL, read_back, NULL);
    sem_wait(&reading);
    launch();
    sem_post(&may_return);
    pthread_join(reader, NULL);
    clFlush(&queue);
    for (int naps = 0; naps < 5000 && started < queued; naps++)
        usleep(1000);
    return started < queued;
}

__attribute__((destructor)) static void fail_if_unflushed(void) {
    if (started < queued)
        _exit(1);
}

int main(int count, char **words) {
    if (!strcmp(words[1], "flush_after_a_read"))
        _exit(flush_after_a_read());
    launch();
    clFlush(&queue);
    if (!strcmp(words[1], "pthread_exit"))
        pthread_exit(NULL);
}

#endif
