#include "check.h"

#if HAS_RECORDER

#include "../../recorder/counting.h"
#include "../strategy.h"
#include "trial.h"

// Launches that race, as with atomics, may agree twice by chance. So a recording is called wrong
// only if this many live runs agree with each other.
enum { LIVE_RUNS_TO_CONVICT = 6 };

// A buffer or an image that the launches may write.
struct item {
    cl_mem memory, saved;
    size_t size, region[3]; // the region is all zeros for a buffer
    uint64_t digest;        // of what was saved
    bool has_changed;
};

struct check {
    const struct replayer *replayer;
    const struct stretch *stretch;
    const struct updates *updates;
    struct bytes items;
    cl_mem scratch; // the program's memory may be closed to the host, so it is read through this
    uint64_t *words;
    cl_int error;
};

#define FOR_EACH_ITEM(item, check)                                                             \
    for (struct item *item = (struct item *)(check)->items.at;                                 \
         !(check)->error && item && (uint8_t *)item < (check)->items.at + (check)->items.size; \
         item++)

static const size_t corner[3];

static void note(struct check *check, cl_int status) {
    check->error = check->error ?: status;
}

static cl_int copy_out(const struct check *check, const struct item *item, cl_mem to) {
    const union opencl *cl = &check->replayer->cl;
    cl_command_queue queue = check->replayer->queue;
    if (item->region[0])
        return cl->clEnqueueCopyImageToBuffer(queue, item->memory, to, corner, item->region, 0, 0,
                                              NULL, NULL);
    return cl->clEnqueueCopyBuffer(queue, item->memory, to, 0, 0, item->size, 0, NULL, NULL);
}

static cl_int copy_back(const struct check *check, const struct item *item) {
    const union opencl *cl = &check->replayer->cl;
    cl_command_queue queue = check->replayer->queue;
    if (item->region[0])
        return cl->clEnqueueCopyBufferToImage(queue, item->saved, item->memory, 0, corner,
                                              item->region, 0, NULL, NULL);
    return cl->clEnqueueCopyBuffer(queue, item->saved, item->memory, 0, 0, item->size, 0, NULL,
                                   NULL);
}

static uint64_t digest_of(struct check *check, const struct item *item) {
    size_t count = (item->size + 7) / 8;
    uint64_t digest = 0;
    check->words[count - 1] = 0;
    note(check, copy_out(check, item, check->scratch)
                    ?: check->replayer->cl.clEnqueueReadBuffer(check->replayer->queue,
                                                               check->scratch, true, 0, item->size,
                                                               check->words, 0, NULL, NULL));
    for (size_t i = 0; i < count; i++)
        digest = hash_mix(digest, check->words[i]);
    return digest;
}

static void add_item(struct check *check, const struct resource *resource) {
    const union opencl *cl = &check->replayer->cl;
    // An image of a buffer is saved as that buffer. A sub-buffer is saved alone, because the rest
    // of its parent may be in use elsewhere.
    while (resource->parent && resource->kind != KIND_SUB_BUFFER)
        resource = resource->parent;
    struct item new = {.memory = (cl_mem)resource->object.handle};
    FOR_EACH_ITEM(item, check) {
        if (item->memory == new.memory)
            return;
    }
    cl_ulong flags = 0;
    note(check,
         cl->clGetMemObjectInfo(new.memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL)
             ?: cl->clGetMemObjectInfo(new.memory, CL_MEM_SIZE, sizeof new.size, &new.size, NULL));
    if (resource->kind == KIND_IMAGE) {
        size_t *sides = new.region, pixel = 0;
        note(check, cl->clGetImageInfo(new.memory, CL_IMAGE_WIDTH, sizeof pixel, sides, NULL)
                 ?: cl->clGetImageInfo(new.memory, CL_IMAGE_HEIGHT, sizeof pixel, sides + 1, NULL)
                 ?: cl->clGetImageInfo(new.memory, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL));
        sides[2] = 1;
        new.size = sides[0] * sides[1] * pixel;
    }
    if (flags & CL_MEM_READ_ONLY || !new.size)
        return;
    struct item *item = bytes_extend(&check->items, sizeof *item);
    if (item)
        *item = new;
    note(check, item ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY);
}

static cl_mem make_buffer(struct check *check, size_t size) {
    cl_int status = CL_SUCCESS;
    cl_mem made =
        check->replayer->cl.clCreateBuffer(check->replayer->context, 0, size, NULL, &status);
    note(check, status);
    return made;
}

