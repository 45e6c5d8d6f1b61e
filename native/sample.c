#include "sample.h"

#include "capture.h"
#include "clock.h"

enum { MAX_THREADS = 2048 }; // the CPU of any more is reported as unattributed

struct thread_cpu {
    int64_t tid, cpu;
};

void sample_note_thread(int tid, const char *fact, const char *value) {
    char key[64];
    snprintf(key, sizeof key, "thread/%d/%s", tid, fact);
    capture_note(key, value);
}

static bool read_task(int pid, int tid, const char *file, char *text, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, file);
    return system_read(path, text, size);
}

// -1 for a thread that has ended.
static int64_t foreign_thread_cpu(int pid, int tid) {
    char stat[512], schedstat[96];
    char *field = read_task(pid, tid, "stat", stat, sizeof stat) ? strrchr(stat, ')') : NULL;
    if (!field || field[2] == 'Z')
        return -1;
    if (read_task(pid, tid, "schedstat", schedstat, sizeof schedstat) && schedstat[0] != '0')
        return strtoll(schedstat, NULL, 10);

    // Without scheduler statistics there are only 10 ms ticks: fields 14 and 15 of stat.
    for (int number = 2; number < 14 && field; number++)
        field = strstr(field + 1, " ");
    if (!field)
        return -1;
    int64_t user = strtoll(field, &field, 10);
    return (user + strtoll(field, NULL, 10)) * 10 * MILLISECOND;
}

// Threads name themselves after they start, so each is asked twice.
static void note_name(int pid, int tid) {
    static struct {
        int tid, times;
    } asked[MAX_THREADS];
    unsigned slot = (unsigned)tid % MAX_THREADS;
    if (asked[slot].tid != tid) {
        asked[slot].tid = tid;
        asked[slot].times = 0;
    }
    char name[64];
    if (asked[slot].times < 2 && read_task(pid, tid, "comm", name, sizeof name)) {
        asked[slot].times++;
        name[strlen(name) - 1] = '\0';
        sample_note_thread(tid, "name", name);
    }
}

int64_t sample_take(int pid) {
    static struct thread_cpu threads[MAX_THREADS];
    bool own = pid == 0;
    pid = own ? getpid() : pid;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    size_t count = 0;
    for (struct dirent *task; tasks && count < MAX_THREADS && (task = readdir(tasks));) {
        int tid = (int)strtoll(task->d_name, NULL, 10);
        int64_t cpu = !tid ? -1 : own ? clock_of_thread(tid) : foreign_thread_cpu(pid, tid);
        if (cpu >= 0)
            threads[count++] = (struct thread_cpu){tid, cpu};
    }
    if (tasks)
        closedir(tasks);

    // The process clock comes last: reading a running thread's clock is what brings it up to date.
    struct {
        int64_t process_cpu, time, voluntary, involuntary;
    } sample = {0};
    sample.process_cpu = clock_of_process(own ? 0 : pid);
    sample.time = clock_wall();
    if (sample.process_cpu < 0 || (!own && !count))
        return -1;
    struct rusage usage;
    if (own && !getrusage(RUSAGE_SELF, &usage)) {
        sample.voluntary = usage.ru_nvcsw;
        sample.involuntary = usage.ru_nivcsw;
    }
    if (capture_add(RECORD_SAMPLE, &sample, sizeof sample, threads, count * sizeof *threads))
        for (size_t i = 0; i < count; i++)
            note_name(pid, (int)threads[i].tid);
    return sample.time;
}
