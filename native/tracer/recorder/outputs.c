#include "outputs.h"

#include "../../capture.h"
#include "../../lock.h"
#include "../hash.h"

bool outputs_wanted;

// An output that was not ready when it was asked for.
struct pending {
    struct output output;
    struct output_record *record; // NULL once it has been digested or forgotten
    unsigned askers;              // threads that are asking the driver about its event
    struct pending *next;
};

static struct outputs {
    struct lock lock; // held while digesting, so that no other thread lets the program go on
    struct pending *first;
} outputs;

static uint64_t digest_row(uint64_t digest, const uint8_t *row, size_t length) {
    uint64_t word;
    for (; length >= sizeof word; row += sizeof word, length -= sizeof word) {
        memcpy(&word, row, sizeof word);
        digest = hash_mix(digest, word);
    }
    for (; length; length--)
        digest = hash_mix(digest, *row++);
    return digest;
}

// Each step is one-to-one, so a change in one word always changes the digest.
static void digest(struct output_record *record, const struct host_rows *memory) {
    for (size_t slice = 0; slice < memory->slices; slice++)
        for (size_t row = 0; row < memory->rows; row++)
            record->digest =
                digest_row(record->digest,
                           memory->start + slice * memory->slice_pitch + row * memory->row_pitch,
                           memory->length);
    atomic_thread_fence(memory_order_release); // the process may be killed at any point
    record->has_digest = true;
}

void outputs_add(struct output output) {
    const struct host_rows *memory = &output.memory;
    struct output_record blank = {.queue = output.queue,
                                  .function = (uint16_t)output.function,
                                  .bytes =
                                      (uint64_t)memory->length * memory->rows * memory->slices};
    struct output_record *record = capture_add(RECORD_OUTPUT, &blank, sizeof blank, NULL, 0);
    struct pending *pending = record && output.event ? malloc(sizeof *pending) : NULL;
    if (pending) {
        lock_take(&outputs.lock);
        *pending = (struct pending){output, record, 0, outputs.first};
        outputs.first = pending;
        lock_release(&outputs.lock);
    } else if (output.event) {
        output.cl->clReleaseEvent(output.event);
    } else if (record) {
        digest(record, memory);
    }
}

// The caller holds the lock. Takes out those that nobody needs any more, and returns them.
static struct pending *take_settled(void) {
    struct pending *settled = NULL;
    for (struct pending **link = &outputs.first, *each; (each = *link);) {
        if (each->record || each->askers) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        each->next = settled;
        settled = each;
    }
    return settled;
}

static cl_int status_of(const struct output *output) {
    cl_int status = -1;
    output->cl->clGetEventInfo(output->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                               &status, NULL);
    return status;
}

void outputs_digest_ready(void) {
    lock_take(&outputs.lock);
    for (struct pending *each = outputs.first; each; each = each->next) {
        if (!each->record)
            continue;
        each->askers++;
        lock_release(&outputs.lock);
        cl_int status = status_of(&each->output);
        lock_take(&outputs.lock);
        each->askers--;
        if (status == CL_COMPLETE && each->record)
            digest(each->record, &each->output.memory);
        if (status <= CL_COMPLETE)
            each->record = NULL;
    }
    struct pending *settled = take_settled();
    lock_release(&outputs.lock);
    for (struct pending *next; settled; settled = next) {
        next = settled->next;
        settled->output.cl->clReleaseEvent(settled->output.event);
        free(settled);
    }
}

void outputs_forget(const void *host) {
    lock_take(&outputs.lock);
    for (struct pending *each = outputs.first; each; each = each->next)
        if (each->output.host == host)
            each->record = NULL;
    lock_release(&outputs.lock);
}

void outputs_abandon(void) {
    outputs = (struct outputs){0};
}
