// The OpenCL functions that clprobe knows: X(phase, result, name, parameter types...).
// The lists differ in how much the preloaded library has to do for a call.
#pragma once

#include "types.h"

typedef void (*cl_memory_callback)(cl_mem, void *);

// clang-format off

// Calls that are only timed.
#define OPENCL_PLAIN(X) \
    X(OTHER, cl_int, clGetPlatformIDs, cl_uint, cl_platform_id *, cl_uint *) \
    X(OTHER, cl_int, clGetPlatformInfo, cl_platform_id, QUERY) \
    X(OTHER, cl_int, clGetDeviceIDs, cl_platform_id, cl_ulong, cl_uint, cl_device_id *, cl_uint *) \
    X(OTHER, cl_int, clGetDeviceInfo, cl_device_id, QUERY) \
    X(OTHER, cl_context, clCreateContext, const intptr_t *, DEVICES, ON_ERROR, cl_int *) \
    X(OTHER, cl_context, clCreateContextFromType, const intptr_t *, cl_ulong, ON_ERROR, cl_int *) \
    X(OTHER, cl_int, clReleaseContext, cl_context) \
    X(OTHER, cl_int, clGetMemObjectInfo, cl_mem, QUERY) \
    X(OTHER, cl_int, clGetImageInfo, cl_mem, QUERY) \
    X(OTHER, cl_program, clCreateProgramWithSource, cl_context, cl_uint, const char **, SIZES, \
      cl_int *) \
    X(OTHER, cl_program, clCreateProgramWithBinary, cl_context, DEVICES, SIZES, \
      const unsigned char **, cl_int *, cl_int *) \
    X(OTHER, cl_program, clCreateProgramWithIL, cl_context, const void *, size_t, cl_int *) \
    X(OTHER, cl_program, clLinkProgram, cl_context, DEVICES, const char *, PROGRAMS, ON_BUILT, \
      cl_int *) \
    X(OTHER, cl_int, clGetProgramInfo, cl_program, QUERY) \
    X(OTHER, cl_int, clGetProgramBuildInfo, cl_program, cl_device_id, QUERY) \
    X(OTHER, cl_int, clGetKernelInfo, cl_kernel, QUERY) \
    X(OTHER, cl_int, clGetKernelWorkGroupInfo, cl_kernel, cl_device_id, QUERY) \
    X(OTHER, cl_int, clFinalizeCommandBufferKHR, cl_command_buffer_khr) \
    X(OTHER, cl_int, clReleaseCommandBufferKHR, cl_command_buffer_khr) \
    X(OTHER, cl_int, clEndRecordingQCOM, cl_recording_qcom) \
    X(OTHER, cl_int, clReleaseRecordingQCOM, cl_recording_qcom)

// Calls that make something which a kernel can take as an argument.
#define OPENCL_MAKERS(X) \
    X(OTHER, cl_mem, clCreateBuffer, cl_context, cl_ulong, size_t, void *, cl_int *) \
    X(OTHER, cl_mem, clCreateBufferWithProperties, cl_context, const cl_ulong *, cl_ulong, size_t, \
      void *, cl_int *) \
    X(OTHER, cl_mem, clCreateSubBuffer, cl_mem, cl_ulong, cl_uint, const void *, cl_int *) \
    X(OTHER, cl_mem, clCreateImage, cl_context, cl_ulong, const cl_image_format *, \
      const cl_image_desc *, void *, cl_int *) \
    X(OTHER, cl_mem, clCreateImageWithProperties, cl_context, const cl_ulong *, cl_ulong, \
      const cl_image_format *, const cl_image_desc *, void *, cl_int *) \
    X(OTHER, cl_mem, clCreateImage2D, cl_context, cl_ulong, const cl_image_format *, size_t, \
      size_t, size_t, void *, cl_int *) \
    X(OTHER, cl_mem, clCreateImage3D, cl_context, cl_ulong, const cl_image_format *, size_t, \
      size_t, size_t, size_t, size_t, void *, cl_int *) \
    X(OTHER, cl_sampler, clCreateSampler, cl_context, cl_uint, cl_uint, cl_uint, cl_int *) \
    X(OTHER, cl_sampler, clCreateSamplerWithProperties, cl_context, const cl_ulong *, cl_int *)

