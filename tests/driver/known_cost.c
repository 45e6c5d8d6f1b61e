// An OpenCL driver whose costs are known, for tests only. PoCL does the work; this adds chosen
// costs and writes down what it really spent. Figures taken on it describe a simulation.
//
// KNOWN_ENQUEUE_US, KNOWN_READ_US   CPU burnt in each kernel enqueue, and in each read
// KNOWN_THREAD_US, KNOWN_DEVICE_US  for each batch of kernels: CPU burnt on a thread of its own,
//                                   and device time that takes no CPU
// KNOWN_SPIN                        waits spin
// KNOWN_NAME                        be a GPU of this name
// KNOWN_EXTENSIONS                  have Qualcomm's recordable queues, and throttle hints
// KNOWN_FAULT, KNOWN_FAULT_AT       from the Nth read on: crash, hang, stale, or an error's code;
//                                   or `build`, to fail every build
// KNOWN_LEDGER                      the file for the ledger
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event

enum { LEDGER_SIZE = 1 << 20, LONGEST_RECORDING = 50 };

static cl_icd_dispatch pocl;
static long enqueue_us, read_us, thread_us, device_us, fault_at;
static bool spin, extensions;
static const char *name, *fault;
static atomic_bool in_batch, outstanding;
static sem_t batches;

// A letter for each call, and its CPU time. __init__.py knows the letters.
static struct entry {
    int64_t call, cpu;
} *ledger;

static void spent(char call, int64_t since) {
    static atomic_int used;
    int64_t cpu = cpu_now() - since;
    int index = ledger ? used++ : LEDGER_SIZE;
    if (index < LEDGER_SIZE)
        ledger[index] = (struct entry){call, cpu};
}

#define SPEND(call, expression)            \
    ({                                     \
        int64_t since = cpu_now();         \
        __auto_type result = (expression); \
        spent(call, since);                \
        result;                            \
    })

static void *own_thread(void *unused) {
    for (int64_t since = cpu_now(); !sem_wait(&batches); since = cpu_now()) {
        burn(thread_us);
        spent('T', since);
    }
    return unused;
}

static void device_time(void *unused) {
    (void)unused;
    usleep((useconds_t)device_us);
}

static void begin_batch(cl_command_queue queue) {
    outstanding = true;
    if (atomic_exchange(&in_batch, true))
        return;
    if (device_us)
        pocl.clEnqueueNativeKernel(queue, device_time, NULL, 0, 0, NULL, NULL, 0, NULL, NULL);
    if (thread_us)
        sem_post(&batches);
}

static void spin_on(cl_event event) {
    cl_command_queue queue = NULL;
    pocl.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL);
    if (queue)
        pocl.clFlush(queue);
    for (cl_int status = CL_QUEUED; status > CL_COMPLETE; burn(5))
        if (pocl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                                0))
            return;
}

static cl_int drain(cl_command_queue queue) {
    cl_event marker;
    in_batch = outstanding = false;
    if (spin && !pocl.clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker)) {
        spin_on(marker);
        pocl.clReleaseEvent(marker);
    }
    return pocl.clFinish(queue);
}

static cl_int finish(cl_command_queue queue) {
    return SPEND('F', drain(queue));
}

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
    int64_t since = cpu_now();
    for (cl_uint i = 0; spin && events && i < count; i++)
        spin_on(events[i]);
    cl_int status = pocl.clWaitForEvents(count, events);
    spent('W', since);
    return status;
}

static cl_int flush(cl_command_queue queue) {
    return SPEND('L', pocl.clFlush(queue));
}

static cl_int marker(cl_command_queue queue, EVENTS) {
    in_batch = false;
    return SPEND('M', pocl.clEnqueueMarkerWithWaitList(queue, waits, wait_list, event));
}

static cl_int barrier(cl_command_queue queue, EVENTS) {
    return SPEND('B', pocl.clEnqueueBarrierWithWaitList(queue, waits, wait_list, event));
}

static cl_int set_callback(cl_event event, cl_int status,
                           void(CL_CALLBACK *notify)(cl_event, cl_int, void *), void *data) {
    return SPEND('C', pocl.clSetEventCallback(event, status, notify, data));
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, EVENTS) {
    return SPEND('U', pocl.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, waits,
                                                wait_list, event));
}

