// Telling the driver's threads from the program's, by who starts them.
#include "../../inside/inside.h"
#include "../../sample.h"
#include "../binding/reach.h"
#include "../setup.h"
#include "call.h"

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

// The driver's library that starts this thread: from one of its own threads, from inside a call,
// or while it loads. NULL for a thread of the program's.
static const char *driver_origin(const void *routine) {
    const struct thread *parent = thread_existing();
    if (parent && (parent->starting_own || parent->origin))
        return parent->starting_own ? NULL : parent->origin;
    // Android's list of libraries is locked while a constructor runs, which may be waiting for any
    // other thread.
    bool in_call = parent && parent->family;
    if (!in_call && system_tid() != getpid())
        return NULL;
    const struct module *module = reach_module(routine);
    return in_call || module->is_drivers ? image_name(&module->image) : NULL;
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