// Commands that stay on the device. The first parameter is the queue, and the last the event.
#define OPENCL_COMMANDS(X) \
    X(ENQUEUE, cl_int, clEnqueueCopyBuffer, QUEUE, cl_mem, cl_mem, size_t, size_t, size_t, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueCopyBufferRect, QUEUE, cl_mem, cl_mem, SIZES, SIZES, SIZES, \
      size_t, size_t, size_t, size_t, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueCopyImage, QUEUE, cl_mem, cl_mem, SIZES, SIZES, SIZES, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueCopyImageToBuffer, QUEUE, cl_mem, cl_mem, SIZES, SIZES, size_t, \
      EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueCopyBufferToImage, QUEUE, cl_mem, cl_mem, size_t, SIZES, SIZES, \
      EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueFillBuffer, QUEUE, cl_mem, const void *, size_t, size_t, size_t, \
      EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueFillImage, QUEUE, cl_mem, const void *, SIZES, SIZES, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueSVMMemFill, QUEUE, void *, const void *, size_t, size_t, EVENTS) \
    X(OTHER, cl_int, clEnqueueSVMFree, QUEUE, cl_uint, void **, cl_svm_callback, void *, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueSVMMigrateMem, QUEUE, cl_uint, const void **, SIZES, cl_ulong, \
      EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueMigrateMemObjects, QUEUE, MEMORIES, cl_ulong, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueNativeKernel, QUEUE, cl_native_function, void *, size_t, MEMORIES, \
      const void **, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueMarker, QUEUE, cl_event *) \
    X(ENQUEUE, cl_int, clEnqueueMarkerWithWaitList, QUEUE, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueBarrierWithWaitList, QUEUE, EVENTS) \
    X(UPLOAD, cl_int, clEnqueueAcquireGLObjects, QUEUE, MEMORIES, EVENTS) \
    X(READBACK, cl_int, clEnqueueReleaseGLObjects, QUEUE, MEMORIES, EVENTS) \
    X(UPLOAD, cl_int, clEnqueueAcquireEGLObjectsKHR, QUEUE, MEMORIES, EVENTS) \
    X(READBACK, cl_int, clEnqueueReleaseEGLObjectsKHR, QUEUE, MEMORIES, EVENTS)

