#include "step.h"

#include "../../../unnoticed.h"

// The bounds for the whole process. A driver's own memory grows with the steps.
enum { MOST_STEPS = 16384, MOST_BYTES = 8 << 20 };

static atomic_size_t step_count, byte_count;

bool step_has_room(void) {
    return step_count < MOST_STEPS && byte_count < MOST_BYTES;
}

// Compares the word at an address that may not be mapped. Waiting on a futex for no time at all
// does that without a fault: it gives ETIMEDOUT if they are equal, and EFAULT if there is none.
static int compare_word(const void *address, int word) {
    UNNOTICED;
    errno = 0;
    system_sleep_while((atomic_int *)address, word, &(struct timespec){0, 0});
    return errno;
}

// Whether a value as long as a handle may be an object that some vendor's function has made. Most
// drivers begin all their objects with the same pointer. With others, any address may be one.
static bool may_be_object(const void *value, const struct kernel *kernel) {
    const void *one = kernel->object.handle, *other = kernel->program->object.handle;
    if ((uintptr_t)value % sizeof(int) || compare_word(value, 0) == EFAULT)
        return false;
    if (compare_word(one, 0) == EFAULT || compare_word(other, *(const int *)one) != ETIMEDOUT)
        return true;
    return compare_word(value, *(const int *)one) == ETIMEDOUT;
}

// Whether a value is a plain number. Zeros may also mean "no buffer": then NULL is accepted too.
static bool is_number(const struct step *step, const struct kernel *kernel, cl_uint index,
                      const struct argument *argument) {
    if (argument->size != sizeof(cl_mem))
        return true;
    const void *handle = kernel_setting(kernel, index)->handle;
    if (handle)
        return !may_be_object(handle, kernel);
    return step->library->cl.clSetKernelArg(step->range.kernel, index, sizeof handle, NULL);
}

static bool pin(struct step *step, const void *handle, uint64_t serial) {
    struct resource *resource = resource_pin(handle, serial);
    if (resource)
        step->pins[step->pin_count++] = resource;
    return resource;
}

static bool is_tested(const struct resource *resource, uint32_t kinds) {
    while (resource && kinds >> resource->kind & 1)
        resource = resource->parent;
    return !resource;
}

static enum count copy_argument(struct step *step, const struct kernel *kernel, cl_uint index,
                                const struct argument *argument, uint32_t kinds) {
    const struct setting *setting = kernel_setting(kernel, index);
    const void *value = argument->kind == KIND_VALUE ? argument + 1 : NULL;
    if (value && !is_number(step, kernel, index, argument))
        return COUNT_REPLAY_UNTESTED;
    if (argument->kind >= KIND_BUFFER) {
        if (!pin(step, setting->handle, setting->serial))
            return COUNT_REPLAY_CHANGED_OBJECT;
        if (!is_tested(step->pins[step->pin_count - 1], kinds))
            return COUNT_REPLAY_UNTESTED;
        value = &setting->handle;
    }
    bool is_refused = step->library->cl.clSetKernelArg(step->range.kernel, index, argument->size,
                                                       value) != CL_SUCCESS;
    return is_refused ? COUNT_REPLAY_REFUSED : COUNT_REPLAY_APPLIED;
}

// Not clCloneKernel, which OpenCL 2.0 lacks, and which drivers get wrong.
static struct obstacle copy_kernel(struct step *step, const struct kernel *kernel, uint32_t kinds) {
    const union opencl *cl = DRIVER(&step->library->cl);
    const struct shape *shape = &step->launch.shape;
    cl_program program = (cl_program)kernel->program->object.handle;
    cl_uint wanted = 0;
    if (!pin(step, program, kernel->program->serial))
        return (struct obstacle){COUNT_REPLAY_REFUSED, -1};
    step->range = (struct range){cl->clCreateKernel(program, shape->name->text, NULL),
                                 shape->dimensions, shape->has_offset ? shape->offset : NULL,
                                 shape->global, shape->has_local ? shape->local : NULL};
    if (!step->range.kernel ||
        cl->clGetKernelInfo(step->range.kernel, CL_KERNEL_NUM_ARGS, sizeof wanted, &wanted, NULL))
        return (struct obstacle){COUNT_REPLAY_REFUSED, -1};
    if (wanted && !kernel_setting(kernel, wanted - 1))
        return (struct obstacle){COUNT_REPLAY_UNKNOWN_ARGUMENT, (int)wanted - 1};
    FOR_EACH_ARGUMENT(argument, index, &step->launch.arguments) {
        enum count reason = copy_argument(step, kernel, (cl_uint)index, argument, kinds);
        if (reason != COUNT_REPLAY_APPLIED)
            return (struct obstacle){reason, (int)index};
    }
    return NO_OBSTACLE;
}

struct step *step_make(const struct library *library, const struct kernel *kernel,
                       const struct launch *launch, open_mask open, uint32_t kinds) {
    size_t most_pins = 1 + kernel->settings.size / sizeof(struct setting);
    struct step *step =
        step_has_room() ? calloc(1, sizeof *step + most_pins * sizeof *step->pins) : NULL;
    if (!step || !launch_copy(&step->launch, launch)) {
        free(step);
        return NULL;
    }
    step_count++;
    byte_count += launch->arguments.size;
    step->references = 1;
    step->library = library;
    step->open = open;
    step->key = launch_key(launch, open);
    step->obstacle = copy_kernel(step, kernel, kinds);
    return step;
}

bool step_is_obsolete(const struct step *step) {
    for (size_t i = 0; i < step->pin_count; i++)
        if (resource_has_ended(step->pins[i]))
            return true;
    return step->pin_count && step->pins[0]->identity != step->launch.shape.program;
}

void step_release(struct step *step) {
    if (--step->references)
        return;
    // A program's record must go before the program itself can, which is with this kernel.
    if (step->pin_count)
        resource_unpin(step->pins[0]);
    if (step->range.kernel)
        DRIVER(&step->library->cl)->clReleaseKernel(step->range.kernel);
    for (size_t i = 1; i < step->pin_count; i++)
        resource_unpin(step->pins[i]);
    step_count--;
    byte_count -= step->launch.arguments.size;
    free(step->launch.arguments.at);
    free(step);
}
