#include "ioctls.h"

#include "clock.h"
#include "inside_records.h"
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

static struct ioctls {
    atomic_bool counting, changed;
    atomic_uint drm_notes;
    int (*function_under_way)(void);
    int64_t clock_cost; // what timing a call adds to its time
    struct total {
        _Atomic uint64_t key; // the place, a 1 to mark it as taken, and the request
        _Atomic int64_t calls, cpu;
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

static void count(unsigned request, int64_t cpu) {
    int function = ioctls.function_under_way();
    int place = function >= 0 ? ~function : system_tid();
    struct total *total = find_total(ioctls.totals, PLACED_PROBES, request, place);
    if (total || (total = find_total(ioctls.totals + PART_SIZE, PART_SIZE, request, 0))) {
        total->cpu += cpu;
        total->calls++;
        ioctls.changed = true;
    }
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
    if (!ioctls.counting)
        return HOOKED(ioctl)(fd, request, argument);

    int64_t before = clock_cpu();
    int result = HOOKED(ioctl)(fd, request, argument), error = errno;
    int64_t cpu = clock_cpu() - before - ioctls.clock_cost;
    count(request & TYPE_AND_NUMBER, MAX(cpu, 0));
    if (result == 0 && (request & TYPE_AND_NUMBER) == DRM_VERSION)
        note_drm_driver(argument);
    errno = error;
    return result;
}

void ioctls_start(int (*function_under_way)(void)) {
    ioctls.function_under_way = function_under_way;
    ioctls.clock_cost = SECOND;
    for (int attempt = 0; attempt < 8; attempt++) {
        int64_t before = clock_cpu(), cost = clock_cpu() - before;
        ioctls.clock_cost = MIN(ioctls.clock_cost, cost);
    }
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
