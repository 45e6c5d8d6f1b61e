// Stands in for the process of an Android app. Each argument is a step:
//     vendor=FOLDER   makes the driver's linker namespace
//     attach=AGENT    loads a start-up agent, and gives it the folder in DATA
//     app=FOLDER      makes the namespace of the app's libraries
//     load=LIBRARY    loads one, as System.loadLibrary does if that namespace exists
//     remove=FILE     removes it, and gives other threads a second to notice
//     run=DRIVER      runs app.c, and prints what it returns
#include "../../../../native/clock.h"

EXPORT __attribute__((weak)) int unlink(const char *);

#define SYSTEMS "libc.so:libdl.so:liblog.so"
enum { ISOLATED = 1, USE_NAMESPACE = 0x200 };

// From Android 8 on, the linker's own functions have a prefix, and some take the caller last.
static void *linker_function(const char *name) {
    void *libdl = dlopen("libdl.so", RTLD_NOW);
    return dlsym(libdl, name) ?: dlsym(libdl, name + strlen("__loader_"));
}

static struct {
    uint64_t flags;
    void *address;
    size_t size;
    int relro_fd, fd;
    int64_t offset;
    void *namespace;
} how = {.flags = USE_NAMESPACE};

static void *vendor_namespace, *(*load_into)(const char *, const void *how);
static int (*run)(const char *);

static void *needed(void *answer) {
    if (!answer) {
        system_warn(dlerror());
        _exit(1);
    }
    return answer;
}

static void *make_namespace(const char *name, const char *folder) {
    void *(*create)(const char *, const char *, const char *, uint64_t, const char *, void *,
                    void *caller) = linker_function("__loader_android_create_namespace");
    bool (*link)(void *, void *, const char *) =
        linker_function("__loader_android_link_namespaces");
    void *made = needed(create(name, NULL, folder, ISOLATED, folder, NULL, make_namespace));
    if (link)
        link(made, NULL, SYSTEMS);
    if (link && vendor_namespace)
        link(made, vendor_namespace, "libOpenCL.so");
    return made;
}

static void prepare_system(const char *vendor_folder) {
    load_into = dlsym(needed(dlopen("libnativeloader.so", RTLD_NOW)), "load_into");
    bool (*share)(const char *, const char *) = linker_function("__loader_android_init_namespaces");
    if (share) { // Android 7 loads public libraries first, and shares them
        needed(dlopen("libOpenCL.so", RTLD_NOW));
        share("libc.so:libdl.so:libOpenCL.so", NULL);
    } else {
        vendor_namespace = make_namespace("sphal", vendor_folder);
    }
}

static void take_step(const char *step, const char *value) {
    char line[16];
    if (!strcmp(step, "vendor")) {
        prepare_system(value);
    } else if (!strcmp(step, "attach")) {
        int (*attach)(void *, const char *, void *) =
            dlsym(needed(dlopen(value, RTLD_NOW)), "Agent_OnAttach");
        needed(attach(NULL, getenv("DATA"), NULL) ? NULL : line);
    } else if (!strcmp(step, "remove")) {
        unlink(value);
        clock_sleep(SECOND);
    } else if (!strcmp(step, "app")) {
        how.namespace = make_namespace("app", value);
    } else if (!strcmp(step, "load")) {
        void *library = needed(how.namespace ? load_into(value, &how) : dlopen(value, RTLD_NOW));
        run = dlsym(library, "app_run") ?: (void *)run;
    } else {
        snprintf(line, sizeof line, "%d\n", run(value));
        system_write(1, line, strlen(line));
    }
}

int main(int count, char **words) {
    for (int i = 1; i < count; i++) {
        char *equals = strchr(words[i], '=');
        *equals = '\0';
        take_step(words[i], equals + 1);
    }
    return 0;
}
