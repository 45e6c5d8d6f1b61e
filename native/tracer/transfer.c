#include "transfer.h"

#include "call.h"
#include "waits.h"

enum { SAMPLE_EVERY = 16 };

// Transfers of nearly the same size share an estimate, so that changing sizes still find one.
static struct copy_estimate *estimate_for(const struct transfer *transfer) {
    int shift = MAX(60 - __builtin_clzll(transfer->bytes | 1), 0);
    uint64_t key = hash_mix(transfer->function + 1, transfer->bytes >> shift << shift);
    struct copy_estimate *estimates = transfer->thread->estimates, *estimate = NULL;
    for (size_t step = 0; step < 4; step++) {
        estimate = &estimates[((size_t)(key >> 40) + step) % SITES];
        if (estimate->key == key || !estimate->key)
            break;
    }
    if (estimate->key != key)
        *estimate = (struct copy_estimate){.key = key};
    return estimate;
}

static int64_t median(int64_t a, int64_t b, int64_t c) {
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

// Without a sample, all of the call counts as wait.
static struct cost copy_part(const struct copy_estimate *estimate, struct cost whole) {
    const struct cost *samples = estimate->samples;
    return (struct cost){
        MIN(whole.cpu, median(samples[0].cpu, samples[1].cpu, samples[2].cpu)),
        MIN(whole.wall, median(samples[0].wall, samples[1].wall, samples[2].wall))};
}

static bool may_have_to_wait(const struct transfer *transfer) {
    const struct thread *thread = transfer->thread;
    if (!transfer->blocking || transfer->waits)
        return transfer->blocking;
    if (transfer->phase == PHASE_UPLOAD)
        return thread->unwaited;
    return !thread->launches || thread->drained_queue != transfer->queue;
}

// Now and then, wait first and copy afterwards: that shows what the copy alone costs.
static bool drain_for_sample(struct transfer *transfer) {
    struct copy_estimate *estimate = transfer->estimate = estimate_for(transfer);
    bool due = estimate->calls++ % SAMPLE_EVERY == 0 || estimate->count < COUNT(estimate->samples);
    if (!due || !waits_may_drain(transfer->queue))
        return false;
    if (transfer->waits && transfer->wait_list)
        cl.clWaitForEvents(transfer->waits, transfer->wait_list);
    cl.clFinish(transfer->queue);
    call_book(transfer->thread, PHASE_WAIT, thread_lap(transfer->thread));
    return true;
}

void transfer_begin(struct transfer *transfer) {
    struct thread *thread = transfer->thread = call_begin();
    if (!thread || !may_have_to_wait(transfer))
        return;
    if (waits_are_replaced()) {
        transfer->mode = TRANSFER_REPLACED;
        transfer->blocking = false;
        transfer->program_event = (ptr *)transfer->event;
        transfer->event = &transfer->own_event;
    } else if (thread->recording) {
        transfer->mode = drain_for_sample(transfer) ? TRANSFER_DRAINED : TRANSFER_MIXED;
    }
}

static cl_int finish_replaced(struct transfer *transfer) {
    waits_sleep(transfer->thread, transfer->own_event);
    cl_int status = cl.clWaitForEvents(1, &transfer->own_event);
    if (transfer->program_event && status == CL_SUCCESS)
        *transfer->program_event = transfer->own_event;
    else
        cl.clReleaseEvent(transfer->own_event);
    call_book(transfer->thread, PHASE_WAIT, thread_lap(transfer->thread));
    return status;
}

static void count_bytes(const struct transfer *transfer) {
    struct thread *thread = transfer->thread;
    size_t unit = 1;
    if (transfer->image && cl.clGetImageInfo)
        cl.clGetImageInfo(transfer->image, CL_IMAGE_ELEMENT_SIZE, sizeof unit, &unit, NULL);
    if (transfer->phase == PHASE_UPLOAD)
        thread->span->uploaded += (int64_t)(transfer->bytes * unit);
    if (transfer->phase == PHASE_READBACK)
        thread->span->downloaded += (int64_t)(transfer->bytes * unit);
    process_note_device(transfer->queue, false);
}

cl_int transfer_end(struct transfer *transfer, cl_int status) {
    struct thread *thread = transfer->thread;
    if (!thread)
        return status;
    struct cost whole = thread_lap(thread), copy = whole;
    struct copy_estimate *estimate = transfer->estimate;
    if (transfer->mode == TRANSFER_DRAINED && status == CL_SUCCESS)
        estimate->samples[estimate->count++ % COUNT(estimate->samples)] = whole;
    if (transfer->mode == TRANSFER_MIXED) {
        copy = copy_part(estimate, whole);
        call_book(thread, PHASE_WAIT, (struct cost){whole.cpu - copy.cpu, whole.wall - copy.wall});
        thread->span->flags |= estimate->count ? SPAN_SPLIT : SPAN_UNSPLIT;
    }
    call_book(thread, transfer->phase, copy);
    if (transfer->mode == TRANSFER_REPLACED && status == CL_SUCCESS)
        status = finish_replaced(transfer);
    if (status == CL_SUCCESS && thread->recording)
        count_bytes(transfer);
    call_leave(thread, transfer->function);
    if (status != CL_SUCCESS)
        return status;

    bool blocked = transfer->blocking || transfer->mode == TRANSFER_REPLACED;
    if (blocked && (transfer->phase != PHASE_UPLOAD || thread->unwaited)) {
        thread->drained_queue = transfer->queue;
        waits_ended(thread, 0);
    } else if (transfer->phase == PHASE_READBACK && thread->batch_size) {
        thread_close_span(thread, 0); // asking for the output ends a batch, whoever waits for it
    }
    return status;
}
