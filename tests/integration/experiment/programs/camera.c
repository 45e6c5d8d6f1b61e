// A model that trusts its outputs, and runs until it is ended:
//     camera [live]
// With `live`, its inputs differ from start to start.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <unistd.h>

enum { KERNELS = 12, ITEMS = 64 };

static const char *source = "kernel void grow(global uint *x) { x[get_global_id(0)] *= 3; }";

int main(int count, char **words) {
    cl_uint scene = count > 1 && words[1][0] == 'l' ? (cl_uint)getpid() << 12 : 1;
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 70;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "grow", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, ITEMS * sizeof(cl_uint), NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);

    for (;; scene++) {
        cl_uint data[ITEMS] = {scene};
        clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof data, data, 0, NULL, NULL);
        for (int i = 0; i < KERNELS; i++)
            clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL);
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL);
    }
}
