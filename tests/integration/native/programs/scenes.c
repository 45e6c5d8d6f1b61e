// Small programs that each put the preloaded library in one situation: see scene.h.
#include "scene.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/time.h>

static void on_queue_with(cl_ulong flags) {
    queue = clCreateCommandQueue(context, device, flags, NULL);
    EACH_FRAME {
        EACH_LAUNCH {
            launch(n, 1);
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
        EACH_LAUNCH
        launch(n, 1), clFlush(queue);
        download();
    }
}

// One run is the start of another, and a third takes over halfway.
static void several_models(void) {
    EACH_FRAME {
        launch(frame < frames / 2 ? 0 : 100, launches), download();
        launch(0, launches / 2), download();
    }
}

// Each frame repeats a new run often enough to be recorded.
static void ever_changing(void) {
    EACH_FRAME {
        for (int repeat = 0; repeat < 4; repeat++)
            launch((cl_uint)frame, 2), download();
    }
}

static void remade_input(void) {
    EACH_FRAME {
        launch(0, launches), download();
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
        await(&released);
        input = make_buffer(0);
    }
}

static void told_by_callback(void) {
    static sem_t arrived;
    sem_init(&arrived, 0, 0);
    cl_uint values[ITEMS];
    cl_event read;
    EACH_FRAME {
        launch(0, launches);
        CHECK(clEnqueueReadBuffer(queue, output, false, 0, SIZE, values, 0, NULL, &read));
        CHECK(clSetEventCallback(read, CL_COMPLETE, wake, &arrived) ?: clFlush(queue));
        await(&arrived);
        CHECK(clReleaseEvent(read));
    }
}

static void transfers_apart(void) {
    cl_command_queue kernels = queue, transfers = clCreateCommandQueue(context, device, 0, NULL);
    EACH_FRAME {
        queue = kernels;
        launch(0, launches);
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
    for (cl_uint n = 0; n < launches / 2; n++)
        expected = expected * 31 + n + 8;
    launch(0, launches / 2);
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
        launch(0, launches);
        map_both_ways(output, SIZE / 4);
    }
}

// Reads in mid-run through a function of the library that $VENDOR names.
static void peeks_by_extension(void) {
    cl_int (*peek)(cl_command_queue, cl_mem, long, long, long, long, cl_uint *) =
        dlsym(dlopen(getenv("VENDOR"), RTLD_NOW), "clEnqueuePeekVENDOR");
    cl_uint values[ITEMS];
    EACH_FRAME {
        launch(0, launches / 2);
        CHECK(peek(queue, output, SIZE / 4, SIZE / 4, SIZE / 4, SIZE / 4, values));
        outputs = digest(outputs, values, ITEMS);
        launch(launches / 2, launches / 2), download();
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

int main(int count, char **words) {
    static const struct scene scenes[] = {SCENE(steady),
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
                                          SCENE(exits_in_handler),
                                          {0}};
    return play(scenes, count, words);
}