static void before_output(cl_command_queue queue, cl_bool blocking) {
    if (blocking && outstanding)
        SPEND('D', drain(queue));
    in_batch = false;
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, EVENTS) {
    static atomic_long reads;
    const char *trouble = fault && ++reads >= fault_at ? fault : "";
    if (!strcmp(trouble, "crash"))
        raise(SIGSEGV);
    while (!strcmp(trouble, "hang"))
        pause();
    if (atoi(trouble))
        return atoi(trouble);
    static char elsewhere[1 << 20];
    if (!strcmp(trouble, "stale") && !blocking && size <= sizeof elsewhere && reads % 2)
        host = elsewhere;

    before_output(queue, blocking);
    return SPEND(blocking ? 'R' : 'r',
                 (burn(read_us), pocl.clEnqueueReadBuffer(queue, buffer, blocking, offset, size,
                                                          host, waits, wait_list, event)));
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t size, EVENTS, cl_int *status) {
    before_output(queue, blocking);
    return SPEND(blocking ? 'P' : 'p',
                 pocl.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, waits,
                                         wait_list, event, status));
}

static cl_int unmap(cl_command_queue queue, cl_mem memory, void *mapped, EVENTS) {
    return SPEND('N', pocl.clEnqueueUnmapMemObject(queue, memory, mapped, waits, wait_list, event));
}

static struct recording {
    cl_command_queue queue;
    int count;
    struct recorded {
        cl_kernel kernel;
        cl_uint dimensions;
        size_t global[3], local[3];
    } kernels[LONGEST_RECORDING];
} *open_recording;
static cl_command_queue recordable_queue;

static cl_int record(cl_kernel kernel, cl_uint dimensions, const size_t *global,
                     const size_t *local) {
    if (!open_recording || open_recording->count == LONGEST_RECORDING)
        return CL_INVALID_OPERATION;
    struct recorded *each = &open_recording->kernels[open_recording->count++];
    cl_int status;
    each->kernel = pocl.clCloneKernel(kernel, &status); // arguments are captured now
    each->dimensions = dimensions;
    memcpy(each->global, global, dimensions * sizeof *global);
    if (local)
        memcpy(each->local, local, dimensions * sizeof *local);
    return status;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, EVENTS) {
    if (queue && queue == recordable_queue)
        return record(kernel, dimensions, global, local);
    return SPEND('K', (begin_batch(queue), burn(enqueue_us),
                       pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                                   waits, wait_list, event)));
}

static struct recording *new_recording(cl_command_queue queue, cl_int *status) {
    *status = queue == recordable_queue ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
    return *status ? NULL : (open_recording = calloc(1, sizeof *open_recording));
}

static cl_int end_recording(struct recording *recording) {
    cl_int status = recording == open_recording ? CL_SUCCESS : CL_INVALID_VALUE;
    open_recording = NULL;
    return status;
}

static cl_int replay(cl_command_queue queue, struct recording *recording, size_t n1, void *p1,
                     size_t n2, void *p2, size_t n3, void *p3, size_t n4, void *p4, EVENTS) {
    if (queue == recordable_queue || n1 || p1 || n2 || p2 || n3 || p3 || n4 || p4 || waits ||
        wait_list || event)
        return CL_INVALID_VALUE;
    int64_t since = cpu_now();
    begin_batch(queue);
    burn(enqueue_us);
    cl_int status = CL_SUCCESS;
    for (struct recorded *each = recording->kernels; each < recording->kernels + recording->count;
         each++)
        status |=
            pocl.clEnqueueNDRangeKernel(queue, each->kernel, each->dimensions, NULL, each->global,
                                        each->local[0] ? each->local : NULL, 0, NULL, NULL);
    spent('Q', since);
    return status;
}

static cl_command_queue make_queue(cl_context context, cl_device_id device,
                                   cl_command_queue_properties flags, cl_int *status) {
    bool recordable = extensions && flags == 1 << 30;
    cl_command_queue queue =
        pocl.clCreateCommandQueue(context, device, recordable ? 0 : flags, status);
    recordable_queue = recordable ? queue : recordable_queue;
    return queue;
}

static cl_command_queue make_queue_with(cl_context context, cl_device_id device,
                                        const cl_queue_properties *list, cl_int *status) {
    if (extensions && list && list[0] == CL_QUEUE_THROTTLE_KHR &&
        list[1] == CL_QUEUE_THROTTLE_LOW_KHR) {
        spent('H', cpu_now());
        list += 2;
    }
    return pocl.clCreateCommandQueueWithProperties(context, device, list, status);
}

