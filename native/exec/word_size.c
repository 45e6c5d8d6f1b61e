// Gives each program the preloaded libraries of its own word size.
//
// A 64-bit phone also runs 32-bit programs, and Android's linker refuses to start a program whose
// LD_PRELOAD names a library of the other size. So `trace` puts both builds on the phone, in
// folders called clprobe-elf32 and clprobe-elf64, and preloads this file beside the tracer. At each
// exec it points the linker's variables at the folder that suits the new program.
//
// An exec may follow a vfork, so nothing here allocates or takes a lock.
#include "../system.h"

#if !__STDC_HOSTED__
#include "../../android/exec.h"
#endif

static const char folder_stem[] = "/clprobe-elf";

static int (*real_execve)(const char *, char *const[], char *const[]);
static int (*real_execvpe)(const char *, char *const[], char *const[]);

__attribute__((constructor)) static void find_the_real_functions(void) {
    real_execve = dlsym(RTLD_NEXT, "execve");
    real_execvpe = dlsym(RTLD_NEXT, "execvpe");
}

// "32" or "64". Anything but a 32-bit ELF file is run by the system's own shell or tools.
static const char *word_size(const char *path) {
    static const char elf32[] = "\177ELF\1";
    char start[sizeof elf32];
    return system_read(path, start, sizeof start) && !strcmp(start, elf32) ? "32" : "64";
}

static const char *word_size_on_path(const char *name) {
    const char *folders = strrchr(name, '/') ? NULL : getenv("PATH");
    while (folders && *folders) {
        char path[4096];
        size_t length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s%s%s", (int)length, folders, length ? "/" : "", name);
        if (!access(path, X_OK))
            return word_size(path);
        folders += length + (folders[length] == ':');
    }
    return word_size(name);
}

static bool names_our_folder(const char *setting) {
    return !strncmp(setting, "LD_", 3) && strstr(setting, folder_stem);
}

static void point_at(char *setting, const char *size) {
    while ((setting = strstr(setting, folder_stem))) {
        setting += strlen(folder_stem);
        if (!strncmp(setting, "32", 2) || !strncmp(setting, "64", 2))
            memcpy(setting, size, 2);
    }
}

// The caller's environment stays as it is, since the exec may fail.
static int exec_with(__typeof__(real_execve) exec, const char *size, const char *program,
                     char *const arguments[], char *const environment[]) {
    size_t count = 0, bytes = 0;
    for (; environment && environment[count]; count++)
        if (names_our_folder(environment[count]))
            bytes += strlen(environment[count]) + 1;

    char *settings[count + 1], text[bytes + 1], *unused = text;
    for (size_t i = 0; i < count; i++) {
        settings[i] = environment[i];
        if (names_our_folder(settings[i])) {
            size_t length = strlen(settings[i]) + 1;
            settings[i] = memcpy(unused, settings[i], length);
            point_at(settings[i], size);
            unused += length;
        }
    }
    settings[count] = NULL;
    return exec(program, arguments, settings);
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return exec_with(real_execve, word_size(path), path, arguments, environment);
}

// The C library may build the others on its own execve, out of this file's reach.
EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[]) {
    return exec_with(real_execvpe, word_size_on_path(name), name, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[]) {
    return execve(path, arguments, environ);
}

EXPORT int execvp(const char *name, char *const arguments[]) {
    return execvpe(name, arguments, environ);
}
