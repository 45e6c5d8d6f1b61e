#include "plan.h"

#include "../capture.h"
#include "crc.h"
#include "host.h"

enum { MAGIC = 0x314E4C50 /* "PLN1" */, MAX_CPUS = 1024 };

struct reader {
    const uint32_t *next, *end;
    const struct plan *plan;
};

static void require(bool condition, const char *complaint) {
    if (!condition)
        host_fail("plan", 0, complaint);
}

static const uint32_t *take(struct reader *in, uint32_t words) {
    require(words <= (size_t)(in->end - in->next), "it is cut short");
    in->next += words;
    return in->next - words;
}

static uint32_t read_number(struct reader *in) {
    return *take(in, 1);
}

static uint32_t read_below(struct reader *in, uint32_t limit) {
    uint32_t number = read_number(in);
    require(number < limit, "a number is out of range");
    return number;
}

static numbers read_numbers(struct reader *in) {
    uint32_t count = read_number(in);
    return (numbers){count, take(in, count)};
}

static numbers read_indices(struct reader *in, uint32_t limit) {
    numbers indices = read_numbers(in);
    for (uint32_t i = 0; i < indices.count; i++)
        require(indices.at[i] < limit, "an index is out of range");
    return indices;
}

static blob read_blob(struct reader *in) {
    uint32_t size = read_number(in);
    blob bytes = {size, (const char *)take(in, size / 4 + 1)};
    require(bytes.at[size] == '\0', "a string has no end");
    return bytes;
}

// Every item takes at least a word, which bounds what a false count can allocate.
#define READ_LIST(in, list, read_item)                                     \
    do {                                                                   \
        (list).count = read_below(in, (uint32_t)((in)->end - (in)->next)); \
        (list).at = host_allocate((list).count, sizeof *(list).at);        \
        for (uint32_t item = 0; item < (list).count; item++)               \
            read_item(in, &(list).at[item]);                               \
    } while (0)

static void read_allocation(struct reader *in, struct allocation *allocation) {
    allocation->size = read_number(in);
    allocation->width = read_number(in);
    allocation->height = read_number(in);
    allocation->half = read_below(in, 2);
    allocation->mappable = read_below(in, 2);
    allocation->data = read_blob(in);
    require(!allocation->data.count || allocation->data.count == allocation->size,
            "a buffer's contents do not fit it");
}

static void read_launch(struct reader *in, struct launch *launch) {
    launch->function = read_blob(in);
    launch->allocations = read_indices(in, in->plan->allocations.count);
    launch->integers = read_numbers(in);
    for (int axis = 0; axis < 2; axis++) {
        launch->global[axis] = read_number(in);
        launch->local[axis] = read_number(in);
    }
    launch->has_event = read_number(in);
}

static void read_example(struct reader *in, struct example *example) {
    example->input = read_blob(in);
    example->expected = read_blob(in);
    require(example->expected.count == in->plan->examples.at[0].expected.count,
            "the outputs differ in size");
}

static void read_step(struct reader *in, struct step *step) {
    step->op = read_below(in, OP_COUNT);
    step->phase = read_below(in, PHASE_COUNT);
    step->queue = read_below(in, QUEUE_COUNT);
    step->allocation = read_below(in, in->plan->allocations.count);
    step->blocking = read_below(in, 2);
    step->launches = read_indices(in, in->plan->launches.count);
}

static void allocate_histories(struct stage *stage) {
    uint32_t most = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        most = MAX(most, stage->of_slot[slot].count);
    stage->histories = host_allocate(most, sizeof *stage->histories);
}

static void read_routine(struct reader *in, struct routine *routine) {
    routine->lag = read_below(in, SLOTS);
    routine->period_us = read_number(in);
    for (int slot = 0; slot < SLOTS; slot++) {
        READ_LIST(in, routine->submit.of_slot[slot], read_step);
        READ_LIST(in, routine->collect.of_slot[slot], read_step);
    }
    allocate_histories(&routine->submit);
    allocate_histories(&routine->collect);
}

static void read_turn(struct reader *in, struct turn *turn) {
    turn->routine = read_below(in, in->plan->routines.count);
    turn->round = read_number(in);
    turn->lead_in = read_number(in);
    turn->frames = read_number(in);
    require(turn->lead_in >= in->plan->routines.at[turn->routine].lag, "a lead-in is too short");
}

static struct reader open_checked(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    require(fd >= 0, "it cannot be opened");
    off_t size = lseek(fd, 0, SEEK_END);
    require(size >= 8 && size % 4 == 0, "it is cut short");
    const uint32_t *words = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    require(words != MAP_FAILED, "it cannot be read");
    require(words[0] == MAGIC, "it is not a plan for this agent");
    const uint32_t *crc = words + size / 4 - 1;
    require(crc_update(0, words, (size_t)size - 4) == *crc, "its checksum is wrong");
    return (struct reader){.next = words + 1, .end = crc};
}

struct plan plan_load(const char *path) {
    struct plan plan = {0};
    struct reader reader = open_checked(path), *in = &reader;
    in->plan = &plan;
    plan.platform = read_number(in);
    plan.device = read_number(in);
    plan.timeout_seconds = read_number(in);
    plan.cpus = read_indices(in, MAX_CPUS);
    plan.context_hints = read_numbers(in);
    require(plan.context_hints.count % 2 == 0, "a hint has no value");
    plan.source = read_blob(in);
    plan.options = read_blob(in);
    READ_LIST(in, plan.allocations, read_allocation);
    READ_LIST(in, plan.launches, read_launch);
    READ_LIST(in, plan.examples, read_example);
    READ_LIST(in, plan.routines, read_routine);
    READ_LIST(in, plan.turns, read_turn);
    require(plan.examples.count > 0, "it has no input");
    require(in->next == in->end, "it goes on past its end");
    return plan;
}
