#include "watch.h"

#include "../capture.h"
#include "../clock.h"
#include "../footprint.h"
#include "../inside/inside.h"
#include "../inside/scheduling.h"
#include "../sample.h"
#include "host.h"

#define PERIOD (250 * MILLISECOND)

void watch_sensors(char *const *paths) {
    for (; *paths; paths++)
        inside_read_sensor(*paths);
}

static void note_if_wanted(const char *pid, const char *wanted) {
    char path[300], name[64] = "", command[512] = "";
    snprintf(path, sizeof path, "/proc/%s/comm", pid);
    system_read(path, name, sizeof name);
    name[strcspn(name, "\n")] = '\0';
    // The kernel cuts names to 15 characters; an Android app's whole name is its first argument.
    snprintf(path, sizeof path, "/proc/%s/cmdline", pid);
    system_read(path, command, sizeof command);
    const char *slash = strrchr(command, '/'), *base = slash ? slash + 1 : command;
    if (!strcmp(wanted, pid) || !strcmp(wanted, name) || !strcmp(wanted, command) ||
        !strcmp(wanted, base)) {
        snprintf(path, sizeof path, "process/%s", pid);
        capture_note(path, *base ? base : name);
    }
}

void watch_find(const char *wanted) {
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        int pid = (int)strtoll(entry->d_name, NULL, 10);
        if (pid && pid != getpid())
            note_if_wanted(entry->d_name, wanted);
    }
    if (processes)
        closedir(processes);
}

void watch_process(int pid, int64_t duration, char *const *sensors) {
    int64_t deadline = duration ? clock_wall() + duration : INT64_MAX;
    for (int64_t now; (now = sample_take(pid)) >= 0;) {
        scheduling_record(pid);
        footprint_record(pid, 0);
        watch_sensors(sensors);
        host_send_capture();
        if (now >= deadline)
            return;
        // The last period may be longer but never much shorter, which would fake a peak.
        int64_t left = deadline - clock_wall();
        clock_sleep(left < 2 * PERIOD ? left : PERIOD);
    }
    capture_note("process-ended", "");
}
