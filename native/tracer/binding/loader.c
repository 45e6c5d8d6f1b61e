// Our stand-ins for the dynamic linker's functions, for programs that load OpenCL themselves.
//
// The linker looks at the return address to see who asks, so each ends by jumping to the real one.
#include "../hooks/call.h"
#include "../hooks/unknown.h"
#include "../shipped/shipped.h"
#include "entries.h"
#include "linker.h"
#include "names.h"
#include "reach.h"
#include "scopes.h"

#if __has_attribute(musttail)
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL // older GCC makes one at -O2
#endif
#define OUT_OF_LINE __attribute__((noinline))
#define CALLER __builtin_return_address(0)

// Where only we define a function, the linker is asked for it with this in front. It then fails
// in its own words, and dlerror takes the mark out of them.
#define MARK "\1"

static const char *marked(const char *name) {
    static char names[FUNCTION_COUNT][64];
    enum function function = names_function(name);
    if (function == FUNCTION_COUNT)
        return name;
    if (!*names[function])
        snprintf(names[function], sizeof *names, MARK "%s", name);
    return names[function];
}

// Any call to the linker ends the thread's last load. In glibc it also clears the last error.
UNCHECKED static void begin(void) {
    if (__STDC_HOSTED__)
        linker_kept_error();
    if (loads_under_way)
        reach_end_loads();
}

// MNN, Paddle-Lite and TVM define OpenCL's functions, which only call pointers from dlsym. They ask
// for all of those at once, or each function asks for its own.
static void note_if_wrapper(struct module *asker, enum function function) {
    if (asker->is_wrapper)
        return;
    const struct thread *thread = thread_existing();
    const struct library *called = thread && thread->family ? thread->family : NULL;
    bool asks_for_its_own = called && thread->function == (int)function &&
                            image_holds(&asker->image, library_address(called, function));
    if (asks_for_its_own || function == FUNCTION_clEnqueueNDRangeKernel)
        scopes_note_wrapper(asker);
}

// Either an address for the program, or else the name to ask the real dlsym for.
struct answer {
    void *address;
    const char *name;
};

struct question {
    const struct module *asker;
    const char *name;
    bool comes_to_us, is_defined, is_interposer;
};

static void consider(void *state, bool is_whole) {
    (void)is_whole;
    struct question *question = state;
    const struct image *image = &question->asker->image;
    question->comes_to_us = modules_precede(question->asker, modules_self) &&
                            image_symbol(&modules_self->image, question->name);
    question->is_defined = modules_defining(question->name);
    question->is_interposer =
        image_symbol(image, question->name) || image_symbol(image, "clEnqueueNDRangeKernel");
}

// Only the linker knows what comes next after the asker, so we cannot put our own in its place.
static struct answer look_up_next(const struct module *asker, const char *name) {
    struct question question = {.asker = asker, .name = name};
    reach_visit(consider, &question);
    if (question.comes_to_us)
        return (struct answer){NULL, scopes_find(RTLD_NEXT, name) ? name : marked(name)};
    if (question.is_defined && !question.is_interposer) // which stands between us and the driver
        reach_lose(image_name(&asker->image), "uses RTLD_NEXT to look up ", name);
    return (struct answer){NULL, name};
}

OUT_OF_LINE static struct answer look_up(void *scope, const char *name, const void *caller) {
    struct module *asker = reach_module(caller);
    enum function function = names_function(name);
    if (shipped_stands_aside() || asker->next_definition ||
        (asker->is_drivers && call_is_from_driver()) ||
        (function == FUNCTION_COUNT && !names_may_matter(name)))
        return (struct answer){NULL, name};
    if (scope == RTLD_NEXT)
        return look_up_next(asker, name);

    void *address =
        scope == RTLD_DEFAULT ? scopes_find_default(name, caller) : scopes_find(scope, name);
    if (!address)
        return (struct answer){NULL, marked(name)};
    if (function == FUNCTION_COUNT)
        return (struct answer){unknown_substitute(name, address), NULL};
    if (!image_holds(&asker->image, address))
        note_if_wrapper(asker, function);
    const struct library *library = scopes_bind(function, address, scope, caller);
    return (struct answer){entries_substitute(library, function, address), NULL};
}

EXPORT UNCHECKED void *dlsym(void *scope, const char *name) {
    library_lookup *real = linker()->dlsym;
    begin();
    if (names_may_be_opencl(name)) {
        struct answer answer = look_up(scope, name, CALLER);
        if (answer.address)
            return answer.address;
        name = answer.name;
    }
    TAIL_CALL return real(scope, name);
}

EXPORT UNCHECKED char *dlerror(void) {
    char *text = linker()->dlerror(), *kept = linker_kept_error();
    char *mark = text ? strstr(text, MARK) : NULL;
    if (mark)
        memmove(mark, mark + 1, strlen(mark));
    if (loads_under_way)
        reach_end_loads();
    return text ?: kept;
}

OUT_OF_LINE static void before_loading(const char *name, int flags, const void *caller) {
    begin();
#if __STDC_HOSTED__
    bool is_deep = flags & RTLD_DEEPBIND;
    if (name && flags & RTLD_GLOBAL)
        scopes_have_global_loads = true;
#else
    bool is_deep = false;
#endif
    if (name && !(flags & RTLD_NOLOAD))
        reach_expect(name, is_deep, caller);
}

EXPORT void *dlopen(const char *name, int flags) {
    __auto_type real = linker()->dlopen;
    before_loading(name, flags, CALLER);
    TAIL_CALL return real(name, flags);
}

#if __STDC_HOSTED__
// Another namespace has a C library of its own, and its modules are hidden from us.
EXPORT void *dlmopen(Lmid_t space, const char *name, int flags) {
    __auto_type real = linker()->dlmopen;
    if (space == LM_ID_BASE)
        before_loading(name, flags, CALLER);
    else if (name && !reach_module(CALLER)->is_drivers && !shipped_stands_aside())
        reach_lose(image_name(&(struct image){.path = name}), "is loaded with dlmopen", "");
    TAIL_CALL return real(space, name, flags);
}
#else
EXPORT void *android_dlopen_ext(const char *name, int flags, const void *how) {
    __auto_type real = linker()->android_dlopen_ext;
    before_loading(name, flags, CALLER);
    TAIL_CALL return real(name, flags, how);
}
#endif