static void *extension_function(cl_platform_id platform, const char *wanted) {
    if (extensions && !strcmp(wanted, "clNewRecordingQCOM"))
        return new_recording;
    if (extensions && !strcmp(wanted, "clEndRecordingQCOM"))
        return end_recording;
    if (extensions && !strcmp(wanted, "clEnqueueRecordingQCOM"))
        return replay;
    return pocl.clGetExtensionFunctionAddressForPlatform(platform, wanted);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                    void *data) {
    bool sabotage = fault && !strcmp(fault, "build");
    return pocl.clBuildProgram(program, count, devices,
                               sabotage ? "-Dturns=planted_fault[turns]" : options, notify, data);
}

static cl_int answer(const void *data, size_t length, size_t size, void *value, size_t *needed) {
    if (needed)
        *needed = length;
    if (value && size >= length)
        memcpy(value, data, length);
    return value && size < length ? CL_INVALID_VALUE : CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_device_info query, size_t size, void *value,
                          size_t *needed) {
    if (name && query == CL_DEVICE_NAME)
        return answer(name, strlen(name) + 1, size, value, needed);
    if (name && query == CL_DEVICE_TYPE)
        return answer(&(cl_device_type){CL_DEVICE_TYPE_GPU}, 8, size, value, needed);
    if (extensions && query == 0x41DE)
        return answer(&(cl_uint){LONGEST_RECORDING}, 4, size, value, needed);
    if (extensions && query == CL_DEVICE_EXTENSIONS) {
        char list[8192] = "cl_qcom_recordable_queues cl_khr_throttle_hints ";
        pocl.clGetDeviceInfo(device, query, sizeof list - strlen(list), list + strlen(list), NULL);
        return answer(list, strlen(list) + 1, size, value, needed);
    }
    return pocl.clGetDeviceInfo(device, query, size, value, needed);
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                         cl_device_id *devices, cl_uint *count) {
    bool wants_gpu = name && type & CL_DEVICE_TYPE_GPU;
    return pocl.clGetDeviceIDs(platform, wants_gpu ? CL_DEVICE_TYPE_ALL : type, room, devices,
                               count);
}

static long number(const char *variable) {
    return getenv(variable) ? atol(getenv(variable)) : 0;
}

static void configure(void) {
    enqueue_us = number("KNOWN_ENQUEUE_US");
    read_us = number("KNOWN_READ_US");
    thread_us = number("KNOWN_THREAD_US");
    device_us = number("KNOWN_DEVICE_US");
    spin = number("KNOWN_SPIN");
    extensions = number("KNOWN_EXTENSIONS");
    fault_at = number("KNOWN_FAULT_AT");
    fault = getenv("KNOWN_FAULT");
    name = getenv("KNOWN_NAME");

    // Mapped, so that it is complete however the process ends.
    size_t size = LEDGER_SIZE * sizeof *ledger;
    const char *path = getenv("KNOWN_LEDGER");
    int fd = path ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    if (fd >= 0 && !ftruncate(fd, (off_t)size))
        ledger = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    pthread_t thread;
    sem_init(&batches, 0, 0);
    if (thread_us && !pthread_create(&thread, NULL, own_thread, NULL))
        pthread_setname_np(thread, "known-cost");
}

static cl_platform_id platform;

static void take_over(void) {
    void *library = dlopen("libpocl.so.2", RTLD_NOW);
    void *(*find)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    ((clIcdGetPlatformIDsKHR_fn)find("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
    cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
    uintptr_t page = (uintptr_t)table & -(uintptr_t)getpagesize();
    mprotect((void *)page, (uintptr_t)(table + 1) - page, PROT_READ | PROT_WRITE);
    pocl = *table;
    configure();

    table->clBuildProgram = build;
    table->clCreateCommandQueue = make_queue;
    table->clCreateCommandQueueWithProperties = make_queue_with;
    table->clEnqueueBarrierWithWaitList = barrier;
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueMarkerWithWaitList = marker;
    table->clEnqueueNDRangeKernel = launch;
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueUnmapMemObject = unmap;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clFinish = finish;
    table->clFlush = flush;
    table->clGetDeviceIDs = device_ids;
    table->clGetDeviceInfo = device_info;
    table->clGetExtensionFunctionAddressForPlatform = extension_function;
    table->clSetEventCallback = set_callback;
    table->clWaitForEvents = wait_for_events;
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

static cl_int platform_ids(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    pthread_once(&once, take_over);
    if (room && platforms)
        *platforms = platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id id, cl_platform_info query, size_t size, void *value,
                            size_t *needed) {
    return pocl.clGetPlatformInfo(id, query, size, value, needed);
}

void *clGetExtensionFunctionAddress(const char *wanted) {
    if (!strcmp(wanted, "clIcdGetPlatformIDsKHR"))
        return platform_ids;
    return strcmp(wanted, "clGetPlatformInfo") ? NULL : platform_info;
}
