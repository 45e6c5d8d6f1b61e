#include "sample.h"

#include "clock.h"
#include "inside/ioctls.h"
#include "inside/records.h"
#include "inside/stacks.h"
#include "inside/tasks.h"

#define NEW_THREAD_CPU (100 * MICROSECOND) // more than passes between the clocks' readings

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
static struct ticks_entry read_own_ticks(int tid) {
    enum { USER_AND_SYSTEM = 4, USER_ONLY = 5 }; // kinds of clock, as in clock_of_thread
    int64_t user = clock_read((clockid_t)(~(unsigned)tid << 3 | USER_ONLY));
    int64_t both = clock_read((clockid_t)(~(unsigned)tid << 3 | USER_AND_SYSTEM));
    return (struct ticks_entry){tid, user, both - user};
}

// The threads as last listed, with their clocks as last read.
static struct {
    size_t count;
    struct thread_cpu threads[MAX_TASKS];
    struct ticks_entry foreign_ticks[MAX_TASKS];
    int64_t unexplained; // the process's CPU beyond theirs: that of threads that have ended
} list;

static void list_threads(int pid) {
    static int tids[MAX_TASKS];
    size_t listed = tasks_list(pid, tids);
    list.count = 0;
    for (size_t i = 0; i < listed; i++) {
        struct task task = {.cpu = pid ? -1 : clock_of_thread(tids[i])};
        if (pid ? tasks_read(pid, tids[i], &task) : task.cpu >= 0) {
            list.foreign_ticks[list.count] = (struct ticks_entry){tids[i], task.user, task.system};
            list.threads[list.count++] = (struct thread_cpu){tids[i], task.cpu};
        }
    }
}

// False if one of them has ended.
static bool read_own_threads_again(void) {
    for (size_t i = 0; i < list.count; i++)
        if ((list.threads[i].cpu = clock_of_thread((int)list.threads[i].tid)) < 0)
            return false;
    return list.count > 0;
}

static int64_t unexplained(int64_t process_cpu) {
    for (size_t i = 0; i < list.count; i++)
        process_cpu -= list.threads[i].cpu;
    return process_cpu;
}

// Returns the process's CPU time. Its clock comes last: reading a running thread's clock is what
// brings it up to date. Listing costs more than all the clocks, so our own threads are listed only
// when one has ended, or when the process has used CPU that they do not explain.
static int64_t read_clocks(int pid) {
    if (!pid && read_own_threads_again()) {
        int64_t process_cpu = clock_of_process(0), rest = unexplained(process_cpu);
        list.unexplained = MIN(list.unexplained, rest);
        if (rest - list.unexplained < NEW_THREAD_CPU)
            return process_cpu;
    }
    list_threads(pid);
    int64_t process_cpu = clock_of_process(pid);
    list.unexplained = unexplained(process_cpu);
    return process_cpu;
}

static void record_ticks(int pid, int64_t now) {
    static struct ticks_entry entries[MAX_TASKS];
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++) {
        struct known *known = known_of((int)list.threads[i].tid);
        if (known->cpu != list.threads[i].cpu) {
            known->cpu = list.threads[i].cpu;
            entries[count] = pid ? list.foreign_ticks[i] : read_own_ticks(known->tid);
            count += entries[count].user >= 0 && entries[count].system >= 0;
        }
    }
    capture_add(RECORD_TICKS, &now, sizeof now, entries, count * sizeof *entries);
}

int64_t sample_take(int pid) {
    struct {
        int64_t process_cpu, time, voluntary, involuntary;
    } sample = {.process_cpu = read_clocks(pid)};
    sample.time = clock_wall();
    if (sample.process_cpu < 0 || (pid && !list.count))
        return -1;
    struct rusage usage;
    if (!pid && !getrusage(RUSAGE_SELF, &usage)) {
        sample.voluntary = usage.ru_nvcsw;
        sample.involuntary = usage.ru_nivcsw;
    }
    ioctls_record(sample.time);
    record_ticks(pid, sample.time);
    size_t size = list.count * sizeof *list.threads;
    if (capture_add(RECORD_SAMPLE, &sample, sizeof sample, list.threads, size))
        for (size_t i = 0; i < list.count; i++)
            note_name(pid, (int)list.threads[i].tid);
    stacks_record();
    return sample.time;
}
