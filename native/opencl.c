#include "opencl.h"

#include "capture.h"

const char *const opencl_names[] = {
#define X(phase, result, name, ...) #name,
    OPENCL_FUNCTIONS(X)
#undef X
};

// Named as pyopencl names them, so that one reader serves both engines.
static const struct {
    const char *name;
    cl_uint query;
    bool is_text;
} properties[] = {
    {"name", 0x102B, true},
    {"vendor", 0x102C, true},
    {"driver_version", 0x102D, true},
    {"version", 0x102F, true},
    {"extensions", CL_DEVICE_EXTENSIONS, true},
    {"type", 0x1000, false},
    {"max_compute_units", 0x1002, false},
    {"max_work_group_size", 0x1004, false},
    {"max_mem_alloc_size", 0x1010, false},
    {"image2d_max_width", 0x1011, false},
    {"image2d_max_height", 0x1012, false},
    {"image_support", 0x1016, false},
    {"global_mem_size", 0x101F, false},
    {"execution_capabilities", 0x1029, false},
    {"max_recorded_kernels", CL_DEVICE_RECORDABLE_QUEUE_MAX_SIZE_QCOM, false},
};

bool opencl_has_extension(const union opencl *cl, cl_device_id device, const char *name) {
    size_t size = 0, length = strlen(name);
    if (!cl->clGetDeviceInfo || cl->clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, NULL, &size))
        return false;
    char *list = calloc(1, size + 1);
    bool found = false;
    if (list && !cl->clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, size, list, NULL))
        for (const char *at = list; !found && (at = strstr(at, name)); at += length)
            found = at[length] == ' ' || !at[length]; // and not the start of a longer name
    free(list);
    return found;
}

void opencl_describe(const union opencl *cl, cl_device_id device, const char *index) {
    enum { TEXT_SIZE = 32 << 10 };
    char key[96], *text = calloc(1, TEXT_SIZE + 1);
    if (!text)
        return;
    for (size_t i = 0; i < COUNT(properties); i++) {
        snprintf(key, sizeof key, "device/%s/%s", index, properties[i].name);
        int64_t number = 0; // every target is little-endian, so narrower answers fit
        if (properties[i].is_text) {
            if (!cl->clGetDeviceInfo(device, properties[i].query, TEXT_SIZE, text, NULL))
                capture_note(key, text);
        } else if (!cl->clGetDeviceInfo(device, properties[i].query, sizeof number, &number,
                                        NULL)) {
            capture_note_number(key, number);
        }
    }
    cl_platform_id platform = NULL;
    snprintf(key, sizeof key, "device/%s/platform", index);
    if (!cl->clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL) &&
        !cl->clGetPlatformInfo(platform, CL_PLATFORM_NAME, TEXT_SIZE, text, NULL))
        capture_note(key, text);
    free(text);
}
