// Known work on a thread that blocks every signal, as drivers' threads do:
//     planted LIBRARY FRAMES
// Each frame spends 5 ms in outer > middle > inner, touches 10 new pages and makes 3 ioctls.
// It exits with 1 if an ioctl's result or errno is not the kernel's.
#include "frames.h"

enum { KGSL_SYNC = 0x40100949, UNKNOWN_REQUEST = 0x7701 };
enum { BYTES_TO_READ = 0x541B, PAGE = 4096 };

#define FRAME static __attribute__((noinline)) void
#define NO_TAIL_CALL __asm__ volatile("")

static long frames;

FRAME inner(void) __asm__("_ZN7planted5innerEv"); // planted::inner(), to a C++ compiler

FRAME inner(void) {
    work(5 * MILLISECOND);
}

FRAME middle(void) {
    volatile char room[9000]; // so that the callers are on another page
    room[0] = 0;
    inner();
    room[1] = room[0];
}

FRAME outer(void) {
    middle();
    NO_TAIL_CALL;
}

static void touch_new_pages(size_t count) {
    char *pages =
        mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * PAGE] = 1;
    munmap(pages, count * PAGE);
}

static bool ioctls_behave(int nowhere, int file) {
    int bytes = -1;
    bool right = ioctl(nowhere, KGSL_SYNC, (char[16]){0}) == -1 && errno != 0 && errno != EFBIG;
    right &= ioctl(-1, UNKNOWN_REQUEST, NULL) == -1 && errno != 0;
    errno = EFBIG;
    return right & (ioctl(file, BYTES_TO_READ, &bytes) == 0 && bytes > 0 && errno == EFBIG);
}

static void *run(void *program) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    int nowhere = open("/dev/null", O_RDONLY), file = open(program, O_RDONLY);
    for (long frame = 0; frame < frames; frame++) {
        outer();
        touch_new_pages(10);
        if (!ioctls_behave(nowhere, file))
            _exit(1);
        run_frame();
    }
    return NULL;
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    open_device(words[1]);
    frames = (long)strtoll(words[2], NULL, 10);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_t thread;
    return pthread_create(&thread, NULL, run, words[0]) || pthread_join(thread, NULL);
}
