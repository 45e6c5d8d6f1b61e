// OpenCL's types. They are compatible with the Khronos headers', which a test checks.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;

typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_sampler *cl_sampler;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
typedef struct _cl_command_buffer_khr *cl_command_buffer_khr;
typedef struct _cl_mutable_command_khr *cl_mutable_command_khr;
typedef struct _cl_recording_qcom *cl_recording_qcom;
typedef struct _cl_image_format cl_image_format;
typedef struct _cl_image_desc cl_image_desc;

typedef void (*cl_context_callback)(const char *, const void *, size_t, void *);
typedef void (*cl_program_callback)(cl_program, void *);
typedef void (*cl_event_callback)(cl_event, cl_int, void *);
typedef void (*cl_svm_callback)(cl_command_queue, cl_uint, void **, void *);
typedef void (*cl_native_function)(void *);
