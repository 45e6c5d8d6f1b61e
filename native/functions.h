// The OpenCL functions that clprobe knows: X(phase, result, name, parameter types...).
// Every handle and pointer is a `ptr`; only their size matters to the calling convention.
#pragma once

// clang-format off

// The tracer times these, and nothing more.
#define OPENCL_PLAIN(X) \
    X(OTHER, cl_int, clGetPlatformIDs, cl_uint, ptr, ptr) \
    X(OTHER, cl_int, clGetPlatformInfo, ptr, cl_uint, size_t, ptr, ptr) \
    X(OTHER, cl_int, clGetDeviceIDs, ptr, cl_ulong, cl_uint, ptr, ptr) \
    X(OTHER, cl_int, clGetDeviceInfo, ptr, cl_uint, size_t, ptr, ptr) \
    X(OTHER, ptr, clCreateContext, ptr, cl_uint, ptr, ptr, ptr, ptr) \
    X(OTHER, ptr, clCreateContextFromType, ptr, cl_ulong, ptr, ptr, ptr) \
    X(OTHER, cl_int, clReleaseContext, ptr) \
    X(OTHER, ptr, clCreateCommandQueue, ptr, ptr, cl_ulong, ptr) \
    X(OTHER, ptr, clCreateCommandQueueWithProperties, ptr, ptr, ptr, ptr) \
    X(OTHER, cl_int, clGetCommandQueueInfo, ptr, cl_uint, size_t, ptr, ptr) \
    X(OTHER, cl_int, clReleaseCommandQueue, ptr) \
    X(OTHER, ptr, clCreateBuffer, ptr, cl_ulong, size_t, ptr, ptr) \
    X(OTHER, ptr, clCreateBufferWithProperties, ptr, ptr, cl_ulong, size_t, ptr, ptr) \
    X(OTHER, ptr, clCreateSubBuffer, ptr, cl_ulong, cl_uint, ptr, ptr) \
    X(OTHER, ptr, clCreateImage, ptr, cl_ulong, ptr, ptr, ptr, ptr) \
    X(OTHER, ptr, clCreateImage2D, ptr, cl_ulong, ptr, size_t, size_t, size_t, ptr, ptr) \
    X(OTHER, ptr, clCreateImage3D, ptr, cl_ulong, ptr, size_t, size_t, size_t, size_t, size_t, \
      ptr, ptr) \
    X(OTHER, ptr, clCreateSampler, ptr, cl_uint, cl_uint, cl_uint, ptr) \
    X(OTHER, cl_int, clGetImageInfo, ptr, cl_uint, size_t, ptr, ptr) \
    X(OTHER, cl_int, clRetainMemObject, ptr) \
    X(OTHER, cl_int, clReleaseMemObject, ptr) \
    X(OTHER, ptr, clCreateProgramWithSource, ptr, cl_uint, ptr, ptr, ptr) \
    X(OTHER, ptr, clCreateProgramWithBinary, ptr, cl_uint, ptr, ptr, ptr, ptr, ptr) \
    X(OTHER, ptr, clCreateProgramWithIL, ptr, ptr, size_t, ptr) \
    X(OTHER, ptr, clLinkProgram, ptr, cl_uint, ptr, ptr, cl_uint, ptr, ptr, ptr, ptr) \
    X(OTHER, cl_int, clGetProgramInfo, ptr, cl_uint, size_t, ptr, ptr) \
    X(OTHER, cl_int, clGetProgramBuildInfo, ptr, ptr, cl_uint, size_t, ptr, ptr) \
    X(OTHER, cl_int, clReleaseProgram, ptr) \
    X(OTHER, cl_int, clGetKernelInfo, ptr, cl_uint, size_t, ptr, ptr) \
    X(OTHER, cl_int, clGetKernelWorkGroupInfo, ptr, ptr, cl_uint, size_t, ptr, ptr) \
    X(OTHER, cl_int, clReleaseKernel, ptr) \
    X(OTHER, cl_int, clGetEventProfilingInfo, ptr, cl_uint, size_t, ptr, ptr) \
    X(OTHER, cl_int, clSetEventCallback, ptr, cl_int, ptr, ptr) \
    X(OTHER, cl_int, clSetUserEventStatus, ptr, cl_int) \
    X(OTHER, cl_int, clRetainEvent, ptr) \
    X(OTHER, cl_int, clReleaseEvent, ptr) \
    X(OTHER, cl_int, clFinalizeCommandBufferKHR, ptr) \
    X(ENQUEUE, cl_int, clSetKernelArg, ptr, cl_uint, size_t, ptr) \
    X(ENQUEUE, cl_int, clSetKernelArgSVMPointer, ptr, cl_uint, ptr) \
    X(ENQUEUE, cl_int, clFlush, ptr) \
    X(ENQUEUE, cl_int, clEnqueueCopyBuffer, ptr, ptr, ptr, size_t, size_t, size_t, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueCopyBufferRect, ptr, ptr, ptr, ptr, ptr, ptr, size_t, size_t, \
      size_t, size_t, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueCopyImage, ptr, ptr, ptr, ptr, ptr, ptr, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueCopyImageToBuffer, ptr, ptr, ptr, ptr, ptr, size_t, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueCopyBufferToImage, ptr, ptr, ptr, size_t, ptr, ptr, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueFillBuffer, ptr, ptr, ptr, size_t, size_t, size_t, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueFillImage, ptr, ptr, ptr, ptr, ptr, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueSVMMemFill, ptr, ptr, ptr, size_t, size_t, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueMigrateMemObjects, ptr, cl_uint, ptr, cl_ulong, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueNativeKernel, ptr, ptr, ptr, size_t, cl_uint, ptr, ptr, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueMarker, ptr, ptr) \
    X(ENQUEUE, cl_int, clEnqueueMarkerWithWaitList, ptr, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueBarrier, ptr) \
    X(ENQUEUE, cl_int, clEnqueueBarrierWithWaitList, ptr, EVENTS)

