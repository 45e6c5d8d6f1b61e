// The founding case's shape: inside LIBRARY FRAMES. At 20 frames a second, the main thread launches
// 82 kernels and a second thread makes an ioctl for each. Together they use a quarter of a core.
// It prints the share of one core that went on anything but that planted work.
#include "../tests/integration/inside/frames.h"

#include <semaphore.h>

enum { KERNELS = 82, IDLE_THREADS = 8, WARM_UP_FRAMES = 20, CALL_DEPTH = 20 };
#define PERIOD (50 * MILLISECOND)
#define WORK_A_KERNEL (75 * MICROSECOND)

static sem_t submitted, finished;
static _Atomic int64_t planted;

// A gap between two readings of the clock is someone else's time, so it does not count as work.
static __attribute__((noinline)) int work_unless_interrupted(int depth) {
    if (depth) {
        volatile int deeper = work_unless_interrupted(depth - 1);
        return deeper;
    }
    int64_t done = 0;
    for (int64_t before = clock_wall(), now; done < WORK_A_KERNEL; before = now)
        if ((now = clock_wall()) - before < MICROSECOND / 2)
            done += now - before;
    planted += done;
    return 0;
}

static void *submit(void *unused) {
    for (int nowhere = open("/dev/null", O_RDONLY); !sem_wait(&submitted); sem_post(&finished)) {
        for (int i = 0; i < KERNELS; i++) {
            work_unless_interrupted(CALL_DEPTH);
            ioctl(nowhere, 0xc040094a, (char[64]){0});
        }
    }
    return unused;
}

static void *idle(void *unused) {
    pause();
    return unused;
}

static void run_frames(long count) {
    for (int64_t due = clock_wall(); count--; clock_sleep((due += PERIOD) - clock_wall())) {
        for (int i = 0; i < KERNELS; i++)
            work_unless_interrupted(CALL_DEPTH);
        for (int i = 0; i < KERNELS; i++)
            launch(queue, kernel, 1, NULL, &(size_t){64}, NULL, 0, NULL, NULL);
        sem_post(&submitted);
        sem_wait(&finished);
        finish(queue);
    }
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    open_device(words[1]);
    sem_init(&submitted, 0, 0);
    sem_init(&finished, 0, 0);
    for (int i = 0; i <= IDLE_THREADS; i++)
        pthread_create(&(pthread_t){0}, NULL, i ? idle : submit, NULL);
    run_frames(WARM_UP_FRAMES);
    int64_t start = clock_wall(), before = clock_of_process(0) - planted;
    run_frames(atol(words[2]));
    printf("%f\n",
           (double)(clock_of_process(0) - planted - before) / (double)(clock_wall() - start));
}
