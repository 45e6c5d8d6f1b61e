"""The frameworks that clprobe knows: how each is recognised, and which switches it has.

Every switch here was read in the framework's source. A topic without one gets plain OpenCL advice.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from clprobe.result import Result

Topic = Literal[
    "backend",  # getting the model on to the device at all
    "cache",  # compiling less
    "fallback",  # finding the operators that run on the CPU
    "flush",
    "host",  # the framework's own work on the CPU
    "objects",  # buffers and kernels that are made again and again
    "pool",  # its worker threads
    "profiling",
    "read",  # the call that downloads an output
    "readback",
    "recordings",  # making its own recordings longer
    "replay",  # needs cl_qcom_recordable_queues
    "tuning",  # trying work-group sizes at start-up
    "upload",
    "wait",
    "waits",  # why it might wait many times in a frame
]


@dataclass(frozen=True)
class Framework:
    name: str
    libraries: str | None  # a pattern for the start of a file's name
    kernels: str  # a pattern for the whole names of kernels that nobody else has
    switches: Mapping[Topic, str]  # each goes on from "In NAME, "


_MNN_MAP = (
    "Tensor::map avoids the copy only with shared virtual memory, and adds a clFinish to each "
    "unmap, so measure it before you keep it"
)
_OPENCV_MAT = "keep data in UMat from one step to the next, since each Mat is a transfer"

FRAMEWORKS = (
    Framework(
        "MNN",
        r"libMNN|_mnncengine",
        r"conv_2d_(1x1\w*|c\dh\dw\d)|raster_(direct_buffer|nc4hw4_buffer|buffer|image)"
        r"|nc4hw4_buffer_to_image|buffer_convert_to_buffer",
        {
            "backend": "ask for MNN_FORWARD_OPENCL (type 3), which accepts only a GPU",
            "cache": "keep one session, and save its kernels with setCacheFile and updateCacheFile",
            "fallback": "uncomment `#define OPENCL_FALLBACK_LOG` in OpenCLBackend.cpp and rebuild, "
            "to list the operators that run on the CPU",
            "flush": "only buffer memory flushes, so try MNN_GPU_MEMORY_IMAGE in the schedule's "
            "mode",
            "objects": "keep the session, and call resizeSession only when a shape changes",
            "profiling": "build without MNN_GPU_TIME_PROFILE",
            "read": "copyToHostTensor waits for the kernels that runSession enqueued",
            "readback": _MNN_MAP,
            "recordings": "raise the hint OP_ENCODER_NUMBER_FOR_COMMIT. One operator on the CPU "
            "makes MNN record each operator apart",
            "replay": "add MNN_GPU_RECORD_BATCH to the schedule's mode. A recording holds 10 "
            "kernels unless the hint OP_ENCODER_NUMBER_FOR_COMMIT raises that",
            "tuning": "save the tuned sizes with setCacheFile and updateCacheFile, or add "
            "MNN_GPU_TUNING_FAST or MNN_GPU_TUNING_NONE to the schedule's mode",
            "upload": _MNN_MAP,
            "wait": "no setting changes the wait",
        },
    ),
    Framework(
        "LiteRT",
        r"libLiteRt|libtensorflowlite",
        r"main_function",
        {
            "backend": "add the GPU delegate with TFLITE_GPU_EXPERIMENTAL_FLAGS_CL_ONLY, or it may "
            "use OpenGL",
            "cache": "keep one delegate, and set serialization_dir, model_token and "
            "TFLITE_GPU_EXPERIMENTAL_FLAGS_ENABLE_SERIALIZATION",
            "fallback": 'the log lists the operators that are "not supported by GPU delegate"',
            "flush": "GpuOptions::SetKernelBatchSize sets the number of kernels for each flush",
            "tuning": "set serialization_dir, model_token and "
            "TFLITE_GPU_EXPERIMENTAL_FLAGS_ENABLE_SERIALIZATION, which save the tuned kernels",
        },
    ),
    Framework(
        "TNN",
        r"libTNN",
        r"Conv2D(1x1)?(GS3D|_S1|_MIX|_CB2)\w*|DepthwiseConv2DS1|Convert(From|To)(NCHW|N8UC\d)",
        {
            "backend": "set NetworkConfig's device_type to DEVICE_OPENCL",
            "cache": "keep one Instance, and set NetworkConfig's cache_path",
            "pool": "call SetCpuNumThreads(1), or build without TNN_OPENMP_ENABLE",
            "profiling": "build without TNN_PROFILER_ENABLE",
            "read": "GetOutputMat waits for the kernels that are still running",
            "tuning": "set NetworkConfig's cache_path, or turn its enable_tune_kernel off",
        },
    ),
    Framework(
        "Paddle-Lite",
        r"libpaddle_(light_api|full_api|lite)",
        r"conv2d_1x1_(opt|h\dw\dc\d|mali_h\dw\dc\d)|depth_conv2d(_3x3\w*|_common)?"
        r"|image2d_(default_to_image2d_folder|folder_to_\w+)",
        {
            "backend": "convert the model with --valid_targets=opencl, and check "
            "IsOpenCLBackendValid",
            "cache": "keep one predictor, and call set_opencl_binary_path_name",
            "fallback": "a build with LITE_WITH_PROFILE shows where each operator runs",
            "pool": "call set_threads(1)",
            "profiling": "both LITE_WITH_PROFILE and any set_opencl_tune mode but CL_TUNE_NONE "
            "set the flag",
            "tuning": "give set_opencl_tune a path and a name, so that it saves what it finds",
        },
    ),
    Framework(
        "llama.cpp",
        r"libggml|libllama",
        r"kernel_(rms_norm\w*|mul_mat_(q\d|f16|f32)\w*|rope_(norm|neox)\w*)",
        {
            "backend": "build with GGML_OPENCL, and give --n-gpu-layers",
            "fallback": "raise --n-gpu-layers; GGML_SCHED_DEBUG=2 shows where each operator runs",
            "objects": "the matrix products for Adreno make images and sub-buffers at each launch. "
            "No setting keeps them. A build with GGML_OPENCL_USE_ADRENO_KERNELS=OFF does "
            "without those, but its kernels are slower, so compare the two with `clprobe versus`",
            "pool": "give --poll 0, and fewer --threads",
            "profiling": "build without GGML_OPENCL_PROFILING",
        },
    ),
    Framework(
        "TVM",
        r"libtvm",
        r"(tvmgen_\w+_)?fused_\w+_kernel_?\d*",
        {
            "backend": "compile for the target opencl, and run on the device tvm.cl()",
            "cache": "save what the module's function opencl.GetPreCompiledPrograms gives, and "
            "pass it to opencl.SetPreCompiledPrograms before the first inference",
            "pool": "set TVM_THREAD_POOL_SPIN_COUNT=0, or TVM_NUM_THREADS=1",
            "profiling": "its profiler and time_evaluator set the flag, so run without them",
        },
    ),
    # A release build of MACE scrambles its kernels' names, and then only its library tells.
    Framework(
        "MACE",
        r"libmace",
        r"in_out_(buffer_to_image|image_to_buffer)|conv_2d_3x3|depthwise_conv2d_s1"
        r"|resize_\w+_nocache|winograd_(inverse_)?transform_\dx\d",
        {
            "backend": "give the model the runtime gpu or cpu+gpu, and call SetGPUContext",
            "cache": "keep one engine, and call GPUContextBuilder::SetOpenCLCacheFullPath",
            "fallback": 'the log names each operator that must "fall back to CPU"',
            "pool": "give SetCPUThreadPolicy one thread: its pool spins for 2 ms after each task",
            "profiling": "unset MACE_OPENCL_PROFILING and MACE_TUNING",
            "tuning": "unset MACE_TUNING, and load the tuned file with SetOpenCLParameterPath",
            "waits": "MACE_LIMIT_OPENCL_KERNEL_TIME, and a file that was tuned with "
            "MACE_OPENCL_QUEUE_WINDOW_SIZE, both add waits",
        },
    ),
    Framework(
        "tinygrad",
        None,  # it is pure Python
        r"[Er](_\d+)+(n\d+)?",
        {
            "backend": "set DEV=CL",
            "cache": "every new shape is a new kernel, so keep the shapes fixed",
            "host": "wrap the step in TinyJit, so that it is scheduled only once",
            "objects": "wrap the step in TinyJit, which keeps its buffers",
            "profiling": "no setting turns it off: the flag is in runtime/ops_cl.py",
            "waits": "every numpy(), item() and tolist() waits",
        },
    ),
    # Last, since programs built on the others often load it for their pictures.
    Framework(
        "OpenCV",
        r"libopencv_|cv2\.",
        r"(BASIC|IDLF|U_GEMM_LIKE_CONV|DWCONV)_k\d\w*|ReLUForward|(max|ave)_pool_forward\w*",
        {
            "backend": "use UMat or DNN_TARGET_OPENCL; on a GPU that is not Intel's, dnn may also "
            "need OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES=1",
            "cache": "keep one Net, and give OPENCV_OPENCL_CACHE_DIR a folder that it can write",
            "fallback": _OPENCV_MAT,
            "objects": "OPENCV_OPENCL_BUFFERPOOL_LIMIT=128MB keeps buffers for reuse; no setting "
            "keeps kernels",
            "pool": "set OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER=0, or call setNumThreads(1)",
            "read": "turning a UMat into a Mat waits for its kernels",
            "readback": _OPENCV_MAT,
            "tuning": "give OPENCV_OCL4DNN_CONFIG_PATH a folder that it can write",
            "upload": _OPENCV_MAT,
        },
    ),
)
_BY_NAME = {framework.name: framework for framework in FRAMEWORKS}
# MNN_GPU_RECORD_OP and MNN_GPU_RECORD_BATCH, and which argument of MNN's tools holds such flags.
MNN_RECORDING_BITS = 1 << 8 | 1 << 9
_MNN_MODE_PLACES = {
    "benchmark.out": 5,
    "MNNV2Basic.out": 5,
    "timeProfile.out": 5,
    "ModuleBasic.out": 6,
}


def mnn_records(command: Sequence[str]) -> bool:
    """Whether a command line asks one of MNN's own tools to record its launches."""
    modes = (
        word
        for start, tool in enumerate(command)
        if (place := _MNN_MODE_PLACES.get(PurePosixPath(tool).name))
        for word in command[start + place :][:1]
    )
    return any(re.fullmatch(r"\d{1,9}", mode) and int(mode) & MNN_RECORDING_BITS for mode in modes)


def recognise(result: Result) -> Framework | None:
    """Kernels come first: they show who uses the device, even in a statically linked program."""
    if result.command == "run":  # its kernels are clprobe's own
        return _BY_NAME.get(result.workload.framework or "")
    kernels = {each.name for each in result.operators}
    kernels |= {each.name for each in result.events if each.kind == "kernel"}

    def evidence(framework: Framework) -> tuple[int, bool]:
        pattern = framework.libraries
        return (
            sum(re.fullmatch(framework.kernels, name) is not None for name in kernels),
            any(pattern and re.match(pattern, name) for name in result.workload.libraries),
        )

    best = max(FRAMEWORKS, key=evidence)
    return best if any(evidence(best)) else None
