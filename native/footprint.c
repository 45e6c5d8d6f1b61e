#include "footprint.h"

#include "clock.h"

_Static_assert(sizeof(struct footprint) == 40, "footprint");

static int64_t bytes_of(const char *status, const char *label) {
    const char *line = strstr(status, label);
    return line ? strtoll(line + strlen(label), NULL, 10) * 1024 : 0;
}

void footprint_record(int pid, size_t own_bytes) {
    enum { BOOT_CLOCK = 7 };
    static char status[8192]; // callers come one at a time
    char path[32] = "/proc/self/status";
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/status", pid);
    int64_t resident = system_read(path, status, sizeof status) ? bytes_of(status, "\nVmRSS:") : 0;
    int64_t own = (int64_t)own_bytes, since_boot = clock_read(BOOT_CLOCK), now = clock_wall();
    struct footprint footprint = {now, MAX(since_boot - now, 0), pid ?: getpid(), 0, 0};
    if (resident) { // a process that is ending shows none
        footprint.bytes = resident + bytes_of(status, "\nVmSwap:") - own;
        footprint.peak = bytes_of(status, "\nVmHWM:") - own;
    }
    capture_add(RECORD_FOOTPRINT, &footprint, sizeof footprint, NULL, 0);
}
