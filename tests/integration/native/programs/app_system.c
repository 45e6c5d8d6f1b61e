// Stand-ins for a phone's libraries around an app. The build chooses one by its name.
#include "../../../../native/inside/signals.h"

#if defined(libnativeloader)
EXPORT __attribute__((weak)) void *android_dlopen_ext(const char *, int, const void *);

EXPORT void *load_into(const char *path, const void *how) {
    void *volatile library = android_dlopen_ext(path, RTLD_NOW, how);
    return library;
}

#elif defined(liblog)
EXPORT int __android_log_write(int priority, const char *tag, const char *text) {
    char line[512];
    snprintf(line, sizeof line, "logcat %d %s: %s\n", priority, tag, text);
    return system_write(2, line, strlen(line));
}

#elif defined(libCB)
// The part of the driver that talks to the Linux kernel, and has a thread.
static void *serve(void *unused) {
    return unused;
}

EXPORT void submit(void) {
    static pthread_t thread;
    if (!thread && !pthread_create(&thread, NULL, serve, NULL))
        pthread_join(thread, NULL);
    ioctl(-1, 0x094a, NULL);
    for (volatile int spins = getenv("BUSY") ? 1000000 : 0; spins; spins--)
        continue;
}

#elif defined(libOpenCL)
// The null driver, which opens libCB.so at its first launch, as Adreno's does. At exit it prints
// how often it was flushed.
#define clEnqueueNDRangeKernel null_launch
#define clFlush null_flush
#include "../../../driver/null.c"
#undef clEnqueueNDRangeKernel
#undef clFlush

static int flushes;

static void report(void *unused) {
    char line[32];
    snprintf(line, sizeof line, "%d\n", flushes);
    system_write(1, line, strlen(line));
}

cl_int clFlush(ptr queue) {
    flushes++;
    return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(ptr queue, ptr kernel, cl_uint dimensions, ptr offset, ptr global,
                              ptr local, EVENT_LIST) {
    static void (*submit)(void);
    if (!submit) {
        submit = dlsym(dlopen("libCB.so", RTLD_NOW), "submit");
        __cxa_atexit(report, NULL, NULL);
    }
    submit();
    return enqueued(event);
}

#else
// A library of the app's that links to a vendor's own command.
EXPORT int clEnqueuePeekVENDOR(void);
#ifdef libpeek
int clEnqueuePeekVENDOR(void) {
    return 0;
}
#else
EXPORT int peek_at_output(void) {
    return clEnqueuePeekVENDOR();
}
#endif
#endif
