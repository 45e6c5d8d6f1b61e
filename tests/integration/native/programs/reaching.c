// Reads its output in mid-frame by some other way than it launches, and prints a digest.
//     reaching callback            through a pointer that it first looks up in a callback
//     reaching HOW PLUGIN          through plugin.c, which it loads once it is well under way
// HOW is plainly, deep, apart (dlmopen), or silently: on another thread, and without dlsym.
#include "common.h"

#include <dlfcn.h>
#include <semaphore.h>

enum { FRAMES = 30, LOADING_FRAME = 12, LAUNCHES = 12 };

typedef cl_int reader(cl_command_queue, cl_mem, cl_bool, size_t, size_t, void *, cl_uint,
                      const cl_event *, cl_event *);
reader *read_output = clEnqueueReadBuffer; // a plugin's constructor may set it
static sem_t looked_up;

static void CL_CALLBACK look_up(cl_event event, cl_int status, void *unused) {
    (void)event, (void)status, (void)unused;
    read_output = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clEnqueueReadBuffer");
    sem_post(&looked_up);
}

static void *load_silently(void *path) {
    return dlopen(path, RTLD_LAZY);
}

static void load(const char *how, char *path, cl_command_queue queue) {
    if (!strcmp(how, "callback")) {
        cl_event event;
        CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
        CHECK(clSetEventCallback(event, CL_COMPLETE, look_up, NULL));
        CHECK(clFlush(queue));
        sem_wait(&looked_up);
    } else if (!strcmp(how, "silently")) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, load_silently, path) || pthread_join(thread, NULL));
    } else {
        int flags = RTLD_LAZY | (strcmp(how, "deep") ? 0 : RTLD_DEEPBIND);
        void *plugin =
            strcmp(how, "apart") ? dlopen(path, flags) : dlmopen(LM_ID_NEWLM, path, flags);
        CHECK(!plugin);
        read_output = dlsym(plugin, "plugin_read") ?: read_output;
    }
}

int main(int count, char **words) {
    sem_init(&looked_up, 0, 0);
    open_device();
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel kernel = clCreateKernel(build(), "blend", NULL);
    cl_mem to = make_buffer(1), from = make_buffer(2);
    CHECK(clSetKernelArg(kernel, 0, sizeof to, &to));
    CHECK(clSetKernelArg(kernel, 1, sizeof from, &from));
    CHECK(clSetKernelArg(kernel, 2, sizeof(cl_uint), &(cl_uint){3}));
    uint64_t hash = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int i = 0; i < 2 * LAUNCHES; i++) {
            CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){8}, 0,
                                         NULL, NULL));
            if (i == LAUNCHES && frame == LOADING_FRAME) // while launches are held
                load(words[1], words[count - 1], queue);
            cl_uint output[ITEMS];
            if (i == LAUNCHES) {
                CHECK(read_output(queue, to, CL_TRUE, 0, SIZE, output, 0, NULL, NULL));
                hash = digest(hash, output, ITEMS);
            }
        }
        CHECK(clFinish(queue));
    }
    printf("%016llx\n", (unsigned long long)hash);
}
