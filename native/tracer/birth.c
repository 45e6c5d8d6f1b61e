// Telling the driver's threads from the program's, by who starts them.
#include "../sample.h"
#include "binding.h"
#include "thread.h"

struct birth {
    void *(*routine)(void *), *argument;
    const char *origin;
};

static void *start_driver_thread(void *state) {
    struct birth birth = *(struct birth *)state;
    free(state);
    struct thread *thread = thread_current();
    if (thread) {
        thread->origin = birth.origin;
        sample_note_thread(thread->tid, "origin", birth.origin);
    }
    return birth.routine(birth.argument);
}

// The driver's library that starts this thread: from one of its own threads, from inside a call,
// or while it loads. NULL for a thread of the program's.
static const char *driver_origin(ptr routine) {
    const struct thread *parent = thread_existing();
    if (parent && parent->origin)
        return parent->origin;
    // dladdr takes the linker's lock. Any other thread may be one that a constructor waits for.
    bool in_call = parent && parent->in_call;
    if (!in_call && system_tid() != getpid())
        return NULL;
    Dl_info info;
    const char *library = dladdr(routine, &info) && info.dli_fname ? info.dli_fname : "";
    bool is_vendor = strstr(library, "/libOpenCL") || strstr(library, "/vendor/lib");
    return in_call || is_vendor ? library : NULL;
}

static __typeof__(&pthread_create) create;

// Looked up early, for the same lock. Another library's constructor may still come first.
__attribute__((constructor)) static void find_create(void) {
    if (!create)
        create = (__typeof__(create))binding_next("pthread_create");
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                          void *argument) {
    find_create();
    const char *origin = driver_origin((ptr)routine);
    struct birth *birth = origin ? malloc(sizeof *birth) : NULL;
    if (!birth)
        return create(id, attributes, routine, argument);
    *birth = (struct birth){routine, argument, origin};
    int error = create(id, attributes, start_driver_thread, birth);
    if (error)
        free(birth);
    return error;
}
