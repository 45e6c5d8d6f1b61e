// Starts an app as Android does: the system's libraries, then any agent, then the app's own code.
//     app_process AGENT DATA_FOLDER [LIBRARY ARGS...]
// Without a folder, no agent is loaded. Without a library, the app only shows its window.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Android's linker puts a tracer that the agent has loaded before the C library. glibc does that
// only for a preloaded one, so the process begins again with it, and forgets its first signs.
static void attach(char **words) {
    char path[4096];
    if (getenv("LD_PRELOAD")) {
        snprintf(path, sizeof path, "%s/%d.agent", getenv("CLPROBE_CAPTURE"), getpid());
        unlink(path);
    }
    int (*on_attach)(void *, char *, void *) = dlsym(dlopen(words[1], RTLD_NOW), "Agent_OnAttach");
    on_attach(NULL, words[2], NULL);
    snprintf(path, sizeof path, "%s/code_cache/clprobe/libclprobe.so", words[2]);
    if (!getenv("LD_PRELOAD") && dlopen(path, RTLD_NOW | RTLD_NOLOAD)) {
        setenv("LD_PRELOAD", path, 1);
        execv("/proc/self/exe", words);
    }
}

int main(int count, char **words) {
    if (!dlopen("libandroid_runtime.so", RTLD_NOW) || !dlopen("libGLESv2.so", RTLD_NOW))
        return 2;
    if (*words[2])
        attach(words);
    if (count == 3)
        return pause();
    int (*run)(int, char **) = dlsym(dlopen(words[3], RTLD_NOW), "main");
    return run(count - 3, words + 3);
}
