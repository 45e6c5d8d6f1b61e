#include "census.h"

#include "../../../lock.h"
#include "../../hash.h"
#include "records.h"

// A leak may run to millions of objects, which is more than objects/table.h is made for.
enum { BUCKETS = 1 << 15, MOST_OBJECTS = 1 << 18, MOST_PREPARATIONS = 1 << 14 };
enum { MEMORY_SIZE = 0x1102, MEMORY_PARENT = 0x1107 }; // for clGetMemObjectInfo

struct held {
    const void *handle;
    uint64_t bytes;
    uint32_t next; // in its bucket, or among the vacant. Place 0 stands for none.
    uint32_t references, function;
};

static struct census {
    struct lock lock;
    struct {
        uint32_t buckets[BUCKETS];
        struct held at[MOST_OBJECTS];
    } *table;
    uint32_t vacant;
    atomic_uint used, preparations;
    struct census_entry live[FUNCTION_COUNT];
} census;

// False in a signal handler that has interrupted the census, or if memory has run out.
static bool enter(void) {
    if (lock_is_mine(&census.lock))
        return false;
    lock_take(&census.lock);
    if (!census.table && !(census.table = calloc(1, sizeof *census.table)))
        lock_release(&census.lock);
    return census.table;
}

static uint32_t *bucket_of(const void *handle) {
    return &census.table->buckets[hash_slot((uintptr_t)handle, BUCKETS)];
}

// The link that leads to the handle's place, or the 0 at the end of its bucket.
static uint32_t *link_to(const void *handle) {
    uint32_t *link = bucket_of(handle);
    while (*link && census.table->at[*link].handle != handle)
        link = &census.table->at[*link].next;
    return link;
}

static void vacate(uint32_t *link) {
    uint32_t place = *link;
    *link = census.table->at[place].next;
    census.table->at[place].next = census.vacant;
    census.vacant = place;
}

static void remove_object(uint32_t *link) {
    const struct held *held = &census.table->at[*link];
    census.live[held->function].objects--;
    census.live[held->function].bytes -= (int64_t)held->bytes;
    vacate(link);
}

// In a full table, the bucket's oldest object makes way. It is taken to have leaked, and stays
// in the counts.
static uint32_t find_place(const void *handle) {
    if (!census.vacant && census.used + 1 < MOST_OBJECTS)
        return ++census.used;
    if (!census.vacant && *bucket_of(handle))
        vacate(bucket_of(handle));
    uint32_t place = census.vacant;
    census.vacant = census.table->at[place].next;
    return place;
}

void census_add(enum function function, const void *handle, uint64_t bytes) {
    if (!handle || !enter())
        return;
    if (*link_to(handle)) // its release went past the hooks
        remove_object(link_to(handle));
    uint32_t place = find_place(handle);
    if (place) {
        census.table->at[place] = (struct held){handle, bytes, 0, 1, function};
        *link_to(handle) = place;
        census.live[function].objects++;
        census.live[function].bytes += (int64_t)bytes;
    }
    lock_release(&census.lock);
}

void census_retain(const void *handle) {
    if (!handle || !enter())
        return;
    uint32_t place = *link_to(handle);
    if (place)
        census.table->at[place].references++;
    lock_release(&census.lock);
}

void census_release(const void *handle) {
    if (!handle || !enter())
        return;
    uint32_t *link = link_to(handle);
    if (*link && --census.table->at[*link].references == 0)
        remove_object(link);
    lock_release(&census.lock);
}

static void note_preparation(enum preparation_kind kind, enum function function, int64_t begin) {
    struct preparation preparation = {kind, function, begin, clock_wall()};
    if (census.preparations < MOST_PREPARATIONS) {
        census.preparations++;
        capture_add(RECORD_PREPARATION, &preparation, sizeof preparation, NULL, 0);
    }
}

// A sub-buffer, or an image made from a buffer, has no memory of its own.
static uint64_t weigh(const union opencl *cl, enum function function, cl_mem memory,
                      int64_t begin) {
    cl_mem parent = NULL;
    cl_ulong flags = 0;
    size_t size = 0;
    if (!cl->clGetMemObjectInfo)
        return 0;
    cl->clGetMemObjectInfo(memory, MEMORY_PARENT, sizeof parent, &parent, NULL);
    if (parent)
        return 0;
    cl->clGetMemObjectInfo(memory, MEMORY_SIZE, sizeof size, &size, NULL);
    cl->clGetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    if (flags & CL_MEM_COPY_HOST_PTR)
        note_preparation(PREPARATION_UPLOADING, function, begin);
    return size;
}

void census_made(const union opencl *cl, enum function function, const void *handle,
                 int64_t begin) {
    if (!handle)
        return;
    uint64_t bytes = 0;
    switch (function) {
    case FUNCTION_clCreateBuffer:
    case FUNCTION_clCreateBufferWithProperties:
    case FUNCTION_clCreateImage:
    case FUNCTION_clCreateImage2D:
    case FUNCTION_clCreateImage3D:
        bytes = weigh(cl, function, (cl_mem)handle, begin);
        break;
    case FUNCTION_clCreateProgramWithBinary:
        note_preparation(PREPARATION_LOADING, function, begin);
        break;
    case FUNCTION_clLinkProgram:
        note_preparation(PREPARATION_BUILDING, function, begin);
        break;
    default:
        break;
    }
    census_add(function, handle, bytes);
}

void census_built(enum function function, const void *program, int64_t begin) {
    if (!enter())
        return;
    uint32_t place = *link_to(program);
    bool is_binary =
        place && census.table->at[place].function == FUNCTION_clCreateProgramWithBinary;
    lock_release(&census.lock);
    note_preparation(is_binary ? PREPARATION_LOADING : PREPARATION_BUILDING, function, begin);
}

// This may run at exit, so it does not wait for the lock for long.
void census_record(int64_t now) {
    static struct census_entry entries[FUNCTION_COUNT];
    size_t count = 0;
    if (lock_is_mine(&census.lock) || !lock_within(&census.lock, MILLISECOND))
        return;
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        if (census.live[function].objects) {
            entries[count] = census.live[function];
            entries[count++].function = function;
        }
    }
    lock_release(&census.lock);
    capture_add(RECORD_CENSUS, &now, sizeof now, entries, count * sizeof *entries);
}

size_t census_own_bytes(void) {
    return census.used * sizeof(struct held);
}

void census_abandon(void) {
    memset(&census, 0, sizeof census);
}
