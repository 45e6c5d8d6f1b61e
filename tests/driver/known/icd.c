// The entry point: loads PoCL, reads the knobs, and takes over PoCL's table of functions.
#include "known.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>

cl_icd_dispatch pocl;
struct knobs knobs;
static cl_platform_id platform;

bool is(const char *knob, const char *value) {
    return knob && !strcmp(knob, value);
}

bool fault_is_due(const char *fault, atomic_long *calls) {
    return is(knobs.fault, fault) && ++*calls >= knobs.fault_at;
}

void *record_for(const void *handle, char kind, size_t size) {
    enum { BUCKETS = 4093 };
    static struct link {
        struct link *next;
        const void *handle;
        char kind;
        max_align_t record[];
    } *buckets[BUCKETS];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    struct link **place = &buckets[(uintptr_t)handle % BUCKETS];
    while (*place && ((*place)->handle != handle || (*place)->kind != kind))
        place = &(*place)->next;
    if (!*place) {
        *place = calloc(1, sizeof **place + size);
        (*place)->handle = handle;
        (*place)->kind = kind;
    }
    void *record = (*place)->record;
    pthread_mutex_unlock(&lock);
    return record;
}

static const char *text(const char *knob) {
    char variable[64];
    snprintf(variable, sizeof variable, "KNOWN_%s", knob);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)toupper(*letter);
    return getenv(variable);
}

static long number(const char *knob, long otherwise) {
    return text(knob) ? atol(text(knob)) : otherwise;
}

static void read_knobs(void) {
#define X(name) knobs.name = number(#name, 0);
    NUMBER_KNOBS(X)
#undef X
#define X(name) knobs.name = text(#name);
    TEXT_KNOBS(X)
#undef X
    knobs.replay_us = number("replay_us", knobs.enqueue_us);
    knobs.replayed_ns = number("replayed_ns", 1000);
    knobs.most_recorded = number("most_recorded", 50);
    knobs.throttle |= knobs.extensions;
}

static void take_over(void) {
    read_knobs();
    void *library = dlopen(knobs.pocl ?: "libpocl.so.2", RTLD_NOW);
    void *(*find)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    ((__typeof__(&clGetPlatformIDs))find("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
    cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
    uintptr_t page = (uintptr_t)table & -(uintptr_t)getpagesize();
    mprotect((void *)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE);
    pocl = *table;

    ledger_open();
    threads_start();
    take_device(table);
    take_identity(table);
    take_objects(table);
    take_queues(table);
    take_threads(table);
    take_transfers(table);
    take_waits(table);
}

static cl_int platform_ids(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, take_over);
    if (room && platforms)
        *platforms = platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id id, cl_platform_info query, size_t size, void *value,
                            size_t *needed) {
    return pocl.clGetPlatformInfo(id, query, size, value, needed);
}

void *clGetExtensionFunctionAddress(const char *wanted) {
    if (!strcmp(wanted, "clIcdGetPlatformIDsKHR"))
        return platform_ids;
    return strcmp(wanted, "clGetPlatformInfo") ? NULL : platform_info;
}
