#include "launch.h"

bool launch_describe(struct launch *launch, const struct kernel *kernel,
                     const struct range *range) {
    struct shape *shape = &launch->shape;
    if (kernel->opaque || !kernel->program || !kernel->name->key || !range->global ||
        range->dimensions < 1 || range->dimensions > 3)
        return false;
    __builtin_memset(shape, 0, sizeof *shape); // the padding is compared too
    shape->program = atomic_load_explicit(&kernel->program->identity, memory_order_relaxed);
    shape->name = kernel->name;
    shape->dimensions = (uint16_t)range->dimensions;
    shape->has_offset = range->offset;
    shape->has_local = range->local;
    for (cl_uint i = 0; i < range->dimensions; i++) {
        shape->offset[i] = range->offset ? range->offset[i] : 0;
        shape->global[i] = range->global[i];
        shape->local[i] = range->local ? range->local[i] : 0;
    }
    launch->arguments = kernel->arguments;
    return true;
}

bool launch_copy(struct launch *to, const struct launch *from) {
    size_t size = from->arguments.size;
    to->arguments.size = 0;
    memcpy(&to->shape, &from->shape, sizeof to->shape);
    void *room = size ? bytes_extend(&to->arguments, size) : NULL;
    if (room)
        memcpy(room, from->arguments.at, size);
    return room || !size;
}

static uint64_t mix_words(uint64_t hash, const void *words, size_t size) {
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word;
        __builtin_memcpy(&word, (const char *)words + at, sizeof word);
        hash = hash_mix(hash, word);
    }
    return hash;
}

// How much of an argument counts.
static size_t fixed_length(const struct argument *argument, size_t index, open_mask open) {
    bool is_left_out = argument->kind == KIND_VALUE && is_open(open, index);
    return is_left_out ? sizeof *argument : argument_length(argument);
}

uint64_t launch_key(const struct launch *launch, open_mask open) {
    const struct shape *shape = &launch->shape;
    uint64_t key = hash_mix(hash_mix(open, shape->program), shape->name->key);
    for (int i = 0; i < shape->dimensions; i++)
        key = hash_mix(hash_mix(key, shape->global[i]), shape->offset[i] << 12 ^ shape->local[i]);
    if (!open)
        return mix_words(key, launch->arguments.at, launch->arguments.size);
    FOR_EACH_ARGUMENT(argument, index, &launch->arguments) {
        key = mix_words(key, argument, fixed_length(argument, index, open));
    }
    return key;
}

// The argument of `b` that lies where this one of `a` does.
static const struct argument *counterpart(const struct argument *argument, const struct launch *a,
                                          const struct launch *b) {
    return (const void *)(b->arguments.at + ((const uint8_t *)argument - a->arguments.at));
}

bool launch_equals(const struct launch *a, const struct launch *b, open_mask open) {
    size_t size = a->arguments.size;
    if (size != b->arguments.size || memcmp(&a->shape, &b->shape, sizeof a->shape))
        return false;
    if (!open)
        return !size || !memcmp(a->arguments.at, b->arguments.at, size);
    FOR_EACH_ARGUMENT(argument, index, &a->arguments) {
        if (memcmp(argument, counterpart(argument, a, b), fixed_length(argument, index, open)))
            return false;
    }
    return true;
}

struct obstacle launch_obstacle(const struct launch *launch, uint32_t kinds) {
    FOR_EACH_ARGUMENT(argument, index, &launch->arguments) {
        if (kinds >> argument->kind & 1)
            continue;
        enum count reason = argument->kind == KIND_UNSET     ? COUNT_REPLAY_UNKNOWN_ARGUMENT
                            : argument->kind == KIND_SHARED  ? COUNT_REPLAY_SHARED_MEMORY
                            : argument->kind == KIND_SAMPLER ? COUNT_REPLAY_SAMPLER
                                                             : COUNT_REPLAY_UNTESTED;
        return (struct obstacle){reason, (int)index};
    }
    return NO_OBSTACLE;
}

struct obstacle launch_difference(const struct launch *a, const struct launch *b,
                                  open_mask *values) {
    struct obstacle first = NO_OBSTACLE;
    open_mask changed = 0;
    *values = 0;
    if (memcmp(&a->shape, &b->shape, sizeof a->shape))
        return (struct obstacle){COUNT_REPLAY_CHANGED_RANGE, -1};
    if (a->arguments.size != b->arguments.size)
        return (struct obstacle){COUNT_REPLAY_UNMATCHED, -1};
    FOR_EACH_ARGUMENT(argument, index, &a->arguments) {
        const struct argument *other = counterpart(argument, a, b);
        if (!memcmp(argument, other, argument_length(argument)))
            continue;
        if (argument->kind >= KIND_BUFFER || other->kind >= KIND_BUFFER)
            return (struct obstacle){COUNT_REPLAY_CHANGED_OBJECT, (int)index};
        if (argument->kind != KIND_VALUE || memcmp(argument, other, sizeof *other) || index >= 64)
            return (struct obstacle){COUNT_REPLAY_CHANGED_VALUE, (int)index};
        first = changed ? first : (struct obstacle){COUNT_REPLAY_CHANGED_VALUE, (int)index};
        changed |= (open_mask)1 << index;
    }
    *values = changed;
    return first;
}
