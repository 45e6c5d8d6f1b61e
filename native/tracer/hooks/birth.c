// Telling the driver's threads from the program's, by who starts them.
#include "../../inside/inside.h"
#include "../../sample.h"
#include "../setup.h"
#include "call.h"

// Libraries that are part of a GPU's driver, and may start threads while they load. Where a file
// lies says nothing: a car's own services live under /vendor too.
static const char *const driver_names[] = {"libOpenCL", "libGLES_mali", "libmali",  "libCB.",
                                           "libgsl.",   "libadreno",    "libPVROCL"};

struct birth {
    void *(*routine)(void *), *argument;
    const char *origin;
};

static void *start_thread(void *state) {
    struct birth birth = *(struct birth *)state;
    free(state);
    if (process_will_record())
        inside_thread_begins((const void *)birth.routine);
    struct thread *thread = birth.origin ? thread_existing() ?: call_enrol() : NULL;
    if (thread) {
        thread->origin = birth.origin;
        sample_note_thread(system_tid(), "origin", birth.origin);
        turns_watch_thread(system_tid());
    }
    return birth.routine(birth.argument);
}

static bool is_drivers(const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    for (size_t i = 0; i < COUNT(driver_names); i++)
        if (!strncmp(name, driver_names[i], strlen(driver_names[i])))
            return true;
    return false;
}

// The driver's library that starts this thread: from one of its own threads, from inside a call,
// or while it loads. NULL for a thread of the program's.
static const char *driver_origin(const void *routine) {
    const struct thread *parent = thread_existing();
    if (parent && (parent->starting_own || parent->origin))
        return parent->starting_own ? NULL : parent->origin;
    // dladdr takes the linker's lock. Any other thread may be one that a constructor waits for.
    bool in_call = parent && parent->family;
    if (!in_call && system_tid() != getpid())
        return NULL;
    Dl_info info;
    const char *library = dladdr(routine, &info) && info.dli_fname ? info.dli_fname : "";
    return in_call || is_drivers(library) ? library : NULL;
}

static __typeof__(&pthread_create) create;

// Looked up early, for the same lock. Another library's constructor may still come first.
__attribute__((constructor)) static void find_create(void) {
    if (!create)
        create = (__typeof__(create))system_next("pthread_create");
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                          void *argument) {
    find_create();
    setup_once();
    const char *origin = driver_origin((const void *)routine);
    struct birth *birth = origin || process_will_record() ? malloc(sizeof *birth) : NULL;
    if (!birth)
        return create(id, attributes, routine, argument);
    *birth = (struct birth){routine, argument, origin};
    int error = create(id, attributes, start_thread, birth);
    if (error)
        free(birth);
    return error;
}
