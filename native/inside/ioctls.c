#include "ioctls.h"

#include "../clock.h"
#include "records.h"
#include "signals.h"

#include <stdarg.h>

#if __STDC_HOSTED__
typedef unsigned long request_type;
#else
typedef int request_type;
#endif

enum { TYPE_AND_NUMBER = 0xFFFF, DRM_VERSION = 0x6400, MAX_DRM_NOTES = 16 };

// Totals are kept by request and place. A program that keeps making threads fills the first part
// of the table. The second, by request alone, keeps the counts exact then.
enum { PART_SIZE = 256, PLACED_PROBES = 16 };

#define LONG_CALL (20 * MICROSECOND) // going to sleep and waking up takes longer
enum { SHORT_RUN = 128 };            // more than a frame's launches, which one long call may follow

static struct ioctls {
    atomic_bool counting, changed;
    atomic_uint drm_notes;
    int (*function_under_way)(void);
    struct total {
        _Atomic uint64_t key; // the place, a 1 to mark it as taken, and the request
        _Atomic int64_t calls, cpu;
        _Atomic int64_t long_cpu; // of the latest long call; it stands in for one that surprises us
        atomic_uint short_run;    // short calls since then
        int64_t recorded_calls;
    } totals[2 * PART_SIZE];
} ioctls;

static void *hooked_ioctl;

__attribute__((constructor)) static void find_hooked(void) {
    HOOKED(ioctl);
}

// Without a lock, since a signal handler may make an ioctl.
static struct total *find_total(struct total *part, unsigned probes, unsigned request, int place) {
    uint64_t key = (uint64_t)(uint32_t)place << 32 | (TYPE_AND_NUMBER + 1) | request;
    unsigned first = (unsigned)(key * 0x9E3779B97F4A7C15 >> 48);
    for (unsigned step = 0; step < probes; step++) {
        struct total *total = &part[(first + step) % PART_SIZE];
        uint64_t owner = total->key;
        if ((!owner && atomic_compare_exchange_strong(&total->key, &owner, key)) || owner == key)
            return total;
    }
    return NULL;
}

// Unlike gettid, this is no system call.
static int own_tid(void) {
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(clock >> 3); // undoes clock_of_thread's encoding
}

static struct total *total_for(unsigned request) {
    int function = ioctls.function_under_way();
    int place = function >= 0 ? ~function : own_tid();
    struct total *total = find_total(ioctls.totals, PLACED_PROBES, request, place);
    return total ? total : find_total(ioctls.totals + PART_SIZE, PART_SIZE, request, 0);
}

// Reading the CPU clock costs more than a short ioctl does. A short call has not slept, so its wall
// time is its CPU time; only a request that has lately had a long call is worth the CPU clock.
static int forward_and_count(struct total *total, int fd, request_type request, void *argument) {
    bool is_exact = total->short_run < SHORT_RUN;
    int64_t cpu = is_exact ? clock_cpu() : 0, wall = clock_wall();
    int result = HOOKED(ioctl)(fd, request, argument);
    wall = clock_wall() - wall;
    if (wall < LONG_CALL) {
        cpu = wall;
        total->short_run += is_exact;
    } else {
        cpu = is_exact ? clock_cpu() - cpu : total->long_cpu;
        total->long_cpu = cpu = MIN(cpu, wall);
        total->short_run = 0;
    }
    total->cpu += cpu;
    total->calls++;
    ioctls.changed = true;
    return result;
}

// Each DRM driver gives its own meaning to the same numbers. Its library asks for its name anyway,
// so we only listen.
static void note_drm_driver(const void *argument) {
    struct {
        int major, minor, patch;
        size_t name_length;
        uintptr_t name;
    } version;
    char name[32] = "";
    if (peek((uintptr_t)argument, &version, sizeof version) && version.name &&
        peek(version.name, name, MIN(version.name_length, sizeof name - 1)) &&
        ioctls.drm_notes++ < MAX_DRM_NOTES)
        capture_note("drm-driver", name);
}

EXPORT int ioctl(int fd, request_type request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    struct total *total = ioctls.counting ? total_for(request & TYPE_AND_NUMBER) : NULL;
    if (!total)
        return HOOKED(ioctl)(fd, request, argument);

    int result = forward_and_count(total, fd, request, argument), error = errno;
    if (result == 0 && (request & TYPE_AND_NUMBER) == DRM_VERSION)
        note_drm_driver(argument);
    errno = error;
    return result;
}

void ioctls_start(int (*function_under_way)(void)) {
    ioctls.function_under_way = function_under_way;
    ioctls.counting = true;
}

static size_t list_changes(struct ioctl_entry *entries) {
    size_t count = 0;
    for (struct total *total = ioctls.totals; total < ioctls.totals + 2 * PART_SIZE; total++) {
        int64_t calls = total->calls;
        uint64_t key = total->key;
        if (calls != total->recorded_calls)
            entries[count++] = (struct ioctl_entry){key & TYPE_AND_NUMBER, (int32_t)(key >> 32),
                                                    calls, total->cpu};
        total->recorded_calls = calls;
    }
    return count;
}

void ioctls_record(int64_t now) {
    static struct ioctl_entry entries[2 * PART_SIZE];
    size_t count = atomic_exchange(&ioctls.changed, false) ? list_changes(entries) : 0;
    if (ioctls.counting)
        capture_add(RECORD_IOCTLS, &now, sizeof now, entries, count * sizeof *entries);
}

void ioctls_after_fork(void) {
    if (ioctls.counting)
        memset(&ioctls, 0, sizeof ioctls);
}
