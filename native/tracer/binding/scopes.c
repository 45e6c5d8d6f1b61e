#include "scopes.h"

#include "../../unnoticed.h"
#include "linker.h"
#include "names.h"
#include "reach.h"

atomic_bool scopes_have_global_loads;

void *scopes_find(void *scope, const char *name) {
    void *found = scope == RTLD_NEXT ? clprobe_next(name) : linker()->dlsym(scope, name);
    for (const struct module *module; found && (module = reach_module(found))->next_definition;)
        found = module->next_definition(name);
    if (!found)
        linker()->dlerror(); // which is none of the program's business
    return found;
}

// An Android app's libraries live in a linker namespace that a preloaded library cannot see into.
static void *open_loaded(const char *name, const void *caller) {
    const struct linker *real = linker();
    int flags = RTLD_LAZY | RTLD_NOLOAD;
    void *handle =
        real->dlopen_for ? real->dlopen_for(name, flags, caller) : real->dlopen(name, flags);
    if (!handle)
        real->dlerror();
    return handle;
}

static void *open_module(const struct module *module, const void *caller) {
    const char *path = module ? module->image.path : NULL;
    return path && *path ? open_loaded(path, caller) : NULL;
}

static void mark_forwarders(const struct library *library) {
    for (enum function function = 0; function < FUNCTION_COUNT; function++) {
        void *address = library_address(library, function);
        if (address && reach_module(address)->is_wrapper)
            library_note_forwarder(library, function);
    }
}

void scopes_note_wrapper(struct module *module) {
    if (atomic_exchange(&module->is_wrapper, true))
        return;
    for (size_t i = 0; i < MOST_LIBRARIES; i++)
        if (library_is_ready(&libraries[i]))
            mark_forwarders(&libraries[i]);
}

const struct library *scopes_bind(enum function function, void *address, void *scope,
                                  const void *caller) {
    const struct library *library = library_find(function, address);
    if (library)
        return library;
    UNNOTICED;
    linker_keep_error();
    // The handle is never closed, so that the table cannot outlive what it points into.
    if (!open_module(reach_module(address), caller))
        open_module(reach_module(address), address);
    library = library_bind(function, address, scopes_find, scope);
    if (library)
        mark_forwarders(library);
    return library;
}

static void *find_and_bind(void *scope, const char *name, const void *caller) {
    void *address = scopes_find(scope, name);
    enum function function = names_function(name);
    if (address && function != FUNCTION_COUNT)
        scopes_bind(function, address, scope, caller);
    return address;
}

static void *find_through(void *handle, const char *name, const void *caller) {
    void *address = handle ? find_and_bind(handle, name, caller) : NULL;
    if (handle)
        dlclose(handle);
    return address;
}

// Among the libraries that were loaded with the caller. That is where pyopencl's loader is.
static void *find_locally(const char *name, const void *caller) {
    UNNOTICED;
    linker_keep_error();
    const struct module *module = reach_module(caller);
    if (__STDC_HOSTED__ && module->is_first) // then all of them are in the global scope
        return NULL;
    return find_through(open_module(module, caller), name, caller)
               ?: find_through(open_module(module->root, caller), name, caller);
}

// On Android, what is global in our namespace may be no part of the caller's.
static void *search(void *global_scope, const char *name, const void *caller) {
    if (__STDC_HOSTED__)
        return find_and_bind(global_scope, name, caller) ?: find_locally(name, caller);
    return find_locally(name, caller) ?: find_and_bind(global_scope, name, caller);
}

// Some wrappers ask at every call. An answer holds for good, since its library stays loaded and
// scopes grow only at their ends.
void *scopes_find_default(const char *name, const void *caller) {
    enum function function = names_function(name);
    if (function == FUNCTION_COUNT)
        return search(RTLD_DEFAULT, name, caller);
    atomic_uchar *known = &reach_module(caller)->default_libraries[function];
    if (*known) {
        if (__STDC_HOSTED__)
            linker()->dlerror(); // as a look-up that succeeds would
        return library_address(&libraries[*known - 1], function);
    }
    void *address = search(RTLD_DEFAULT, name, caller);
    const struct library *library = address ? library_find(function, address) : NULL;
    *known = library ? (unsigned char)(library - libraries + 1) : 0;
    return address;
}

struct guess {
    const char *name;
    const void *caller;
    void *address;
};

// The definition that the linker would choose, where the modules alone make that plain.
static void find_obvious(void *state, bool is_whole) {
    struct guess *guess = state;
    const struct module *caller = modules_holding(guess->caller);
    void *any = NULL, *global = NULL, *local = NULL;
    unsigned count = 0;
    FOR_EACH_MODULE(module) {
        void *address = module->next_definition ? NULL : image_symbol(&module->image, guess->name);
        if (!address || (__STDC_HOSTED__ && modules_precede(module, modules_self)))
            continue;
        any = address, count++;
        if (!global && __STDC_HOSTED__ && module->is_first)
            global = address;
        if (module == caller || (!local && caller && image_needs(&caller->image, &module->image)))
            local = address;
    }
    if (is_whole)
        guess->address = count == 1 ? any : global ?: scopes_have_global_loads ? NULL : local;
}

const struct library *scopes_resolve(enum function function, const void *caller) {
    // Without the linker if we can: a constructor that holds its lock may be waiting for us.
    struct guess guess = {opencl_names[function], caller, NULL};
    reach_visit(find_obvious, &guess);
    const struct library *library = guess.address ? library_find(function, guess.address) : NULL;
    if (library)
        return library;
    UNNOTICED;
    linker_keep_error();
    void *address = search(RTLD_NEXT, guess.name, caller);
    if (!__STDC_HOSTED__ && !address) // Android 7 hides an app's own library, but not the vendor's
        address = find_through(open_loaded("libOpenCL.so", caller), guess.name, caller);
    return address ? library_find(function, address) : NULL;
}
