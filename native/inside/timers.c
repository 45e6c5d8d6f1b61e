#include "timers.h"

#include "../capture.h"
#include "../clock.h"
#include "tasks.h"

// Not SIGPROF, which belongs to the program. SIGURG is ignored by default, so one that outlives our
// handler does no harm, and almost nothing uses it.
enum { SIGNAL = SIGURG };

// A thread with little stack left must not be handed a signal frame on it. The program's own
// SA_ONSTACK handlers will run here too, so it is ample; only the pages in use cost anything.
enum { SIGNAL_STACK_SIZE = 256 << 10 };

enum { CLOCK_USER_TIME = 5, CLOCK_ALL_TIME = 6 }; // kinds of clock, as in clock_of_thread

static struct timers {
    pthread_mutex_t lock;
    atomic_bool running;
    int clock_kind;
    size_t count;
} timers = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct timer {
    int tid, id;
} table[MAX_TASKS];

static _Atomic(timer_handler *) our_handler;
static pthread_key_t thread_key; // its value is the thread's signal stack
static atomic_bool has_key;
static void *hooked_pthread_sigmask, *hooked_sigprocmask;

bool timers_wanted(void) {
    static atomic_int answer = -1;
    if (answer < 0) {
        const char *setting = getenv("CLPROBE_STACKS");
        answer = setting && !strcmp(setting, "1");
    }
    return answer;
}

static bool program_has_signal(void) {
    struct sigaction action;
    return sigaction(SIGNAL, NULL, &action) ||
           (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
            action.sa_sigaction != our_handler);
}

// Drivers block every signal on their threads. We leave ours out of whatever is blocked.
static const sigset_t *spare_signal(int how, const sigset_t *set, sigset_t *copy) {
    if (!set || how == SIG_UNBLOCK || !timers_wanted() || !sigismember(set, SIGNAL) ||
        program_has_signal())
        return set;
    *copy = *set;
    sigdelset(copy, SIGNAL);
    return copy;
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    sigset_t copy;
    return HOOKED(pthread_sigmask)(how, spare_signal(how, set, &copy), old);
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    sigset_t copy;
    return HOOKED(sigprocmask)(how, spare_signal(how, set, &copy), old);
}

// The caller holds the lock.
static void add_timer(int tid) {
    for (size_t i = 0; i < timers.count; i++)
        if (table[i].tid == tid)
            return;
    // The kernel's own sigevent. The C libraries differ in theirs, and old ones need librt.
    struct {
        void *value;
        int signal, notify, tid, padding[12];
    } event = {.signal = SIGNAL, .notify = SIGEV_THREAD_ID, .tid = tid};
    struct timespec repeat[2] = {{0, TIMER_PERIOD}, {0, TIMER_PERIOD}};
    clockid_t clock = (clockid_t)(~(unsigned)tid << 3) | timers.clock_kind;
    int id;
    if (!timers.running || timers.count == MAX_TASKS ||
        syscall(SYS_timer_create, clock, &event, &id))
        return;
    table[timers.count++] = (struct timer){tid, id};
    syscall(SYS_timer_settime, id, 0, repeat, NULL);
}

// The caller holds the lock.
static void remove_timers(bool (*is_due)(int tid)) {
    for (size_t i = timers.count; i--;) {
        if (is_due(table[i].tid)) {
            syscall(SYS_timer_delete, table[i].id);
            table[i] = table[--timers.count];
        }
    }
}

static bool is_any(int tid) {
    return tid != 0;
}

static bool is_this_thread(int tid) {
    return tid == system_tid();
}

static bool has_ended(int tid) {
    return clock_of_thread(tid) < 0;
}

static void end_thread(void *signal_stack) {
    pthread_mutex_lock(&timers.lock);
    remove_timers(is_this_thread);
    pthread_mutex_unlock(&timers.lock);
    stack_t current, none = {.ss_flags = SS_DISABLE};
    if (!sigaltstack(NULL, &current) &&
        (current.ss_sp != signal_stack || !sigaltstack(&none, NULL)))
        munmap(signal_stack, SIGNAL_STACK_SIZE);
}

// Android, and some programs, give each thread a signal stack already.
static void give_signal_stack(void) {
    if (!has_key || pthread_getspecific(thread_key))
        return;
    stack_t current, ours = {.ss_size = SIGNAL_STACK_SIZE};
    ours.ss_sp =
        mmap(NULL, ours.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ours.ss_sp == MAP_FAILED)
        return;
    pthread_setspecific(thread_key, ours.ss_sp);
    if (!sigaltstack(NULL, &current) && current.ss_flags & SS_DISABLE)
        sigaltstack(&ours, NULL);
}

void timers_thread_begins(void) {
    if (!timers_wanted() || program_has_signal())
        return;
    give_signal_stack();
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
    pthread_mutex_lock(&timers.lock);
    add_timer(system_tid());
    pthread_mutex_unlock(&timers.lock);
}

__attribute__((constructor)) static void prepare(void) {
    HOOKED(pthread_sigmask);
    HOOKED(sigprocmask);
    if (timers_wanted())
        has_key = !pthread_key_create(&thread_key, end_thread);
    timers_thread_begins();
}

// Newer kernels send a CPU timer's signal when the thread is about to return to user code. Older
// ones send it at once, so it could cut a sleep short with EINTR. There we count user time alone:
// such a timer never expires within a system call.
static bool signals_wait_for_user_code(void) {
    struct utsname system;
    if (uname(&system))
        return false;
    char *rest;
    long major = (long)strtoll(system.release, &rest, 10);
    long version = 100 * major + (*rest ? (long)strtoll(rest + 1, NULL, 10) : 0);
    if (!strcmp(system.machine, "x86_64"))
        return version >= 510;
    bool is_arm64 = !strcmp(system.machine, "aarch64") || !strcmp(system.machine, "armv8l");
    return is_arm64 && version >= 516;
}

bool timers_start(timer_handler *handler) {
    struct sigaction action = {.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    action.sa_sigaction = handler;
    sigfillset(&action.sa_mask); // none of the program's handlers may jump out of ours
    our_handler = handler;
    if (program_has_signal() || sigaction(SIGNAL, &action, NULL)) {
        capture_note("stacks/problem", "signal");
        return false;
    }
    timers.clock_kind = signals_wait_for_user_code() ? CLOCK_ALL_TIME : CLOCK_USER_TIME;
    capture_note("stacks/time", timers.clock_kind == CLOCK_ALL_TIME ? "all" : "user");
    timers.running = true;
    timers_adopt_threads();
    pthread_mutex_lock(&timers.lock);
    if (!timers.count)
        capture_note("stacks/problem", "timer");
    pthread_mutex_unlock(&timers.lock);
    return true;
}

void timers_adopt_threads(void) {
    static int tids[MAX_TASKS];
    size_t count = timers.running ? tasks_list(0, tids) : 0;
    pthread_mutex_lock(&timers.lock);
    remove_timers(has_ended);
    for (size_t i = 0; i < count; i++)
        add_timer(tids[i]);
    pthread_mutex_unlock(&timers.lock);
}

void timers_check_signal(void) {
    struct sigaction action;
    if (!timers.running || sigaction(SIGNAL, NULL, &action) || action.sa_sigaction == our_handler ||
        pthread_mutex_trylock(&timers.lock))
        return;
    timers.running = false;
    remove_timers(is_any);
    pthread_mutex_unlock(&timers.lock);
    capture_note("stacks/problem", "signal");
}

// A child inherits no timers.
void timers_after_fork(void) {
    timers = (struct timers){.lock = PTHREAD_MUTEX_INITIALIZER};
}
