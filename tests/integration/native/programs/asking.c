// Prints what the dynamic linker answers to a program that is not linked to OpenCL.
//     asking PLUGIN
// With -DPLUGIN this is the plugin, which is linked to the null driver and finds it by its RUNPATH.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#define WEAK __attribute__((weak))

static void ask(const char *where, void *scope) {
    static const char *const names[] = {"clFinish", "clCloneKernel", "clNewRecordingQCOM",
                                        "clEnqueueMissingVENDOR", "printf"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        errno = EDOM;
        void *found = dlsym(scope, names[i]);
        int error = found ? errno : EDOM;
        const char *text = dlerror();
        printf("%s, %s: %d %d %s\n", where, names[i], !!found, error, text ?: "no error");
    }
}

#ifdef PLUGIN
int clFinish(void *), clFlush(void *) WEAK, clCloneKernel(void *) WEAK;

void plugin_run(void) {
    dlopen("libmissing.so", RTLD_NOW);
    errno = EDOM;
    int status = clFinish(NULL), error = errno;
    printf("after a first call: %d %d %s\n", status, error, dlerror() ?: "no error");
    printf("weak, in a plugin: %d %d\n", !!clFlush, !!clCloneKernel);
    ask("default, in a plugin", RTLD_DEFAULT);
    ask("next, in a plugin", RTLD_NEXT);
    printf("by its RUNPATH: %d\n", !!dlopen("libbeside.so", RTLD_NOW));
}

static void *finish(void *unused) {
    clFinish(NULL);
    return unused;
}

// The linker holds its lock while this waits.
__attribute__((constructor)) static void wait_for_a_call(void) {
    pthread_t thread;
    if (dlopen("libnull.so", RTLD_NOW | RTLD_NOLOAD) && dlsym(RTLD_DEFAULT, "has_run") &&
        *(int *)dlsym(RTLD_DEFAULT, "has_run") && !pthread_create(&thread, NULL, finish, NULL))
        pthread_join(thread, NULL);
}
#else
int clGetPlatformIDs(void) WEAK, clNewRecordingQCOM(void) WEAK;
int has_run;

int main(int count, char **words) {
    printf("weak: %d %d\n", !!clGetPlatformIDs, !!clNewRecordingQCOM);
    ask("default", RTLD_DEFAULT);
    void *plugin = dlopen(words[count - 1], RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "plugin_run"))();
    has_run = 1;
    ask("default, beside a local driver", RTLD_DEFAULT);
    ask("next", RTLD_NEXT);
    ask("the program's handle", dlopen(NULL, RTLD_NOW));
    ask("the plugin's handle", plugin);
    dlclose(plugin);
    printf("still loaded: %d\n", !!dlopen(words[count - 1], RTLD_NOW | RTLD_NOLOAD));
    printf("loaded again: %d\n", !!dlopen(words[count - 1], RTLD_NOW));
    dlopen("libnull.so", RTLD_NOW | RTLD_GLOBAL);
    ask("default, with a global driver", RTLD_DEFAULT);
    ask("next, with a global driver", RTLD_NEXT);
}
#endif