// Calls with a hook of their own.
#define OPENCL_SPECIAL(X) \
    X(OTHER, void *, clGetExtensionFunctionAddress, const char *) \
    X(OTHER, void *, clGetExtensionFunctionAddressForPlatform, cl_platform_id, const char *) \
    X(OTHER, void *, loadOpenCLPointer, const char *) \
    X(OTHER, QUEUE, clCreateCommandQueue, cl_context, cl_device_id, cl_ulong, cl_int *) \
    X(OTHER, QUEUE, clCreateCommandQueueWithProperties, cl_context, cl_device_id, \
      const cl_ulong *, cl_int *) \
    X(OTHER, cl_int, clGetCommandQueueInfo, QUEUE, QUERY) \
    X(OTHER, cl_int, clRetainCommandQueue, QUEUE) \
    X(OTHER, cl_int, clReleaseCommandQueue, QUEUE) \
    X(OTHER, cl_int, clRetainMemObject, cl_mem) \
    X(OTHER, cl_int, clReleaseMemObject, cl_mem) \
    X(OTHER, cl_int, clRetainSampler, cl_sampler) \
    X(OTHER, cl_int, clReleaseSampler, cl_sampler) \
    X(OTHER, void *, clSVMAlloc, cl_context, cl_ulong, size_t, cl_uint) \
    X(OTHER, void, clSVMFree, cl_context, void *) \
    X(OTHER, cl_int, clSetMemObjectDestructorCallback, cl_mem, cl_memory_callback, void *) \
    X(OTHER, cl_int, clRetainProgram, cl_program) \
    X(OTHER, cl_int, clReleaseProgram, cl_program) \
    X(OTHER, cl_int, clBuildProgram, cl_program, DEVICES, const char *, ON_BUILT) \
    X(OTHER, cl_int, clCompileProgram, cl_program, DEVICES, const char *, PROGRAMS, const char **, \
      ON_BUILT) \
    X(OTHER, cl_kernel, clCreateKernel, cl_program, const char *, cl_int *) \
    X(OTHER, cl_kernel, clCloneKernel, cl_kernel, cl_int *) \
    X(OTHER, cl_int, clCreateKernelsInProgram, cl_program, cl_uint, cl_kernel *, cl_uint *) \
    X(OTHER, cl_int, clRetainKernel, cl_kernel) \
    X(OTHER, cl_int, clReleaseKernel, cl_kernel) \
    X(ENQUEUE, cl_int, clSetKernelArg, cl_kernel, cl_uint, size_t, const void *) \
    X(ENQUEUE, cl_int, clSetKernelArgSVMPointer, cl_kernel, cl_uint, const void *) \
    X(ENQUEUE, cl_int, clSetKernelExecInfo, cl_kernel, cl_uint, size_t, const void *) \
    X(OTHER, cl_event, clCreateUserEvent, cl_context, cl_int *) \
    X(OTHER, cl_int, clSetUserEventStatus, cl_event, cl_int) \
    X(OTHER, cl_int, clRetainEvent, cl_event) \
    X(OTHER, cl_int, clReleaseEvent, cl_event) \
    X(OTHER, cl_int, clSetEventCallback, cl_event, cl_int, cl_event_callback, void *) \
    X(OTHER, cl_int, clGetEventInfo, cl_event, QUERY) \
    X(OTHER, cl_int, clGetEventProfilingInfo, cl_event, QUERY) \
    X(ENQUEUE, cl_int, clEnqueueNDRangeKernel, QUEUE, RANGE, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueTask, QUEUE, cl_kernel, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueBarrier, QUEUE) \
    X(ENQUEUE, cl_int, clEnqueueWaitForEvents, QUEUE, cl_uint, const cl_event *) \
    X(ENQUEUE, cl_int, clFlush, QUEUE) \
    X(WAIT, cl_int, clFinish, QUEUE) \
    X(WAIT, cl_int, clWaitForEvents, cl_uint, const cl_event *) \
    X(READBACK, cl_int, clEnqueueReadBuffer, TRANSFER, size_t, size_t, void *, EVENTS) \
    X(UPLOAD, cl_int, clEnqueueWriteBuffer, TRANSFER, size_t, size_t, const void *, EVENTS) \
    X(READBACK, cl_int, clEnqueueReadBufferRect, TRANSFER, RECTANGLE, void *, EVENTS) \
    X(UPLOAD, cl_int, clEnqueueWriteBufferRect, TRANSFER, RECTANGLE, const void *, EVENTS) \
    X(READBACK, cl_int, clEnqueueReadImage, TRANSFER, REGION, void *, EVENTS) \
    X(UPLOAD, cl_int, clEnqueueWriteImage, TRANSFER, REGION, const void *, EVENTS) \
    X(READBACK, void *, clEnqueueMapBuffer, TRANSFER, cl_ulong, size_t, size_t, EVENTS, cl_int *) \
    X(READBACK, void *, clEnqueueMapImage, TRANSFER, cl_ulong, SIZES, SIZES, size_t *, size_t *, \
      EVENTS, cl_int *) \
    X(READBACK, cl_int, clEnqueueUnmapMemObject, QUEUE, cl_mem, void *, EVENTS) \
    X(READBACK, cl_int, clEnqueueSVMMemcpy, QUEUE, cl_uint, void *, const void *, size_t, EVENTS) \
    X(READBACK, cl_int, clEnqueueSVMMap, QUEUE, cl_uint, cl_ulong, void *, size_t, EVENTS) \
    X(READBACK, cl_int, clEnqueueSVMUnmap, QUEUE, void *, EVENTS) \
    X(OTHER, cl_command_buffer_khr, clCreateCommandBufferKHR, cl_uint, const QUEUE *, \
      const cl_ulong *, cl_int *) \
    X(ENQUEUE, cl_int, clCommandNDRangeKernelKHR, cl_command_buffer_khr, QUEUE, const cl_ulong *, \
      RANGE, cl_uint, const cl_uint *, cl_uint *, cl_mutable_command_khr *) \
    X(ENQUEUE, cl_int, clEnqueueCommandBufferKHR, cl_uint, QUEUE *, cl_command_buffer_khr, EVENTS) \
    X(OTHER, cl_recording_qcom, clNewRecordingQCOM, QUEUE, cl_int *) \
    X(ENQUEUE, cl_int, clEnqueueRecordingQCOM, QUEUE, cl_recording_qcom, CHANGES, CHANGES, \
      CHANGES, CHANGES, EVENTS) \
    X(ENQUEUE, cl_int, clEnqueueRecordingSVMQCOM, QUEUE, cl_recording_qcom, CHANGES, CHANGES, \
      CHANGES, CHANGES, CHANGES, CHANGES, EVENTS)

#define OPENCL_FUNCTIONS(X) OPENCL_PLAIN(X) OPENCL_MAKERS(X) OPENCL_COMMANDS(X) OPENCL_SPECIAL(X)

#define QUEUE cl_command_queue
#define SIZES const size_t *
#define QUERY cl_uint, size_t, void *, size_t *
#define EVENTS cl_uint, const cl_event *, cl_event *
#define DEVICES cl_uint, const cl_device_id *
#define PROGRAMS cl_uint, const cl_program *
#define MEMORIES cl_uint, const cl_mem *
#define ON_ERROR cl_context_callback, void *
#define ON_BUILT cl_program_callback, void *
#define RANGE cl_kernel, cl_uint, SIZES, SIZES, SIZES
#define TRANSFER QUEUE, cl_mem, cl_uint
#define RECTANGLE SIZES, SIZES, SIZES, size_t, size_t, size_t, size_t
#define REGION SIZES, SIZES, size_t, size_t
#define CHANGES size_t, const void *

// clang-format on
