// What programs made of *scenes* share: `PROGRAM SCENE [FRAMES [LAUNCHES]]` plays one of them.
// It prints a digest of its outputs, and its inputs change in every frame.
#include "common.h"

#include <semaphore.h>

static int frames = 20;
static cl_uint launches = 12; // in a frame
static cl_program program;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem input, output;
static uint64_t outputs;

#define SET(kernel, index, value) CHECK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static inline void upload(cl_uint frame) {
    cl_uint values[ITEMS] = {frame, frame * frame};
    CHECK(clEnqueueWriteBuffer(queue, input, true, 0, SIZE, values, 0, NULL, NULL));
}

// `after` and `event` may be NULL.
static inline void start(cl_kernel which, const cl_event *after, cl_event *event) {
    CHECK(clEnqueueNDRangeKernel(queue, which, 1, NULL, &(size_t){ITEMS}, &(size_t){8},
                                 after != NULL, after, event));
}

static inline cl_kernel given(cl_kernel which, cl_mem from, cl_uint number) {
    SET(which, 0, output);
    SET(which, 1, from);
    SET(which, 2, number);
    return which;
}

// One kernel object, with another argument in each launch.
static inline void launch(cl_uint first, cl_uint count) {
    for (cl_uint n = first; n < first + count; n++)
        start(given(kernel, input, n), NULL, NULL);
}

static inline void download(void) {
    cl_uint values[ITEMS];
    CHECK(clEnqueueReadBuffer(queue, output, true, 0, SIZE, values, 0, NULL, NULL));
    outputs = digest(outputs, values, ITEMS);
}

#define EACH_FRAME for (int frame = 0; frame < frames && (upload(frame), true); frame++)
#define EACH_LAUNCH for (cl_uint n = 0; n < launches; n++)

static inline void steady(void) {
    EACH_FRAME launch(0, launches), download();
}

static inline void CL_CALLBACK wake(cl_event event, cl_int status, void *semaphore) {
    (void)event;
    CHECK(status);
    sem_post(semaphore);
}

static inline void await(sem_t *semaphore) {
    while (sem_wait(semaphore))
        continue;
}

struct scene {
    const char *name;
    void (*play)(void);
};
#define SCENE(name) {#name, name}

// The list ends with a scene that has no name.
static inline int play(const struct scene *scene, int count, char **words) {
    while (scene->name && strcmp(scene->name, words[1]))
        scene++;
    if (!scene->name)
        return 2;
    frames = count > 2 ? atoi(words[2]) : frames;
    launches = count > 3 ? (cl_uint)atoi(words[3]) : launches;
    CHECK(chdir("/")); // as a daemon does
    open_device();
    program = build();
    queue = clCreateCommandQueue(context, device, 0, NULL);
    kernel = clCreateKernel(program, "blend", NULL);
    input = make_buffer(0), output = make_buffer(0);
    scene->play();
    printf("%lx\n", outputs);
    return 0;
}
