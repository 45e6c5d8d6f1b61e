#include "capture.h"

#include "lock.h"

enum { GROWTH = 32 << 10 };

// No record has padding, so every ABI lays it out alike. A test holds each field against Python's.
_Static_assert(sizeof(struct span) == 184, "span");
_Static_assert(sizeof(struct block_record) == 32, "block_record");
_Static_assert(sizeof(struct timing) == 40, "timing");
_Static_assert(sizeof(struct tally) == 64, "tally");
_Static_assert(sizeof(struct growth) == 24, "growth");
_Static_assert(sizeof(struct growth_entry) == 24, "growth_entry");
_Static_assert(sizeof(struct batch) == 80, "batch");
_Static_assert(sizeof(struct launch_entry) == 32, "launch_entry");
_Static_assert(sizeof(struct turn_record) == 16, "turn_record");
_Static_assert(sizeof(struct device_time) == 32, "device_time");
_Static_assert(sizeof(struct call_record) == 56, "call_record");
_Static_assert(sizeof(struct launch_costs) == 24, "launch_costs");
_Static_assert(sizeof(struct launch_cost) == 16, "launch_cost");
_Static_assert(sizeof(struct output_record) == 24, "output_record");

struct header {
    char magic[8];
    uint32_t full;  // detail was dropped at CAPTURE_DETAIL_LIMIT
    uint32_t error; // the errno that stopped the recording
};

static struct {
    struct lock lock;
    uint8_t *base;
    _Atomic(size_t) used; // it is read without the lock, which exit in a signal handler may hold
    size_t backed;
    size_t refused_at; // the highest limit that a record has run into
    _Atomic(int64_t) grain;
    bool stopped;
    char path[4096];
} capture;

static void stop(int error) {
    char text[256];
    snprintf(text, sizeof text, "recording stopped (%s); the program goes on.", strerror(error));
    system_warn(text);
    if (capture.backed)
        ((struct header *)capture.base)->error = (uint32_t)error;
    capture.stopped = true;
}

// Real zeros, so that a full disk is an error here and not a SIGBUS later. The file is opened
// anew each time, because programs may close descriptors that they do not know.
static bool grow(void) {
    UNNOTICED;
    static const char zeros[GROWTH];
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < capture.backed + GROWTH) {
        stop(EFBIG); // going past the limit would raise SIGXFSZ
        return false;
    }
    int fd = open(capture.path, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool grown = fd >= 0 && system_write(fd, zeros, GROWTH);
    if (grown)
        capture.backed += GROWTH;
    else
        stop(errno);
    if (fd >= 0)
        close(fd);
    return grown;
}

bool capture_open(const char *path) {
    int fd = path ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    int flags = path ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    void *base = MAP_FAILED;
    if (!path || fd >= 0)
        base = mmap(NULL, CAPTURE_LIMIT, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (base == MAP_FAILED)
        stop(errno);
    if (fd >= 0)
        close(fd);
    if (base == MAP_FAILED)
        return false;

    capture.base = base;
    if (path)
        snprintf(capture.path, sizeof capture.path, "%s", path);
    else
        capture.backed = CAPTURE_LIMIT;
    if (path && !grow())
        return false;
    memcpy(base, "CLPROBE\3", 8);
    capture.used = sizeof(struct header);
    return true;
}

static size_t limit_of(enum record kind) {
    switch (kind) {
    case RECORD_TALLY:
    case RECORD_NOTE:
        return CAPTURE_LIMIT;
    case RECORD_BATCH:
    case RECORD_LAUNCHES:
    case RECORD_DEVICE_TIME:
    case RECORD_OUTPUT:
        return CAPTURE_DETAIL_LIMIT;
    default:
        return kind >= RECORD_STORY    ? CAPTURE_LIMIT
               : kind >= RECORD_STACKS ? CAPTURE_DETAIL_LIMIT
                                       : CAPTURE_COARSE_LIMIT;
    }
}

// Past the limit of detail, each megabyte lasts twice as long as the one before.
static void coarsen(void) {
    size_t megabytes = (MAX(capture.used, CAPTURE_DETAIL_LIMIT) - CAPTURE_DETAIL_LIMIT) >> 20;
    atomic_store_explicit(&capture.grain, 250 * MILLISECOND << megabytes, memory_order_relaxed);
}

static bool make_room(enum record kind, size_t size) {
    if (!capture.base || capture.stopped)
        return false;
    // Once a record has been refused, so are smaller ones of its stage: what is kept has no holes.
    size_t end = capture.used + size, limit = limit_of(kind);
    if (end > limit || limit <= capture.refused_at) {
        capture.refused_at = MAX(capture.refused_at, limit < CAPTURE_LIMIT ? limit : 0);
        ((struct header *)capture.base)->full = 1;
        return false;
    }
    while (capture.backed < end)
        if (!grow())
            return false;
    return true;
}

void *capture_add(enum record kind, const void *head, size_t head_size, const void *tail,
                  size_t tail_size) {
    size_t size = (head_size + tail_size + 7) & ~(size_t)7;
    uint8_t *payload = NULL;
    if (lock_is_mine(&capture.lock)) // a signal handler has interrupted this function
        return NULL;
    lock_take(&capture.lock);
    if (make_room(kind, 8 + size)) {
        uint32_t *prefix = (uint32_t *)(capture.base + capture.used);
        payload = (uint8_t *)(prefix + 2);
        memcpy(payload, head, head_size);
        if (tail_size)
            memcpy(payload + head_size, tail, tail_size);
        prefix[1] = (uint32_t)size;
        // The kind goes last: a reader stops at 0, and so never sees half a record.
        atomic_thread_fence(memory_order_release);
        prefix[0] = kind;
        atomic_store_explicit(&capture.used, capture.used + 8 + size, memory_order_relaxed);
        if (capture.used >= CAPTURE_CROWDED && *capture.path)
            coarsen();
    }
    lock_release(&capture.lock);
    return payload;
}

int64_t capture_grain(void) {
    return atomic_load_explicit(&capture.grain, memory_order_relaxed);
}

size_t capture_used(void) {
    return capture.used;
}

void capture_note(const char *key, const char *value) {
    struct {
        int64_t time;
        char key[248];
    } head = {.time = clock_wall()};
    snprintf(head.key, sizeof head.key, "%s", key);
    capture_add(RECORD_NOTE, &head, sizeof head.time + strlen(head.key) + 1, value, strlen(value));
}

void capture_note_number(const char *key, int64_t value) {
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)value);
    capture_note(key, text);
}

void capture_drain(void (*receive)(const uint8_t *data, size_t size)) {
    lock_take(&capture.lock);
    static size_t first; // the header goes out once, and stays
    receive(capture.base + first, capture.used - first);
    first = sizeof(struct header);
    memset(capture.base + first, 0, capture.used - first);
    capture.used = first;
    lock_release(&capture.lock);
}

void capture_abandon(void) {
    // The mapping stays: the forking thread may be in the middle of a call that points into it.
    lock_release(&capture.lock);
    capture.base = NULL;
    capture.used = capture.backed = capture.refused_at = 0;
    capture.grain = 0;
    capture.stopped = false;
}
