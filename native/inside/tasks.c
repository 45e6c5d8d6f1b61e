#include "tasks.h"

#include "../clock.h"

// Fields of /proc/PID/stat, numbered as in its manual page.
enum { STATE = 3, MINOR_FAULTS = 10, MAJOR_FAULTS = 12, USER = 14, SYSTEM = 15, PROCESSOR = 39 };

size_t tasks_list(int pid, int *tids) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid ? pid : getpid());
    DIR *tasks = opendir(path);
    size_t count = 0;
    for (struct dirent *task; tasks && count < MAX_TASKS && (task = readdir(tasks));)
        if ((tids[count] = (int)strtoll(task->d_name, NULL, 10)))
            count++;
    if (tasks)
        closedir(tasks);
    return count;
}

static bool read_file(int pid, int tid, const char *file, char *text, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid ? pid : getpid(), tid, file);
    return system_read(path, text, size);
}

bool tasks_read_name(int pid, int tid, char *name, size_t size) {
    if (!read_file(pid, tid, "comm", name, size))
        return false;
    name[strlen(name) - 1] = '\0';
    return true;
}

int64_t tasks_read_sleeps(int pid, int tid) {
    static const char label[] = "\nvoluntary_ctxt_switches:";
    static char text[4096]; // not on the stack, which may be one of the program's
    const char *at = read_file(pid, tid, "status", text, sizeof text) ? strstr(text, label) : NULL;
    return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}

bool tasks_read(int pid, int tid, struct task *task) {
    // "tid (name) state numbers...", where the name may hold anything.
    char text[768];
    char *at = read_file(pid, tid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!at || !at[1] || at[2] == 'Z')
        return false;
    *at = '\0';
    snprintf(task->name, sizeof task->name, "%.15s", text + strcspn(text, "(") + 1);
    int64_t fields[PROCESSOR + 1];
    at += strlen(") S");
    for (int number = STATE + 1; number <= PROCESSOR; number++)
        fields[number] = strtoll(at, &at, 10);
    task->core = (int)fields[PROCESSOR];
    task->user = fields[USER] * 10 * MILLISECOND;
    task->system = fields[SYSTEM] * 10 * MILLISECOND;
    task->faults = fields[MINOR_FAULTS] + fields[MAJOR_FAULTS];

    bool is_exact = read_file(pid, tid, "schedstat", text, sizeof text) && text[0] != '0';
    task->cpu = is_exact ? strtoll(text, &at, 10) : task->user + task->system;
    task->ready = is_exact ? strtoll(at, NULL, 10) : -1;
    return true;
}
