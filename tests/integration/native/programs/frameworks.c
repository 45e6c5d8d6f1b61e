// The ways in which frameworks launch their kernels, and habits that replay cannot take: see
// scene.h.
#include "scene.h"

#include <CL/cl_icd.h>

static const char *more_source =
    "kernel void fetch(global uint *to, read_only image1d_buffer_t from, uint n) {"
    "    size_t i = get_global_id(0);"
    "    to[i] = to[i] * 31 + read_imageui(from, (int)i / 4).x + n;"
    "}"
    "kernel void sample(global uint *to, read_only image2d_t from, sampler_t sampler) {"
    "    to[get_global_id(0)] += read_imageui(from, sampler, (int2)0).x;"
    "}"
    "kernel void skip(global uint *to, global uint *maybe, ulong n) {"
    "    size_t i = get_global_id(0);"
    "    to[i] = to[i] * 31 + (maybe ? maybe[i] : 7) + (uint)n;"
    "}";
static const cl_image_format four_numbers = {CL_RGBA, CL_UNSIGNED_INT32};

static cl_kernel other_kernel(const char *name) {
    cl_program more = clCreateProgramWithSource(context, 1, &more_source, NULL, NULL);
    CHECK(clBuildProgram(more, 1, &device, "", NULL, NULL));
    cl_kernel made = clCreateKernel(more, name, NULL);
    CHECK(clReleaseProgram(more));
    return made;
}

static cl_kernel new_kernel(cl_uint number) {
    return given(clCreateKernel(program, "blend", NULL), input, number);
}

static cl_mem sub_buffer(void) {
    return clCreateSubBuffer(input, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, SIZE},
                             NULL);
}

// As TNN does.
static void unread_events(void) {
    EACH_FRAME {
        EACH_LAUNCH {
            cl_event event;
            start(given(kernel, input, n), NULL, &event);
            if (n % 10 == 9)
                CHECK(clFlush(queue));
            if (n == launches - 1)
                CHECK(clWaitForEvents(1, &event));
            CHECK(clReleaseEvent(event));
        }
        download();
    }
}

// As pyopencl's arrays do.
static void chained_events(void) {
    cl_event last = NULL, next;
    cl_uint values[ITEMS];
    EACH_FRAME {
        EACH_LAUNCH {
            start(given(kernel, input, n), last ? &last : NULL, &next);
            CHECK(last ? clReleaseEvent(last) : 0);
            last = next;
        }
        CHECK(clEnqueueReadBuffer(queue, output, true, 0, SIZE, values, 1, &last, NULL));
        outputs = digest(outputs, values, ITEMS);
    }
}

static sem_t called;

static void CL_CALLBACK release_kernel(cl_event event, cl_int status, void *its_kernel) {
    CHECK(clReleaseKernel(its_kernel));
    wake(event, status, &called);
}

// As OpenCV does.
static void callbacks(void) {
    sem_init(&called, 0, 0);
    EACH_FRAME {
        EACH_LAUNCH {
            cl_event event;
            cl_kernel own = new_kernel(n);
            start(own, NULL, &event);
            CHECK(clSetEventCallback(event, CL_COMPLETE, release_kernel, own));
            CHECK(clReleaseEvent(event));
        }
        download();
        EACH_LAUNCH await(&called);
    }
    CHECK(!sem_trywait(&called));
}

// As CLBlast does.
static void new_kernels(void) {
    EACH_FRAME {
        EACH_LAUNCH {
            cl_kernel own = new_kernel(n);
            start(own, NULL, NULL);
            CHECK(clReleaseKernel(own));
        }
        download();
    }
}

// As llama.cpp does, with its place in a cache.
static void changing_values(void) {
    EACH_FRAME {
        EACH_LAUNCH launch(n % 11 == 5 ? 1000 + (cl_uint)frame : n, 1);
        download();
    }
}

// As a solver's iterations do.
static void one_changing_value(void) {
    EACH_FRAME {
        EACH_LAUNCH launch((cl_uint)frame, 1);
        download();
    }
}

// As llama.cpp does on Adreno. PoCL crashes if an image is released before its launch has run.
static void views(void) {
    cl_kernel fetch = other_kernel("fetch");
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = ITEMS / 4, .buffer = input};
    EACH_FRAME {
        cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY, &four_numbers, &shape, NULL, NULL);
        EACH_LAUNCH {
            cl_mem part = sub_buffer();
            start(n % 3 ? given(kernel, part, n) : given(fetch, image, n), NULL, NULL);
            CHECK(clReleaseMemObject(part));
        }
        download();
        CHECK(clReleaseMemObject(image));
    }
}

static void two_outputs_by_turns(void) {
    cl_mem both[] = {output, make_buffer(5)};
    EACH_FRAME {
        launch(0, launches / 2);
        output = both[frame % 2];
        launch(0, launches / 2), download();
        output = both[0];
    }
}

