// Keeps the preloaded libraries loadable by each program that a traced one starts.
//
// Android's linker refuses to start a program whose LD_PRELOAD it cannot load, and that happens in
// two ways. A 64-bit phone also runs 32-bit programs, which need libraries of their own word size.
// And a vendor's program may load only from its own folders and from LD_LIBRARY_PATH, which scripts
// often set anew. So `trace` puts the builds in folders called clprobe-elf32 and clprobe-elf64, and
// preloads this file beside the tracer. At each exec it points both variables at the right folder.
//
// An exec may follow a vfork, so nothing here allocates or takes a lock.
#include "../system.h"

#if !__STDC_HOSTED__
#include "../../android/exec.h"
#endif

#define PRELOAD "LD_PRELOAD="
#define LIBRARY_PATH "LD_LIBRARY_PATH="

enum { LONGEST_PATH = 4096 };

static const char folder_stem[] = "/clprobe-elf";
static char own_folder[LONGEST_PATH];

static int (*real_execve)(const char *, char *const[], char *const[]);
static int (*real_execvpe)(const char *, char *const[], char *const[]);

__attribute__((constructor)) static void set_up(void) {
    real_execve = dlsym(RTLD_NEXT, "execve");
    real_execvpe = dlsym(RTLD_NEXT, "execvpe");
    Dl_info self;
    const char *name = dladdr(own_folder, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (name)
        snprintf(own_folder, sizeof own_folder, "%.*s", (int)(name - self.dli_fname),
                 self.dli_fname);
}

// "32" or "64". Anything but an ELF file is run by the system's own shell or tools.
static const char *word_size(const char *path) {
    char start[sizeof "\177ELF\1"];
    bool is_elf = system_read(path, start, sizeof start) && !strncmp(start, "\177ELF", 4);
    if (!is_elf && !system_read("/system/bin/sh", start, sizeof start))
        return "64";
    return start[4] == 1 ? "32" : "64";
}

static const char *word_size_on_path(const char *name) {
    const char *folders = strrchr(name, '/') ? NULL : getenv("PATH");
    while (folders && *folders) {
        char path[LONGEST_PATH];
        size_t length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s%s%s", (int)length, folders, length ? "/" : "", name);
        if (!access(path, X_OK))
            return word_size(path);
        folders += length + (folders[length] == ':');
    }
    return word_size(name);
}

static void point_at(char *setting, const char *size) {
    while ((setting = strstr(setting, folder_stem))) {
        setting += strlen(folder_stem);
        if (!strncmp(setting, "32", 2) || !strncmp(setting, "64", 2))
            memcpy(setting, size, 2);
    }
}

// For a program of a word size that clprobe has no build for. It then runs untraced.
static void drop_our_libraries(char *list) {
    for (char *entry = list; *entry;) {
        size_t length = strcspn(entry, ":");
        char *next = entry + length + (entry[length] == ':'), *ours = strstr(entry, "libclprobe");
        if (ours && ours < next)
            memmove(entry, next, strlen(next) + 1);
        else
            entry = next;
    }
}

static bool is_setting(const char *setting, const char *name) {
    return !strncmp(setting, name, strlen(name));
}

static const char *find(char *const environment[], const char *name) {
    for (; environment && *environment; environment++)
        if (is_setting(*environment, name))
            return *environment;
    return name;
}

// The caller's environment stays as it is, since the exec may fail.
static int exec_with(__typeof__(real_execve) exec, const char *size, const char *program,
                     char *const arguments[], char *const environment[]) {
    const char *old_preload = find(environment, PRELOAD),
               *old_path = find(environment, LIBRARY_PATH);
    if (!strstr(old_preload, "libclprobe"))
        return exec(program, arguments, environment);

    char folder[strlen(own_folder) + 1], preload[strlen(old_preload) + 1];
    char path[strlen(old_path) + 1 + sizeof folder];
    bool has_folder = strstr(old_path, folder_stem), is_empty = !strcmp(old_path, LIBRARY_PATH);
    snprintf(path, sizeof path, "%s%s%s", old_path, has_folder || is_empty ? "" : ":",
             has_folder ? "" : own_folder);
    point_at(path, size);
    point_at(memcpy(preload, old_preload, sizeof preload), size);
    point_at(memcpy(folder, own_folder, sizeof folder), size);
    if (access(folder, X_OK))
        drop_our_libraries(preload + strlen(PRELOAD));

    size_t count = 0, kept = 0;
    while (environment[count])
        count++;
    char *settings[count + 2];
    for (size_t i = 0; i < count; i++)
        if (!is_setting(environment[i], PRELOAD) && !is_setting(environment[i], LIBRARY_PATH))
            settings[kept++] = environment[i];
    settings[kept++] = preload;
    settings[kept++] = path;
    settings[kept] = NULL;
    return exec(program, arguments, settings);
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return exec_with(real_execve, word_size(path), path, arguments, environment);
}

// Bionic's posix_spawn, execl, system and popen all come to the functions in this file.
EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[]) {
    return exec_with(real_execvpe, word_size_on_path(name), name, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[]) {
    return execve(path, arguments, environ);
}

EXPORT int execvp(const char *name, char *const arguments[]) {
    return execvpe(name, arguments, environ);
}
