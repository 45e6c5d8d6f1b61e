#include "inside.h"

#include "../capture.h"
#include "../clock.h"
#include "../opencl.h"
#include "ioctls.h"
#include "mappings.h"
#include "scheduling.h"
#include "stacks.h"

// Each chore takes at most 1/2048 of the time. It also waits for 1/256 of the process's age, so
// that the records of a long run grow only with the logarithm of its length.
enum { COST_SHIFT = 11, AGE_SHIFT = 8 };
// But it never waits for more than 1/8 of that age, or one dear turn would blind a short run.
enum { LONGEST_REST_SHIFT = 3 };

static struct inside {
    atomic_bool started;
    int64_t start, scheduling_due, sensors_due;
} inside;

static char sensors[4096]; // paths, each ending in a NUL, up to an empty one

static void list_sensors(const char *setting) {
    capture_note("sensors", setting);
    size_t used = 0;
    for (const char *entry = setting; *entry;) {
        size_t length = strcspn(entry, " ;");
        if (length && used + length + 2 <= sizeof sensors) {
            memcpy(sensors + used, entry, length);
            used += length;
            sensors[used++] = '\0';
        }
        entry += strcspn(entry, ";");
        entry += *entry == ';';
    }
    sensors[used] = '\0';
}

void inside_read_sensor(const char *path) {
    char key[240], value[64];
    snprintf(key, sizeof key, "sensor/%s", path);
    if (system_read(path, value, sizeof value))
        capture_note(key, value);
}

static void read_sensors(void) {
    for (const char *path = sensors; *path; path += strlen(path) + 1)
        inside_read_sensor(path);
}

static void record_scheduling(void) {
    scheduling_record(0);
}

static void when_due(int64_t *due, void (*chore)(void)) {
    int64_t now = clock_wall(), before = clock_cpu();
    if (now < *due)
        return;
    chore();
    int64_t rest = (clock_cpu() - before) << COST_SHIFT, age = now - inside.start;
    *due = now + MAX(MIN(rest, age >> LONGEST_REST_SHIFT), age >> AGE_SHIFT);
}

void inside_start(int (*function_under_way)(void)) {
    const char *setting = getenv("CLPROBE_SENSORS");
    if (setting)
        list_sensors(setting);
    inside.start = clock_wall();
    for (int function = 0; function < FUNCTION_COUNT; function++)
        capture_note("function", opencl_names[function]);
    ioctls_start(function_under_way);
    stacks_start(function_under_way);
    record_scheduling();
    inside.started = true;
}

void inside_thread_begins(const void *first_function) {
    scheduling_thread_begins(first_function);
    stacks_thread_begins();
}

void inside_poll(void) {
    if (!inside.started)
        return;
    stacks_poll();
    when_due(&inside.scheduling_due, record_scheduling);
    when_due(&inside.sensors_due, read_sensors);
}

void inside_after_fork(void) {
    inside = (struct inside){0};
    ioctls_after_fork();
    stacks_after_fork();
    mappings_after_fork();
}
