"""OpenCL's functions, in the groups that findings speak of."""

LAUNCHES = ("clEnqueueNDRangeKernel", "clEnqueueTask")
REPLAYS = ("clEnqueueCommandBufferKHR", "clEnqueueRecordingQCOM", "clEnqueueRecordingSVMQCOM")
SUBMISSIONS = (*LAUNCHES, *REPLAYS, "clFlush")
ARGUMENTS = ("clSetKernelArg", "clSetKernelArgSVMPointer")

READS = ("clEnqueueReadBuffer", "clEnqueueReadBufferRect", "clEnqueueReadImage")
WRITES = ("clEnqueueWriteBuffer", "clEnqueueWriteBufferRect", "clEnqueueWriteImage")
MAPS = ("clEnqueueMapBuffer", "clEnqueueMapImage", "clEnqueueSVMMap")
# The calls in which a program means to wait. A wait in any other is the driver's idea.
WAITS = ("clFinish", "clWaitForEvents", "clGetEventInfo", "clEnqueueSVMMemcpy")
WAITS_AND_TRANSFERS = (*WAITS, *READS, *WRITES, *MAPS)

BUILDS = ("clBuildProgram", "clCompileProgram", "clLinkProgram")
PROGRAMS = (
    *BUILDS,
    "clCreateProgramWithSource",
    "clCreateProgramWithBinary",
    "clCreateProgramWithIL",
    "clGetProgramInfo",
    "clGetProgramBuildInfo",
    "clReleaseProgram",
)
DISCOVERY = ("clGetPlatformIDs", "clGetPlatformInfo", "clGetDeviceIDs", "clGetDeviceInfo")

# For each kind of object, the calls that make one and the calls that release one.
OBJECTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "buffer": (
        (
            "clCreateBuffer",
            "clCreateBufferWithProperties",
            "clCreateSubBuffer",
            "clCreateImage",
            "clCreateImage2D",
            "clCreateImage3D",
            "clSVMAlloc",
        ),
        ("clReleaseMemObject", "clSVMFree"),
    ),
    "kernel": (
        ("clCreateKernel", "clCloneKernel", "clCreateKernelsInProgram"),
        ("clReleaseKernel",),
    ),
    "queue": (
        ("clCreateCommandQueue", "clCreateCommandQueueWithProperties"),
        ("clReleaseCommandQueue",),
    ),
    "context": (("clCreateContext", "clCreateContextFromType"), ("clReleaseContext",)),
}
LIFETIMES = tuple(name for made, released in OBJECTS.values() for name in (*made, *released))
SETTING_UP = (*DISCOVERY, *PROGRAMS, *LIFETIMES)
