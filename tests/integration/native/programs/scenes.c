// Small programs that each put the preloaded library in one situation: `scenes NAME [FRAMES]`.
// Each prints a digest of its outputs, and its inputs change in every frame.
#include "common.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/time.h>

enum { LAUNCHES = 12 };

static int frames = 20;
static cl_program program;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem input, output;
static uint64_t outputs;

static void upload(cl_uint frame) {
    cl_uint values[ITEMS] = {frame, frame * frame};
    CHECK(clEnqueueWriteBuffer(queue, input, true, 0, SIZE, values, 0, NULL, NULL));
}

// One kernel object, with another argument in each launch.
static void launch(cl_uint first, cl_uint count, cl_event *event) {
    for (cl_uint n = first; n < first + count; n++) {
        CHECK(clSetKernelArg(kernel, 0, sizeof output, &output));
        CHECK(clSetKernelArg(kernel, 1, sizeof input, &input));
        CHECK(clSetKernelArg(kernel, 2, sizeof n, &n));
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){8}, 0,
                                     NULL, event));
        if (event)
            CHECK(clReleaseEvent(*event));
    }
}

static void download(void) {
    cl_uint values[ITEMS];
    CHECK(clEnqueueReadBuffer(queue, output, true, 0, SIZE, values, 0, NULL, NULL));
    outputs = digest(outputs, values, ITEMS);
}

#define EACH_FRAME for (int frame = 0; frame < frames && (upload(frame), true); frame++)

static void steady(void) {
    EACH_FRAME launch(0, LAUNCHES, NULL), download();
}

static void with_events(void) {
    EACH_FRAME launch(0, LAUNCHES, &(cl_event){0}), download();
}

static void on_queue_with(cl_ulong flags) {
    queue = clCreateCommandQueue(context, device, flags, NULL);
    EACH_FRAME {
        for (cl_uint n = 0; n < LAUNCHES; n++) {
            launch(n, 1, NULL);
            CHECK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
        }
        download();
    }
}

static void profiled(void) {
    on_queue_with(CL_QUEUE_PROFILING_ENABLE);
}

static void out_of_order(void) {
    on_queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static void flush_each(void) {
    EACH_FRAME {
        for (cl_uint n = 0; n < LAUNCHES; n++)
            launch(n, 1, NULL), clFlush(queue);
        download();
    }
}

// One run is the start of another, and a third takes over halfway.
static void several_models(void) {
    EACH_FRAME {
        launch(frame < frames / 2 ? 0 : 100, LAUNCHES, NULL), download();
        launch(0, LAUNCHES / 2, NULL), download();
    }
}

// Each frame repeats a new run often enough to be recorded.
static void ever_changing(void) {
    EACH_FRAME {
        for (int repeat = 0; repeat < 4; repeat++)
            launch((cl_uint)frame, 2, NULL), download();
    }
}

static void remade_input(void) {
    EACH_FRAME {
        launch(0, LAUNCHES, NULL), download();
        if (frame % 5 == 4) {
            CHECK(clReleaseMemObject(input));
            input = make_buffer(0);
        }
    }
}

static void CL_CALLBACK release_input(cl_event event, cl_int status, void *released) {
    (void)event, (void)status;
    clReleaseMemObject(input);
    sem_post(released);
}

// The callback may run inside clSetEventCallback, since its event is over.
static void released_in_callback(void) {
    sem_t released;
    sem_init(&released, 0, 0);
    for (int round = 0; round < 3; round++) {
        steady();
        cl_event over;
        CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &over) ?: clWaitForEvents(1, &over));
        CHECK(clSetEventCallback(over, CL_COMPLETE, release_input, &released));
        while (sem_wait(&released))
            continue;
        input = make_buffer(0);
    }
}

static void CL_CALLBACK wake(cl_event event, cl_int status, void *arrived) {
    (void)event, (void)status;
    sem_post(arrived);
}

static void told_by_callback(void) {
    static sem_t arrived;
    sem_init(&arrived, 0, 0);
    cl_uint values[ITEMS];
    cl_event read;
    EACH_FRAME {
        launch(0, LAUNCHES, NULL);
        CHECK(clEnqueueReadBuffer(queue, output, false, 0, SIZE, values, 0, NULL, &read));
        CHECK(clSetEventCallback(read, CL_COMPLETE, wake, &arrived) ?: clFlush(queue));
        while (sem_wait(&arrived))
            continue;
        CHECK(clReleaseEvent(read));
    }
}

