// libclprobe-attach.so: brings the tracer into a debuggable app, for `trace --app`.
//
// Android's runtime loads this as a debugging agent while the app starts, and gives it the app's
// data folder. It uses nothing of the runtime's. The app's libraries will live in a linker
// namespace that does not exist yet, and that inherits whatever is global in the default one. So
// the tracer goes there. clprobe/record/ writes the settings and reads the signs.
#include "../../clock.h"
#include "../../inside/signals.h"

#if __STDC_HOSTED__
#include <sys/auxv.h>
#endif

#define FOLDER "%s/code_cache/clprobe/%s"
#define LOOK_EVERY (250 * MILLISECOND)
#define CHECK_LEASE_EVERY (10 * SECOND) // once the app is at work, and being measured

// A board without a battery for its clock starts in 1970, which must not revive old settings.
enum { LONGEST_LEASE = 3600 /* seconds */ };

static char settings_path[1024], signs_path[1024];
static const char *(*ask_tracer)(bool *has_seen_a_queue);
static void (*retire_tracer)(void);

static struct sign {
    const char *library, *line;
    atomic_bool is_given;
} loaded_signs[] = {
    {.library = "/libOpenCL", .line = "opencl"},
    {.library = "/libGLESv", .line = "opengl"},
    {.library = "/libvulkan", .line = "vulkan"},
};

static void give_sign(const char *word, const char *detail) {
    char line[512];
    snprintf(line, sizeof line, "%s%s%.480s\n", word, *detail ? " " : "", detail);
    int fd = open(signs_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd >= 0) {
        system_write(fd, line, strlen(line));
        close(fd);
    }
}

// NAME=value lines. NULL if there are none, or if they have expired.
static char *read_settings(void) {
    static char text[32 << 10];
    static const char expiry[] = "CLPROBE_EXPIRES=";
    const char *line = system_read(settings_path, text, sizeof text) ? strstr(text, expiry) : NULL;
    struct timespec now;
    if (!line || clock_gettime(CLOCK_REALTIME, &now))
        return NULL;
    long long end = strtoll(line + strlen(expiry), NULL, 10);
    return end > now.tv_sec && end - now.tv_sec <= LONGEST_LEASE ? text : NULL;
}

static void put_in_environment(char *text) {
    for (char *line = text, *next; *line; line = next) {
        char *end = line + strcspn(line, "\n"), *equals = line + strcspn(line, "=\n");
        next = *end ? end + 1 : end;
        if (*equals == '=' && !strncmp(line, "CLPROBE_", strlen("CLPROBE_"))) {
            *equals = *end = '\0';
            setenv(line, equals + 1, true);
        }
    }
}

// The linker chooses the namespace by who asks, so we ask in the name of the program itself.
static void *open_in_default_namespace(const char *path) {
#if __STDC_HOSTED__
    return dlopen(path, RTLD_NOW | RTLD_GLOBAL);
#else
    void *(*open_for)(const char *, int, const void *caller) =
        dlsym(dlopen("libdl.so", RTLD_NOW), "__loader_dlopen");
    return open_for ? open_for(path, RTLD_NOW, (const void *)getauxval(AT_PHDR)) : NULL;
#endif
}

static int note_library(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    for (struct sign *sign = loaded_signs; sign < loaded_signs + COUNT(loaded_signs); sign++)
        if (library->dlpi_name && strstr(library->dlpi_name, sign->library) &&
            !atomic_exchange(&sign->is_given, true))
            give_sign("loaded", sign->line);
    return 0;
}

// True once the tracer has seen the app at work. The capture tells the rest.
static bool look(void) {
    static atomic_bool has_said_too_late;
    bool has_seen_a_queue;
    const char *missed = ask_tracer(&has_seen_a_queue);
    if (missed && !atomic_exchange(&has_said_too_late, true))
        give_sign("too-late", missed);
    dl_iterate_phdr(note_library, NULL);
    return has_seen_a_queue;
}

static void *keep_looking(void *unused) {
    prctl(PR_SET_NAME, "clprobe-attach", 0, 0, 0);
    for (bool is_at_work = false; read_settings();) {
        is_at_work = is_at_work || look();
        clock_sleep(is_at_work ? CHECK_LEASE_EVERY : LOOK_EVERY);
    }
    retire_tracer();
    return unused;
}

static void look_at_exit(void *pid) {
    if ((intptr_t)pid == getpid())
        look();
}

static void start_looking(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); // the app's signals are for its own threads
    pthread_t thread;
    if (!pthread_create(&thread, NULL, keep_looking, NULL))
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    __cxa_atexit(look_at_exit, (void *)(intptr_t)getpid(), NULL);
}

// Always 0, because the app must start whatever becomes of us.
EXPORT int Agent_OnAttach(void *runtime, const char *data_folder, void *reserved) {
    (void)runtime, (void)reserved;
    if (ask_tracer || !data_folder)
        return 0;
    snprintf(settings_path, sizeof settings_path, FOLDER, data_folder, "settings");
    char *settings = read_settings(), path[sizeof settings_path];
    if (!settings)
        return 0;
    put_in_environment(settings);
    const char *captures = getenv("CLPROBE_CAPTURE");
    if (!captures)
        return 0;
    snprintf(signs_path, sizeof signs_path, "%s/%d.agent", captures, getpid());

    snprintf(path, sizeof path, FOLDER, data_folder, "libclprobe.so");
    void *tracer = open_in_default_namespace(path);
    ask_tracer = tracer ? dlsym(tracer, "clprobe_tracer") : NULL;
    retire_tracer = ask_tracer ? dlsym(tracer, "clprobe_retire") : NULL;
    if (!retire_tracer) {
        give_sign("failed", dlerror() ?: "");
        return 0;
    }
    give_sign("attached", "");
    start_looking();
    return 0;
}
