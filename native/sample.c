#include "sample.h"

#include "clock.h"
#include "inside_records.h"
#include "ioctls.h"
#include "stacks.h"
#include "tasks.h"

struct thread_cpu {
    int64_t tid, cpu;
};

// What is known of a thread from the samples before.
struct known {
    int tid, times_named;
    int64_t cpu;
};

static struct known *known_of(int tid) {
    static struct known table[MAX_TASKS];
    struct known *known = &table[(unsigned)tid % MAX_TASKS];
    if (known->tid != tid)
        *known = (struct known){.tid = tid, .cpu = -1};
    return known;
}

void sample_note_thread(int tid, const char *fact, const char *value) {
    char key[64];
    snprintf(key, sizeof key, "thread/%d/%s", tid, fact);
    capture_note(key, value);
}

// Threads name themselves after they start, so each is asked twice.
static void note_name(int pid, int tid) {
    char name[64];
    struct known *known = known_of(tid);
    if (known->times_named < 2 && tasks_read_name(pid, tid, name, sizeof name)) {
        known->times_named++;
        sample_note_thread(tid, "name", name);
    }
}

// The kernel's raw counts. Those in /proc are rescaled over the thread's whole life, so its
// start-up would colour them for ever.
static void read_own_ticks(int tid, struct ticks_entry *ticks) {
    enum { USER_AND_SYSTEM = 4, USER_ONLY = 5 }; // kinds of clock, as in clock_of_thread
    ticks->user = clock_read((clockid_t)(~(unsigned)tid << 3 | USER_ONLY));
    ticks->system = clock_read((clockid_t)(~(unsigned)tid << 3 | USER_AND_SYSTEM)) - ticks->user;
}

// Returns the thread's CPU time, or -1 if it has ended. If it has run, `ticks` gets its tid.
static int64_t read_thread(int pid, int tid, struct ticks_entry *ticks) {
    struct task task = {.cpu = -1};
    if (pid)
        tasks_read(pid, tid, &task);
    else
        task.cpu = clock_of_thread(tid);
    struct known *known = known_of(tid);
    *ticks = (struct ticks_entry){0, task.user, task.system};
    if (task.cpu >= 0 && task.cpu != known->cpu) {
        known->cpu = task.cpu;
        if (!pid)
            read_own_ticks(tid, ticks);
        if (ticks->user >= 0 && ticks->system >= 0)
            ticks->tid = tid;
    }
    return task.cpu;
}

int64_t sample_take(int pid) {
    static int tids[MAX_TASKS];
    static struct thread_cpu threads[MAX_TASKS];
    static struct ticks_entry ticks[MAX_TASKS];
    size_t listed = tasks_list(pid, tids), count = 0, changed = 0;
    for (size_t i = 0; i < listed; i++) {
        int64_t cpu = read_thread(pid, tids[i], &ticks[changed]);
        changed += ticks[changed].tid != 0;
        if (cpu >= 0)
            threads[count++] = (struct thread_cpu){tids[i], cpu};
    }

    // The process clock comes last: reading a running thread's clock is what brings it up to date.
    struct {
        int64_t process_cpu, time, voluntary, involuntary;
    } sample = {0};
    sample.process_cpu = clock_of_process(pid);
    sample.time = clock_wall();
    if (sample.process_cpu < 0 || (pid && !count))
        return -1;
    struct rusage usage;
    if (!pid && !getrusage(RUSAGE_SELF, &usage)) {
        sample.voluntary = usage.ru_nvcsw;
        sample.involuntary = usage.ru_nivcsw;
    }
    ioctls_record(sample.time);
    if (capture_add(RECORD_SAMPLE, &sample, sizeof sample, threads, count * sizeof *threads))
        for (size_t i = 0; i < count; i++)
            note_name(pid, (int)threads[i].tid);
    capture_add(RECORD_TICKS, &sample.time, sizeof sample.time, ticks, changed * sizeof *ticks);
    stacks_record();
    return sample.time;
}