static void transfers_apart(void) {
    cl_command_queue kernels = queue, transfers = clCreateCommandQueue(context, device, 0, NULL);
    EACH_FRAME {
        queue = kernels;
        launch(0, LAUNCHES, NULL);
        CHECK(clFinish(queue));
        queue = transfers;
        download();
    }
}

// A program cannot be built again while it has kernels, so private copies must go with theirs.
static void rebuilt(void) {
    steady();
    CHECK(clFinish(queue) ?: clReleaseKernel(kernel));
    usleep(50000); // a driver's own threads let go of a kernel a moment after it has run
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
}

// Launches half a frame, and then watches the host's memory without another call.
static void falls_silent(void) {
    static _Alignas(4096) volatile cl_uint shared[ITEMS];
    output = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, SIZE, (void *)shared, NULL);
    steady();
    cl_uint expected = shared[ITEMS - 1];
    for (cl_uint n = 0; n < LAUNCHES / 2; n++)
        expected = expected * 31 + n + 8;
    launch(0, LAUNCHES / 2, NULL);
    clFlush(queue);
    for (int naps = 0; shared[ITEMS - 1] != expected; naps++, usleep(1000))
        CHECK(naps > 10000);
    clFinish(queue);
}

static void hides_profiling(void) {
    cl_ulong flags = 1, time;
    cl_event event;
    cl_command_queue own = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    steady();
    for (cl_command_queue *each = (cl_command_queue[]){queue, own, NULL}; *each; each++) {
        CHECK(clGetCommandQueueInfo(*each, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
        CHECK(clEnqueueNDRangeKernel(*each, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){8}, 0,
                                     NULL, &event));
        CHECK(clWaitForEvents(1, &event));
        printf("flags %lu, times %d\n", flags,
               clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    }
}

static void map_both_ways(cl_mem buffer, size_t size) {
    void *mapped = clEnqueueMapBuffer(queue, buffer, true, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0,
                                      NULL, NULL, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
}

static void maps_both_ways(void) {
    for (int frame = 0; frame < frames; frame++) {
        map_both_ways(input, SIZE);
        launch(0, LAUNCHES, NULL);
        map_both_ways(output, SIZE / 4);
    }
}

// Reads in mid-run through a function of the library that $VENDOR names.
static void peeks_by_extension(void) {
    cl_int (*peek)(cl_command_queue, cl_mem, long, long, long, long, cl_uint *) =
        dlsym(dlopen(getenv("VENDOR"), RTLD_NOW), "clEnqueuePeekVENDOR");
    cl_uint values[ITEMS];
    EACH_FRAME {
        launch(0, LAUNCHES / 2, NULL);
        CHECK(peek(queue, output, SIZE / 4, SIZE / 4, SIZE / 4, SIZE / 4, values));
        outputs = digest(outputs, values, ITEMS);
        launch(LAUNCHES / 2, LAUNCHES / 2, NULL), download();
    }
}

static void leave(int number) {
    (void)number;
    exit(0);
}

static void exits_in_handler(void) {
    signal(SIGALRM, leave);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000 + frames}, NULL);
    for (;;)
        clFinish(queue);
}

#define SCENE(name) {#name, name}
static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {SCENE(steady),
              SCENE(with_events),
              SCENE(profiled),
              SCENE(out_of_order),
              SCENE(flush_each),
              SCENE(several_models),
              SCENE(ever_changing),
              SCENE(remade_input),
              SCENE(released_in_callback),
              SCENE(rebuilt),
              SCENE(told_by_callback),
              SCENE(transfers_apart),
              SCENE(falls_silent),
              SCENE(hides_profiling),
              SCENE(maps_both_ways),
              SCENE(peeks_by_extension),
              SCENE(exits_in_handler)};

int main(int count, char **words) {
    frames = count > 2 ? atoi(words[2]) : frames;
    CHECK(chdir("/")); // as a daemon does
    open_device();
    program = build();
    queue = clCreateCommandQueue(context, device, 0, NULL);
    kernel = clCreateKernel(program, "blend", NULL);
    input = make_buffer(0), output = make_buffer(0);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (!strcmp(scenes[i].name, words[1])) {
            scenes[i].play();
            printf("%lx\n", outputs);
            return 0;
        }
    }
    return 2;
}