// Halfway through the frame, it sleeps until a callback comes.
static void waits_by_callback(void) {
    sem_init(&called, 0, 0);
    EACH_FRAME {
        cl_event event;
        launch(1, launches / 2);
        start(given(kernel, input, 0), NULL, &event);
        CHECK(clSetEventCallback(event, CL_COMPLETE, wake, &called) ?: clFlush(queue));
        await(&called);
        CHECK(clReleaseEvent(event));
        launch(100, launches / 2), download();
    }
}

static void CL_CALLBACK note_freed(cl_mem memory, void *semaphore) {
    (void)memory;
    sem_post(semaphore);
}

// It goes on only when each has been freed: a buffer whose views were recorded, and then views.
static void frees_memory(void) {
    sem_init(&called, 0, 0);
    views();
    CHECK(clSetMemObjectDestructorCallback(input, note_freed, &called));
    CHECK(clReleaseMemObject(input));
    await(&called);
    input = make_buffer(0);
    EACH_FRAME {
        cl_mem part = sub_buffer();
        CHECK(clSetMemObjectDestructorCallback(part, note_freed, &called));
        EACH_LAUNCH start(given(kernel, part, 0), NULL, NULL);
        download();
        CHECK(clReleaseMemObject(part));
        await(&called);
    }
}

// In the rest, one launch in the middle of each frame has a habit that replay cannot take.

#define IN_MID_FRAME(...)                      \
    EACH_FRAME {                               \
        launch(0, launches / 2);               \
        __VA_ARGS__;                           \
        launch(100, launches / 2), download(); \
    }

static void moving_range(void) {
    IN_MID_FRAME(CHECK(clEnqueueNDRangeKernel(queue, given(kernel, input, 50), 1,
                                              &(size_t){1 + (size_t)frame}, &(size_t){8},
                                              &(size_t){8}, 0, NULL, NULL)))
}

static void new_buffer(void) {
    cl_mem fresh;
    IN_MID_FRAME(start(given(kernel, fresh = make_buffer(frame), 50), NULL, NULL),
                 clReleaseMemObject(fresh))
}

static void sampler(void) {
    cl_kernel sample = other_kernel("sample");
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
    cl_mem image =
        clCreateImage(context, CL_MEM_COPY_HOST_PTR, &four_numbers, &shape, (cl_uint[4]){3}, NULL);
    cl_sampler nearest = clCreateSampler(context, false, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL);
    SET(sample, 0, output);
    SET(sample, 1, image);
    SET(sample, 2, nearest);
    IN_MID_FRAME(start(sample, NULL, NULL))
}

// The launch beside it has a zero of the same size that is only a number.
static void with_buffer(cl_mem maybe) {
    cl_kernel skip = other_kernel("skip");
    SET(skip, 0, output);
    SET(skip, 2, (cl_ulong){0});
    IN_MID_FRAME(SET(skip, 1, input); start(skip, NULL, NULL); SET(skip, 1, maybe);
                 start(skip, NULL, NULL))
}

static void no_buffer(void) {
    with_buffer(NULL);
}

// Made behind the library's back, as a vendor's function would.
static void foreign_buffer(void) {
    const cl_icd_dispatch *driver = *(const cl_icd_dispatch **)context;
    with_buffer(
        driver->clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SIZE, (cl_uint[ITEMS]){1}, NULL));
}

static void shared_memory(void) {
    cl_kernel own = new_kernel(50);
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);
    CHECK(clEnqueueSVMMemFill(queue, shared, &(cl_uint){9}, 4, SIZE, 0, NULL, NULL));
    CHECK(clSetKernelArgSVMPointer(own, 1, shared));
    IN_MID_FRAME(start(own, NULL, NULL))
}

static void cloned_kernel(void) {
    cl_kernel clone = clCloneKernel(given(kernel, input, 50), NULL);
    SET(clone, 0, output);
    SET(clone, 1, input);
    IN_MID_FRAME(start(clone, NULL, NULL))
}

static void other_queue(void) {
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_event event;
    IN_MID_FRAME(CHECK(clEnqueueMarkerWithWaitList(other, 0, NULL, &event) ?: clFlush(other));
                 start(given(kernel, input, 50), &event, NULL); clReleaseEvent(event))
}

int main(int count, char **words) {
    static const struct scene scenes[] = {SCENE(steady),
                                          SCENE(unread_events),
                                          SCENE(chained_events),
                                          SCENE(callbacks),
                                          SCENE(new_kernels),
                                          SCENE(changing_values),
                                          SCENE(one_changing_value),
                                          SCENE(views),
                                          SCENE(two_outputs_by_turns),
                                          SCENE(waits_by_callback),
                                          SCENE(frees_memory),
                                          SCENE(moving_range),
                                          SCENE(new_buffer),
                                          SCENE(sampler),
                                          SCENE(no_buffer),
                                          SCENE(foreign_buffer),
                                          SCENE(shared_memory),
                                          SCENE(cloned_kernel),
                                          SCENE(other_queue),
                                          {0}};
    return play(scenes, count, words);
}