// The tracer has a hand-written hook for each of these.
#define OPENCL_SPECIAL(X) \
    X(OTHER, ptr, clGetExtensionFunctionAddress, const char *) \
    X(OTHER, ptr, clGetExtensionFunctionAddressForPlatform, ptr, const char *) \
    X(OTHER, ptr, loadOpenCLPointer, const char *) \
    X(OTHER, ptr, clSVMAlloc, ptr, cl_ulong, size_t, cl_uint) \
    X(OTHER, void, clSVMFree, ptr, ptr) \
    X(OTHER, cl_int, clBuildProgram, ptr, cl_uint, ptr, ptr, ptr, ptr) \
    X(OTHER, cl_int, clCompileProgram, ptr, cl_uint, ptr, ptr, cl_uint, ptr, ptr, ptr, ptr) \
    X(OTHER, ptr, clCreateKernel, ptr, ptr, ptr) \
    X(OTHER, ptr, clCloneKernel, ptr, ptr) \
    X(OTHER, cl_int, clCreateKernelsInProgram, ptr, cl_uint, ptr, ptr) \
    X(OTHER, ptr, clCreateUserEvent, ptr, ptr) \
    X(OTHER, cl_int, clGetEventInfo, ptr, cl_uint, size_t, ptr, ptr) \
    X(ENQUEUE, cl_int, clEnqueueNDRangeKernel, ptr, ptr, cl_uint, ptr, ptr, ptr, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueTask, ptr, ptr, EVENTS) \
    X(WAIT, cl_int, clFinish, ptr) \
    X(WAIT, cl_int, clWaitForEvents, cl_uint, ptr) \
    X(READBACK, cl_int, clEnqueueReadBuffer, ptr, ptr, cl_uint, size_t, size_t, ptr, EVENTS) \
    X(UPLOAD, cl_int, clEnqueueWriteBuffer, ptr, ptr, cl_uint, size_t, size_t, ptr, EVENTS) \
    X(READBACK, cl_int, clEnqueueReadBufferRect, RECTANGLE) \
    X(UPLOAD, cl_int, clEnqueueWriteBufferRect, RECTANGLE) \
    X(READBACK, cl_int, clEnqueueReadImage, IMAGE_REGION) \
    X(UPLOAD, cl_int, clEnqueueWriteImage, IMAGE_REGION) \
    X(READBACK, ptr, clEnqueueMapBuffer, ptr, ptr, cl_uint, cl_ulong, size_t, size_t, EVENTS, ptr) \
    X(READBACK, ptr, clEnqueueMapImage, ptr, ptr, cl_uint, cl_ulong, ptr, ptr, ptr, ptr, EVENTS, \
      ptr) \
    X(READBACK, cl_int, clEnqueueUnmapMemObject, ptr, ptr, ptr, EVENTS) \
    X(READBACK, cl_int, clEnqueueSVMMemcpy, ptr, cl_uint, ptr, ptr, size_t, EVENTS) \
    X(READBACK, cl_int, clEnqueueSVMMap, ptr, cl_uint, cl_ulong, ptr, size_t, EVENTS) \
    X(READBACK, cl_int, clEnqueueSVMUnmap, ptr, ptr, EVENTS) \
    X(OTHER, ptr, clCreateCommandBufferKHR, cl_uint, ptr, ptr, ptr) \
    X(ENQUEUE, cl_int, clCommandNDRangeKernelKHR, ptr, ptr, ptr, ptr, cl_uint, ptr, ptr, ptr, \
      cl_uint, ptr, ptr, ptr) \
    X(ENQUEUE, cl_int, clEnqueueCommandBufferKHR, cl_uint, ptr, ptr, EVENTS) \
    X(OTHER, ptr, clNewRecordingQCOM, ptr, ptr) \
    X(OTHER, cl_int, clEndRecordingQCOM, ptr) \
    X(ENQUEUE, cl_int, clEnqueueRecordingQCOM, ptr, ptr, CHANGES, CHANGES, CHANGES, CHANGES, \
      EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueRecordingSVMQCOM, ptr, ptr, CHANGES, CHANGES, CHANGES, CHANGES, \
      CHANGES, CHANGES, EVENTS)

#define OPENCL_FUNCTIONS(X) OPENCL_PLAIN(X) OPENCL_SPECIAL(X)

#define EVENTS cl_uint, ptr, ptr
#define CHANGES size_t, ptr
#define RECTANGLE ptr, ptr, cl_uint, ptr, ptr, ptr, size_t, size_t, size_t, size_t, ptr, EVENTS
#define IMAGE_REGION ptr, ptr, cl_uint, ptr, ptr, size_t, size_t, ptr, EVENTS

// clang-format on
