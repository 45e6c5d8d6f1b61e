// Programs that a sampler could break: awkward LIBRARY HABIT. It exits with 0 if it is unharmed.
#include "frames.h"

#include <alloca.h>
#include <assert.h>
#include <sys/time.h>
#include <sys/wait.h>

static char **arguments;
static volatile sig_atomic_t signals;

static void count_signal(int number) {
    signals += number != 0;
}

static void work_in_frames(int milliseconds) {
    for (int i = 0; i < milliseconds; i += 5) {
        work(5 * MILLISECOND);
        run_frame();
    }
}

static void on_a_thread(void *(*routine)(void *), size_t stack_size) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    assert(!pthread_create(&thread, &attributes, routine, NULL) && !pthread_join(thread, NULL));
}

// It gets its own signals, about one for each 20 ms, and none of ours.
static void own_profiler(void) {
    signal(SIGPROF, count_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    while (signals < 10)
        work_in_frames(5);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    int before = signals;
    work_in_frames(200);
    assert(signals == before);
}

static void own_signal(void) {
    work_in_frames(200);
    signal(SIGURG, count_signal);
    clock_sleep(600 * MILLISECOND);
    signals = 0;
    work_in_frames(100);
    raise(SIGURG);
    assert(signals == 1);
}

static void reset_handlers(void) {
    for (int round = 0; round < 20; round++) {
        work_in_frames(10);
        for (int number = 1; number < NSIG; number++)
            signal(number, SIG_DFL);
    }
}

// None of these calls is restarted after a handler.
static void short_sleeps(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    const struct timespec moment = {0, 1000};
    for (int64_t end = clock_cpu() + 300 * MILLISECOND; clock_cpu() < end;) {
        work(100 * MICROSECOND);
        assert(!nanosleep(&moment, NULL) && !ppoll(NULL, 0, &moment, NULL));
        assert(sigtimedwait(&all, NULL, &moment) == -1 && errno == EAGAIN);
        run_frame();
    }
}

static void *fill_the_stack(void *unused) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &lowest, &size);
    clock_cpu(); // binding it would take stack
    volatile char *rest = alloca((size_t)((char *)&size - (char *)lowest) - 640);
    rest[0] = 0;
    work(200 * MILLISECOND);
    return unused;
}

static void full_stack(void) {
    on_a_thread(fill_the_stack, 1 << 18);
}

// The stack and frame pointers lead to unmapped, unreadable and meaningless memory in turn.
static void wild_registers(void) {
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < 4096 / sizeof(void *); i++)
        ((void **)pages)[i] = i % 2 ? (char *)work_in_frames + i % 64 : pages + 8 * i;
    mprotect(pages + 4096, 4096, PROT_NONE);
    const char *places[] = {NULL, pages, pages + 3, pages + 4090, pages + 4096, (char *)-8};
    for (size_t i = 0; clock_cpu() < 400 * MILLISECOND; i++) {
        const char *place = places[i % COUNT(places)];
        long turns = 5000000;
#ifdef __x86_64__
        __asm__ volatile("mov %%rsp, %%r8; mov %%rbp, %%r9; mov %1, %%rsp; mov %1, %%rbp;"
                         "1: dec %0; jnz 1b; mov %%r8, %%rsp; mov %%r9, %%rbp"
                         : "+c"(turns)
                         : "d"(place)
                         : "r8", "r9", "cc");
#else
        __asm__ volatile("mov x8, sp; mov x9, x29; mov sp, %1; mov x29, %1;"
                         "1: subs %0, %0, 1; bne 1b; mov sp, x8; mov x29, x9"
                         : "+&r"(turns)
                         : "r"(place)
                         : "x8", "x9", "cc");
#endif
        run_frame();
    }
}

static void fork_and_exec(void) {
    for (int i = 0; i < 6; i++) {
        work_in_frames(20);
        int status, child = fork();
        if (!child) {
            i % 2 ? work_in_frames(30) : work(30 * MILLISECOND);
            execl("/bin/true", "true", NULL);
        }
        assert(waitpid(child, &status, 0) == child && status == 0);
    }
    execl(arguments[0], arguments[0], arguments[1], "own_profiler", NULL);
    abort();
}

static void *work_briefly(void *unused) {
    work(200 * MICROSECOND);
    return unused;
}

static int lines_of(const char *path) {
    int count = 0;
    FILE *file = fopen(path, "r");
    for (int byte; file && (byte = fgetc(file)) != EOF;)
        count += byte == '\n';
    return count;
}

// Neither timers nor signal stacks may pile up. Each timer takes four lines.
static void many_threads(void) {
    for (int i = 0; i < 1000; i++) {
        on_a_thread(work_briefly, 1 << 18);
        run_frame();
    }
    char pages[64];
    assert(system_read("/proc/self/statm", pages, sizeof pages) &&
           atol(pages) < (400 << 20) / 4096);
    assert(lines_of("/proc/self/timers") < 40);
}

int main(int count, char **words) {
#define HABIT(name) \
    {               \
        #name, name \
    }
    static const struct {
        const char *name;
        void (*function)(void);
    } habits[] = {HABIT(own_profiler),  HABIT(own_signal),  HABIT(reset_handlers),
                  HABIT(short_sleeps),  HABIT(full_stack),  HABIT(wild_registers),
                  HABIT(fork_and_exec), HABIT(many_threads)};
    arguments = words;
    for (size_t i = 0; count == 3 && i < COUNT(habits); i++) {
        if (!strcmp(words[2], habits[i].name)) {
            open_device(words[1]);
            work_in_frames(50);
            habits[i].function();
            return 0;
        }
    }
    return 2;
}
