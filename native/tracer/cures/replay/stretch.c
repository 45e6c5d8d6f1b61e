#include "stretch.h"

#include "../../../wait.h"
#include "../../recorder/counting.h"
#include "callbacks.h"

struct stretch *stretch_make(struct step *const *steps, uint32_t length) {
    struct stretch *stretch = calloc(1, sizeof *stretch + length * sizeof *steps);
    if (!stretch)
        return NULL;
    stretch->references = 1;
    stretch->length = length;
    for (uint32_t i = 0; i < length; i++)
        (stretch->steps[i] = steps[i])->references++;
    return stretch;
}

// A kernel that the driver refuses is marked, so that the others can be recorded without it.
void stretch_record(struct stretch *stretch, const struct replayer *replayer) {
    struct range *ranges = malloc(stretch->length * sizeof *ranges);
    size_t refused = stretch->length;
    for (uint32_t i = 0; ranges && i < stretch->length; i++)
        ranges[i] = stretch->steps[i]->range;
    if (ranges)
        replayer_try_recording(replayer, ranges, stretch->length, &stretch->recording, &refused);
    free(ranges);
    if (refused < stretch->length)
        stretch->steps[refused]->obstacle = (struct obstacle){COUNT_REPLAY_REFUSED, -1};
    if (stretch->recording)
        count_add(COUNT_RECORDINGS, 1);
    stretch->release_recording = replayer_releaser_of(replayer);
    stretch->state = stretch->recording ? STRETCH_READY : STRETCH_REFUSED;
}

bool updates_add(struct updates *updates, uint32_t place, const struct launch *launch,
                 open_mask open) {
    struct updates before = *updates;
    FOR_EACH_ARGUMENT(argument, index, &launch->arguments) {
        if (!is_open(open, index) || argument->kind != KIND_VALUE)
            continue;
        size_t length = argument_length(argument) - sizeof *argument;
        struct update *update = bytes_extend(&updates->list, sizeof *update);
        void *value = update ? bytes_extend(&updates->values, length) : NULL;
        if (!value) {
            updates->list.size = before.list.size;
            updates->values.size = before.values.size;
            return false;
        }
        *update = (struct update){place, (cl_uint)index, argument->size, NULL};
        memcpy(value, argument + 1, length);
    }
    return true;
}

// Points each update at its value, which may have moved while the list grew. Returns their number.
static size_t complete(const struct updates *updates) {
    struct update *list = (struct update *)updates->list.at;
    size_t count = updates->list.size / sizeof *list;
    for (size_t i = 0, at = 0; i < count; at += (list[i++].size + 7) & ~(size_t)7)
        list[i].value = updates->values.at + at;
    return count;
}

// Every open argument is given each time, since drivers may or may not keep the last value.
cl_int stretch_replay(const struct stretch *stretch, const struct replayer *replayer,
                      const struct updates *updates, cl_event *event) {
    return replayer_replay(replayer, stretch->recording, complete(updates),
                           (const struct update *)updates->list.at, event);
}

cl_int stretch_send_live(const struct stretch *stretch, uint32_t count,
                         const struct replayer *replayer, const struct updates *updates,
                         cl_event *event) {
    const union opencl *cl = DRIVER(&replayer->cl);
    const struct update *update = (const struct update *)updates->list.at;
    size_t updates_left = complete(updates);
    cl_int first_error = CL_SUCCESS;
    for (uint32_t place = 0; place < count; place++) {
        const struct range *range = &stretch->steps[place]->range;
        for (; updates_left && update->launch == place; update++, updates_left--) {
            cl_int status =
                cl->clSetKernelArg(range->kernel, update->argument, update->size, update->value);
            first_error = first_error ?: status;
        }
        cl_int status = cl->clEnqueueNDRangeKernel(
            replayer->queue, range->kernel, range->dimensions, range->offset, range->global,
            range->local, 0, NULL, place + 1 == count ? event : NULL);
        first_error = first_error ?: status;
    }
    return first_error;
}

static void destroy(cl_event last_event, cl_int status, void *state) {
    (void)status;
    struct stretch *stretch = state;
    if (stretch->recording)
        stretch->release_recording(stretch->recording);
    if (last_event)
        stretch->steps[0]->library->cl.clReleaseEvent(last_event);
    for (uint32_t i = 0; i < stretch->length; i++)
        step_release(stretch->steps[i]);
    free(stretch);
}

// Some drivers crash if an image, a buffer or a recording goes while work that uses it is pending.
void stretch_release(struct stretch *stretch) {
    if (--stretch->references)
        return;
    const struct library *library = stretch->steps[0]->library;
    cl_event event = stretch->last_event;
    if (!event || wait_is_over(DRIVER(&library->cl), event) ||
        callbacks_set(library, event, CL_COMPLETE, destroy, stretch, (struct point){0}))
        destroy(event, CL_COMPLETE, stretch);
}
