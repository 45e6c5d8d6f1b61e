// Loads app.c and prints what it returns, once for each driver:
//     app_host flat APP DRIVER...
//     app_host APP_FOLDER:VENDOR_FOLDER APP DRIVER
// The second form loads it as Android loads an app's library, in a linker namespace of its own.
#include "../../../../native/system.h"

// From Android 8 on, the linker's own functions have a prefix, and some take the caller last.
static void *linker_function(const char *name) {
    void *libdl = dlopen("libdl.so", RTLD_NOW);
    return dlsym(libdl, name) ?: dlsym(libdl, name + strlen("__loader_"));
}

#define ANDROID_FUNCTION(name, result, ...) \
    result (*name)(__VA_ARGS__) = linker_function("__loader_" #name)

static void *load_as_app(char *folders, const char *app) {
    enum { ISOLATED = 1, USE_NAMESPACE = 0x200 };
    struct {
        uint64_t flags;
        void *address;
        size_t size;
        int relro_fd, fd;
        int64_t offset;
        void *namespace;
    } how = {.flags = USE_NAMESPACE};
    ANDROID_FUNCTION(android_create_namespace, void *, const char *, const char *, const char *,
                     uint64_t, const char *, void *, void *caller);
    ANDROID_FUNCTION(android_link_namespaces, bool, void *, void *, const char *);
    ANDROID_FUNCTION(android_init_namespaces, bool, const char *, const char *);
    ANDROID_FUNCTION(android_dlopen_ext, void *, const char *, int, void *, void *caller);
    void *caller = load_as_app;
    char *vendor_folder = strrchr(folders, ':');
    *vendor_folder++ = '\0';

    if (!android_link_namespaces) { // Android 7 loads public libraries first, and shares them
        dlopen("libOpenCL.so", RTLD_NOW);
        android_init_namespaces("libc.so:libdl.so:libOpenCL.so", NULL);
    }
    how.namespace = android_create_namespace("app", NULL, folders, ISOLATED, folders, NULL, caller);
    if (android_link_namespaces) {
        void *vendor = android_create_namespace("sphal", NULL, vendor_folder, ISOLATED,
                                                vendor_folder, NULL, caller);
        android_link_namespaces(vendor, NULL, "libc.so:libdl.so");
        android_link_namespaces(how.namespace, NULL, "libc.so:libdl.so");
        android_link_namespaces(how.namespace, vendor, "libOpenCL.so");
    }
    return android_dlopen_ext(app, RTLD_NOW, &how, caller);
}

int main(int count, char **words) {
    void *app =
        strcmp(words[1], "flat") ? load_as_app(words[1], words[2]) : dlopen(words[2], RTLD_NOW);
    if (!app) {
        system_warn(dlerror());
        return 1;
    }
    int (*run)(const char *) = dlsym(app, "app_run");
    for (int i = 3; i < count; i++) {
        char line[16];
        snprintf(line, sizeof line, "%d\n", run(words[i]));
        system_write(1, line, strlen(line));
    }
    return 0;
}
