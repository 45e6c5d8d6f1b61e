#include "linker.h"

UNCHECKED static library_lookup *find_dlsym(void) {
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5", "LIBC"};
    void *const scopes[] = {RTLD_NEXT, RTLD_DEFAULT}; // the C library may have been loaded first
    void *found = NULL;
    for (size_t scope = 0; scope < COUNT(scopes); scope++)
        for (size_t i = 0; !found && i < COUNT(versions); i++)
            found = dlvsym(scopes[scope], "dlsym", versions[i]);
    return (library_lookup *)found;
}

UNCHECKED static void *find_hooked(library_lookup *look_up, const char *name) {
    void *volatile found = look_up(RTLD_NEXT, name) ?: look_up(RTLD_DEFAULT, name); // no tail call
    return found;
}

// The first call comes before the program has a second thread: from a constructor, at the latest.
UNCHECKED const struct linker *linker(void) {
    static struct linker real;
    if (real.dlsym)
        return &real;
    library_lookup *look_up = real.dlsym = find_dlsym();
    real.dlopen = find_hooked(look_up, "dlopen");
#if __STDC_HOSTED__
    real.dlmopen = find_hooked(look_up, "dlmopen");
#else
    real.android_dlopen_ext = find_hooked(look_up, "android_dlopen_ext");
    real.dlopen_for = look_up(real.dlopen("libdl.so", RTLD_NOW), "__loader_dlopen");
#endif
    real.pthread_create = look_up(RTLD_DEFAULT, "pthread_create");
    real.dlerror = find_hooked(look_up, "dlerror");
    real.dlerror();
    return &real;
}

void *clprobe_next(const char *name) {
    void *volatile found = linker()->dlsym(RTLD_NEXT, name); // no tail call: NEXT means after us
    return found;
}

struct kept_error {
    bool is_pending;
    char text[];
};

static pthread_key_t error_key;
static _Atomic(enum {NO_KEY, MAKING_KEY, HAS_KEY}) key_state;

void linker_keep_error(void) {
    const char *text = linker()->dlerror();
    if (!text)
        return;
    if (atomic_compare_exchange_strong(&key_state, &(__typeof__(+key_state)){NO_KEY}, MAKING_KEY))
        key_state = pthread_key_create(&error_key, free) ? NO_KEY : HAS_KEY;
    struct kept_error *kept = key_state == HAS_KEY ? malloc(sizeof *kept + strlen(text) + 1) : NULL;
    if (!kept)
        return;
    kept->is_pending = true;
    memcpy(kept->text, text, strlen(text) + 1);
    free(pthread_getspecific(error_key));
    pthread_setspecific(error_key, kept);
}

UNCHECKED char *linker_kept_error(void) {
    struct kept_error *kept = key_state == HAS_KEY ? pthread_getspecific(error_key) : NULL;
    if (!kept || !kept->is_pending)
        return NULL;
    kept->is_pending = false;
    return kept->text;
}
