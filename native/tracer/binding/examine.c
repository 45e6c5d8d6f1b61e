#include "examine.h"

#include "../../inside/signals.h"
#include "../cures/strategy.h"
#include "../recorder/presence.h"
#include "doors.h"
#include "names.h"

enum { ON_ANDROID = !__STDC_HOSTED__ };

bool examine_is_needed(void) {
    return strategies.any_replay || strategies.any_flush || strategies.any_args;
}

static bool is_vendors(const struct module *module) {
    return strstr(module->image.path, "/vendor/lib") || strstr(module->image.path, "/odm/lib");
}

static bool is_androids(const struct module *module) {
    const char *path = module->image.path;
    return ON_ANDROID && (is_vendors(module) || strstr(path, "/system/lib") ||
                          strstr(path, "/system_ext/lib") || strstr(path, "/apex/"));
}

// A module that looks OpenCL's functions up must have their names.
static bool names_opencl(const struct module *module) {
    return !is_androids(module) && image_mentions(&module->image, "clEnqueue");
}

// A wrapper or an interposer: whatever it defines, it looks up again, and so comes to us.
static bool passes_calls_on(const struct module *module) {
    return module->next_definition || (!module->is_drivers && image_uses(&module->image, "dlsym"));
}

// Asking about platforms and devices changes nothing, and sees nothing that a cure could change.
static bool is_harmless(const char *name) {
    return names_start_with(name, "clGetPlatform") || names_start_with(name, "clGetDevice");
}

void examine_fail(struct verdict *verdict, const char *who, const char *does, const char *what) {
    if (!*verdict->reason)
        snprintf(verdict->reason, sizeof verdict->reason, "%s %s%s", who, does, what);
}

static void came_too_late(struct verdict *verdict, const struct module *module) {
    const char *name = image_name(&module->image);
    if (!*verdict->too_late_for)
        snprintf(verdict->too_late_for, sizeof verdict->too_late_for, "%s", name);
    examine_fail(verdict, name, EXAMINE_CAME_FIRST, "");
}

// glibc fills a slot at its first use, so there the order of the modules decides.
static bool comes_to_us(const struct module *module, const struct import *import) {
    if (!ON_ANDROID)
        return !module->is_deep;
    const struct module *target = modules_holding(*import->slot);
    return !target || passes_calls_on(target);
}

static void examine_known(const struct module *module, const struct import *import,
                          enum function function, struct verdict *verdict) {
    void *ours = doors_by_caller(function);
    if (!modules_defining(import->name)) {
        if (import->is_weak && *import->slot == ours) // the program tests this slot before it calls
            image_redirect(import->slot, NULL);
        return;
    }
    const char *name = image_name(&module->image);
    bool is_exported = image_symbol(&modules_self->image, import->name);
    if (!is_exported && !module->is_deep) { // an extension's function, linked directly
        bool is_filled = *import->slot != ours && modules_holding(*import->slot);
        if (is_filled && !image_redirect(import->slot, ours))
            examine_fail(verdict, name, "links directly to ", import->name);
    } else if (!comes_to_us(module, import) && !is_harmless(import->name)) {
        if (ON_ANDROID && !is_androids(module))
            came_too_late(verdict, module);
        else
            examine_fail(verdict, name, "is bound to the driver's own ", import->name);
    }
}

static void examine_import(const struct module *module, const struct import *import,
                           struct verdict *verdict) {
    const char *name = image_name(&module->image);
    if (names_may_be_opencl(import->name)) {
        enum function function = names_function(import->name);
        if (function != FUNCTION_COUNT)
            examine_known(module, import, function, verdict);
        else if (names_may_matter(import->name) && (!import->is_weak || *import->slot))
            examine_fail(verdict, name, "links directly to the vendor's function ", import->name);
    } else if (!strcmp(import->name, "dlvsym") && names_opencl(module)) {
        examine_fail(verdict, name, "may look OpenCL's functions up with ", import->name);
    } else if (!strcmp(import->name, "dlsym") && !comes_to_us(module, import)) {
        if (module->is_deep)
            examine_fail(verdict, name, "is bound to the C library's own ", import->name);
        else if (names_opencl(module))
            came_too_late(verdict, module);
    }
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name))
        names++;
    return *names;
}

// Points these imports at our hooks, where they now lead straight to the C library.
static void take_over(const struct module *module, const char *const *names) {
    FOR_EACH_IMPORT(each, &module->image) {
        if (!is_among(each.now.name, names))
            continue;
        const struct module *target = modules_holding(*each.now.slot);
        const char *file = target ? image_name(&target->image) : "";
        if (!strcmp(file, "libc.so") || !strcmp(file, "libdl.so"))
            image_redirect(each.now.slot, image_symbol(&modules_self->image, each.now.name));
    }
}

// In an app, the driver's namespace and Android's own libraries are older than we are, so the
// linker has given them none of our hooks.
static void reach_older_namespaces(const struct module *module) {
    static const char *const loading[] = {"android_dlopen_ext", "dlopen", NULL};
    static const char *const watched[] = {"dlsym",           "ioctl",       "pthread_create",
                                          "pthread_sigmask", "sigprocmask", NULL};
    bool is_watched = HAS_RECORDER && (module->is_drivers || is_vendors(module));
    bool loads_apps_libraries = !strcmp(image_name(&module->image), "libnativeloader.so");
    if (is_watched)
        take_over(module, watched);
    if (is_watched || (loads_apps_libraries && (HAS_RECORDER || examine_is_needed())))
        take_over(module, loading);
}

static bool uses_opencl(const struct module *module) {
    FOR_EACH_IMPORT(each, &module->image) {
        if (names_start_with(each.now.name, "clEnqueue"))
            return true;
    }
    return image_uses(&module->image, "dlsym") && names_opencl(module);
}

// On Linux the first definition wins. On Android a module is bound for good when it is loaded, and
// those that the program starts with are loaded together.
static bool keeps_calls_from(const struct module *module, const struct module *ours) {
    const struct image *image = &module->image;
    if (ON_ANDROID)
        return !ours->is_first && !module->is_drivers && !module->next_definition &&
               !image_needs(image, &ours->image) && uses_opencl(module);
    bool is_rival = image_symbol(image, "dlopen") || image_symbol(image, "clEnqueueNDRangeKernel");
    return is_rival && !passes_calls_on(module);
}

const struct module *examine_what_precedes(const struct module *ours) {
    for (const struct module *module = modules_first; module != ours; module = module->next)
        if (keeps_calls_from(module, ours))
            return module;
    return NULL;
}

void examine(struct module *module, struct verdict *verdict) {
    const struct module *rival = module == modules_self ? examine_what_precedes(module) : NULL;
    if (rival)
        came_too_late(verdict, rival);
    if (module->next_definition)
        return;
    if (ON_ANDROID)
        reach_older_namespaces(module);
    if (module->is_drivers)
        return;
    FOR_EACH_IMPORT(each, &module->image) {
        examine_import(module, &each.now, verdict);
    }
}
