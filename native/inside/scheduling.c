#include "scheduling.h"

#include "../clock.h"
#include "../sample.h"
#include "mappings.h"
#include "records.h"
#include "tasks.h"

enum { MAX_CORES = 256 };

// Both by tid. Two threads that share a place cost a repeated entry, or a missing library.
static struct known {
    int tid;
    int64_t cpu;
    char name[16];
} known_threads[MAX_TASKS];

static struct birth {
    atomic_int tid;
    atomic_uintptr_t first_function;
} births[MAX_TASKS];

void scheduling_thread_begins(const void *first_function) {
    int tid = system_tid();
    struct birth *birth = &births[(unsigned)tid % MAX_TASKS];
    birth->first_function = (uintptr_t)first_function;
    birth->tid = tid;
}

// Not dladdr, whose lock a fork at the wrong moment would leave held in the child.
static void note_library(int tid) {
    struct birth *birth = &births[(unsigned)tid % MAX_TASKS];
    if (!atomic_compare_exchange_strong(&birth->tid, &(int){tid}, 0))
        return;
    if (!mappings_find(birth->first_function))
        mappings_scan();
    const struct mapping *mapping = mappings_find(birth->first_function);
    if (mapping)
        sample_note_thread(tid, "library", mapping->path);
}

// `cache` has a place for each core, which is 0 until it is read.
static int32_t frequency_of(int core, int32_t *cache) {
    if (core < 0 || core >= MAX_CORES)
        return 0;
    if (!cache[core]) {
        char path[80], khz[24];
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", core);
        cache[core] = system_read(path, khz, sizeof khz) ? (int32_t)strtoll(khz, NULL, 10) : -1;
    }
    return MAX(cache[core], 0);
}

// False if the thread has ended, or has not run.
static bool read_if_changed(int pid, int tid, struct task *task) {
    struct known *known = &known_threads[(unsigned)tid % MAX_TASKS];
    bool is_known = known->tid == tid;
    int64_t own_cpu = pid ? -1 : clock_of_thread(tid); // much cheaper than the files
    if ((is_known && own_cpu == known->cpu) || !tasks_read(pid, tid, task))
        return false;
    task->cpu = own_cpu >= 0 ? own_cpu : task->cpu;
    if (is_known && task->cpu == known->cpu)
        return false;
    if (!is_known || strcmp(known->name, task->name))
        sample_note_thread(tid, "name", task->name);
    *known = (struct known){.tid = tid, .cpu = task->cpu};
    memcpy(known->name, task->name, sizeof known->name);
    return true;
}

void scheduling_record(int pid) {
    static int tids[MAX_TASKS];
    static struct scheduling_entry entries[MAX_TASKS];
    int32_t frequencies[MAX_CORES] = {0};
    size_t listed = tasks_list(pid, tids), count = 0;
    for (size_t i = 0; i < listed; i++) {
        struct task task;
        note_library(tids[i]);
        if (read_if_changed(pid, tids[i], &task)) {
            int64_t sleeps = tasks_read_sleeps(pid, tids[i]);
            int32_t khz = frequency_of(task.core, frequencies);
            entries[count++] = (struct scheduling_entry){tids[i],    task.cpu,  task.faults, sleeps,
                                                         task.ready, task.core, khz};
        }
    }
    int64_t now = clock_wall();
    capture_add(RECORD_SCHEDULING, &now, sizeof now, entries, count * sizeof *entries);
}
