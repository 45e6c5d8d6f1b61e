#include "schedule.h"

#include "../capture.h"
#include "../clock.h"
#include "../inside/scheduling.h"
#include "../inside/stacks.h"
#include "../sample.h"
#include "crc.h"
#include "host.h"
#include "steps.h"
#include "watch.h"

#define SAMPLE_PERIOD (250 * MILLISECOND)

struct run {
    const struct device *device;
    struct slot slots[SLOTS];
    uint32_t next_example;
    int64_t due; // when a paced frame may start
};

static void pin(numbers cpus) {
    uint8_t mask[128] = {0};
    for (uint32_t i = 0; i < cpus.count; i++)
        mask[cpus.at[i] / 8] |= (uint8_t)(1 << cpus.at[i] % 8);
    if (cpus.count && syscall(SYS_sched_setaffinity, 0, sizeof mask, mask))
        host_fail("cpus", errno, strerror(errno));
}

static void run_timed(const struct run *run, const struct stage *stage, uint32_t frame,
                      struct slot *slot, struct span *span) {
    steps list = stage->of_slot[frame % SLOTS];
    int64_t cpu = clock_cpu(), wall = clock_wall();
    for (uint32_t i = 0; i < list.count; i++) {
        const struct step *step = &list.at[i];
        steps_run(run->device, step, slot, &stage->histories[i]);
        int64_t wall_after = clock_wall(), cpu_after = clock_cpu();
        span->cpu[step->phase] += cpu_after - cpu;
        span->wall[step->phase] += wall_after - wall;
        cpu = cpu_after;
        wall = wall_after;
    }
}

// Submits frame `n` of a turn and collects the one `lag` before it, whose slot it returns.
static struct slot *run_frame(struct run *run, uint32_t index, uint32_t n, struct span *span) {
    const struct plan *plan = run->device->plan;
    const struct routine *routine = &plan->routines.at[index];
    if (routine->period_us)
        clock_sleep(run->due - clock_wall());
    span->start = clock_wall();
    run->due = MAX(run->due + routine->period_us * MICROSECOND, span->start);

    struct slot *slot = &run->slots[n % SLOTS];
    slot->example = &plan->examples.at[run->next_example++];
    if (run->next_example == plan->examples.count)
        run->next_example = 0;
    slot->submitted = span->start;
    run_timed(run, &routine->submit, n, slot, span);
    if (n >= routine->lag) {
        slot = &run->slots[(n - routine->lag) % SLOTS];
        run_timed(run, &routine->collect, n - routine->lag, slot, span);
    }
    span->submitted = slot->submitted;
    span->end = clock_wall();
    span->core = sched_getcpu();
    return slot;
}

static void check_output(const struct slot *slot, struct block_record *record) {
    const float *output = slot->mapped ? slot->mapped : slot->copy;
    const float *expected = (const float *)slot->example->expected.at;
    size_t count = slot->example->expected.count / sizeof(float);
    for (size_t i = 0; i < count; i++) {
        float error = __builtin_fabsf(output[i] - expected[i]);
        record->error = __builtin_isnan(error) ? __builtin_inff() : MAX(record->error, error);
    }
    record->crc = crc_update(0, output, count * sizeof(float));
}

static void drain(struct run *run) {
    for (int i = 0; i < SLOTS; i++)
        steps_clear(&run->slots[i]);
    for (int i = 0; i < QUEUE_COUNT; i++)
        if (run->device->queues[i])
            CALL(clFinish, run->device->queues[i]);
}

static void run_turn(struct run *run, const struct turn *turn) {
    const struct plan *plan = run->device->plan;
    // NaNs, so that an earlier turn's output can never pass for this one's.
    for (int i = 0; i < SLOTS; i++)
        memset(run->slots[i].copy, 0xFF, plan->examples.at[0].expected.count);

    stacks_poll();
    scheduling_record(0);
    run->due = clock_wall();
    for (uint32_t n = 0; n < turn->lead_in; n++)
        run_frame(run, turn->routine, n, &(struct span){0});

    struct block_record record = {.variant = (int32_t)turn->routine, .round = (int32_t)turn->round};
    struct span blank = {.tid = system_tid(), .variant = record.variant, .round = record.round};
    struct slot *last = NULL;
    record.start = record.end = sample_take(0);
    for (uint32_t n = 0; n < turn->frames; n++) {
        struct span span = blank;
        last = run_frame(run, turn->routine, turn->lead_in + n, &span);
        capture_add(RECORD_SPAN, &span, sizeof span, NULL, 0);
        if (n + 1 == turn->frames || span.end - record.end >= SAMPLE_PERIOD) {
            record.end = sample_take(0);
            scheduling_record(0);
        }
    }
    if (last)
        check_output(last, &record); // before draining, which would hide a wait that ended early
    drain(run);
    capture_add(RECORD_BLOCK, &record, sizeof record, NULL, 0);
}

void schedule_run(const struct device *device, char *const *sensors) {
    const struct plan *plan = device->plan;
    struct run run = {.device = device};
    for (int i = 0; i < SLOTS; i++)
        run.slots[i].copy = host_allocate(plan->examples.at[0].expected.count, 1);
    sample_note_thread(system_tid(), "role", "caller");

    for (uint32_t i = 0; i < plan->turns.count; i++) {
        host_announce_block(i);
        run_turn(&run, &plan->turns.at[i]);
        watch_sensors(sensors);
        host_send_capture();
        if (i == 0)
            pin(plan->cpus); // only now: threads that the driver starts would inherit it
    }
}