static void save(struct check *check) {
    const struct stretch *stretch = check->stretch;
    for (struct step *const *step = stretch->steps; step < stretch->steps + stretch->length; step++)
        for (size_t i = 1; i < (*step)->pin_count; i++)
            add_item(check, (*step)->pins[i]);
    size_t largest = 1;
    FOR_EACH_ITEM(item, check) {
        largest = MAX(largest, item->size);
    }
    check->scratch = make_buffer(check, largest);
    check->words = malloc(largest + 8);
    note(check, check->words ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY);
    FOR_EACH_ITEM(item, check) {
        if ((item->saved = make_buffer(check, item->size)))
            note(check, copy_out(check, item, item->saved));
        item->digest = digest_of(check, item);
    }
}

// Runs the stretch, and restores whatever it changed. Returns a digest of what it left.
static uint64_t outcome(struct check *check, bool is_replayed) {
    const struct stretch *stretch = check->stretch;
    uint64_t all = 0;
    if (check->error)
        return all;
    note(check, is_replayed ? stretch_replay(stretch, check->replayer, check->updates, NULL)
                            : stretch_send_live(stretch, stretch->length, check->replayer,
                                                check->updates, NULL));
    // Items may overlap, so all are read before any is restored. After an error, all are restored.
    struct item *items = (struct item *)check->items.at;
    size_t count = check->items.size / sizeof *items;
    for (size_t i = 0; i < count; i++) {
        uint64_t digest = digest_of(check, &items[i]);
        items[i].has_changed = digest != items[i].digest;
        all = hash_mix(all, digest);
    }
    for (size_t i = 0; i < count; i++)
        if (items[i].has_changed || check->error)
            note(check, copy_back(check, &items[i]));
    return all;
}

static enum count compare(struct check *check) {
    uint64_t live = outcome(check, false);
    bool is_same = outcome(check, true) == live, is_steady = true;
    for (int runs = 1; is_steady && runs < (is_same ? 2 : LIVE_RUNS_TO_CONVICT); runs++)
        is_steady = outcome(check, false) == live;
    return check->error ? COUNT_CHECK_IMPOSSIBLE
           : !is_steady ? COUNT_CHECK_UNSTEADY
           : is_same    ? COUNT_CHECK_SAME
                        : COUNT_CHECK_DIFFERENT;
}

static void clean_up(struct check *check) {
    const union opencl *cl = &check->replayer->cl;
    cl->clFinish(check->replayer->queue);
    check->error = CL_SUCCESS;
    FOR_EACH_ITEM(item, check) {
        if (item->saved)
            cl->clReleaseMemObject(item->saved);
    }
    if (check->scratch)
        cl->clReleaseMemObject(check->scratch);
    free(check->items.at);
    free(check->words);
}

static bool has_what_it_takes(const union opencl *cl) {
    return cl->clGetMemObjectInfo && cl->clGetImageInfo && cl->clEnqueueCopyBuffer &&
           cl->clEnqueueCopyImageToBuffer && cl->clEnqueueCopyBufferToImage;
}

// Where the input never changes, a kernel that a recording has lost leaves the right answer behind
// from an earlier frame. So a recording of the same length is also tried on data of our own.
static bool keeps_all_kernels(const struct queue *queue, uint32_t length) {
    static atomic_uint longest;
    if (length <= longest)
        return true;
    if (!trial_of_length(queue, length))
        return false;
    longest = length;
    return true;
}

bool check_fails(const struct queue *queue, const struct replayer *replayer,
                 struct stretch *stretch, const struct updates *updates) {
    uint32_t before = stretch->replays++;
    if (!strategies.are_checked || before & stretch->replays)
        return false;
    enum count verdict = COUNT_CHECK_IMPOSSIBLE;
    if (has_what_it_takes(DRIVER(&replayer->cl))) {
        struct check check = {.replayer = replayer, .stretch = stretch, .updates = updates};
        save(&check);
        verdict = compare(&check);
        clean_up(&check);
    }
    if (verdict != COUNT_CHECK_DIFFERENT && !keeps_all_kernels(queue, stretch->length))
        verdict = COUNT_CHECK_DIFFERENT;
    count_add(verdict, 1);
    return verdict == COUNT_CHECK_DIFFERENT;
}

#endif
