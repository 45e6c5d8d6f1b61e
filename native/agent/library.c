#include "library.h"

#include "../capture.h"
#include "host.h"

enum { MAX_FOUND = 64 };

union opencl cl;

struct platforms {
    cl_uint count;
    cl_platform_id at[MAX_FOUND];
};

struct devices {
    cl_uint count;
    cl_device_id at[MAX_FOUND];
};

// Outside /data/local/tmp, as in Termux, only this opens a vendor's library.
static void *open_as_vendor_library(const char *name) {
    void *support = dlopen("libvndksupport.so", RTLD_NOW);
    void *(*load)(const char *, int) = NULL;
    if (support)
        load = (void *(*)(const char *, int))dlsym(support, "android_load_sphal_library");
    return load ? load(name, RTLD_NOW) : NULL;
}

static void bind(void *library) {
    // Pixel phones and Android Automotive hand the functions out, once asked to.
    void (*enable)(void) = (void (*)(void))dlsym(library, "enableOpenCL");
    void *(*load)(const char *) = (void *(*)(const char *))dlsym(library, "loadOpenCLPointer");
    if (enable)
        enable();
    for (int i = 0; i < FUNCTION_COUNT; i++)
        cl.address[i] = load ? load(opencl_names[i]) : dlsym(library, opencl_names[i]);
}

static struct platforms platforms(void) {
    struct platforms found = {0};
    host_doing("clGetPlatformIDs");
    if (cl.clGetPlatformIDs(MAX_FOUND, found.at, &found.count))
        found.count = 0;
    found.count = MIN(found.count, MAX_FOUND);
    return found;
}

static struct devices devices(cl_platform_id platform) {
    struct devices found = {0};
    host_doing("clGetDeviceIDs");
    if (cl.clGetDeviceIDs(platform, 0xFFFFFFFF, MAX_FOUND, found.at, &found.count))
        found.count = 0;
    found.count = MIN(found.count, MAX_FOUND);
    return found;
}

static bool try_library(const char *name) {
    char key[240], problem[1024];
    host_doing("loading the OpenCL library");
    void *library = dlopen(name, RTLD_NOW);
    if (!library) {
        snprintf(problem, sizeof problem, "%s", dlerror());
        library = open_as_vendor_library(name);
    }
    if (library) {
        bind(library);
        if (cl.clGetPlatformIDs && cl.clEnqueueMarkerWithWaitList && platforms().count)
            return true;
        snprintf(problem, sizeof problem, "it has no platform with OpenCL 1.2 or later");
    }
    snprintf(key, sizeof key, "library/%s", name);
    capture_note(key, problem);
    return false;
}

bool library_open(char *const *candidates) {
    for (; *candidates; candidates++)
        if (try_library(*candidates))
            return true;
    return false;
}

void library_describe_devices(void) {
    struct platforms all = platforms();
    for (cl_uint p = 0; p < all.count; p++) {
        struct devices found = devices(all.at[p]);
        for (cl_uint d = 0; d < found.count; d++) {
            char index[24];
            snprintf(index, sizeof index, "%u:%u", p, d);
            opencl_describe(&cl, found.at[d], index);
        }
    }
}

cl_device_id library_device(uint32_t platform, uint32_t device) {
    struct platforms all = platforms();
    struct devices found = platform < all.count ? devices(all.at[platform]) : (struct devices){0};
    host_check(device < found.count ? CL_SUCCESS : CL_INVALID_DEVICE);
    return found.at[device];
}
