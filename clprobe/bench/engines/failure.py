"""Saying why an engine stopped, and what to do about it."""

import shutil
import sys

from clprobe.bench.engines.protocol import Transcript
from clprobe.formats.capture.read import Capture
from clprobe.target.target import Target
from clprobe.words import capitalised

# In the order of their codes: from -1, and from -30.
_RUNTIME_ERRORS = """DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE
MEM_OBJECT_ALLOCATION_FAILURE OUT_OF_RESOURCES OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE
MEM_COPY_OVERLAP IMAGE_FORMAT_MISMATCH IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE MAP_FAILURE
MISALIGNED_SUB_BUFFER_OFFSET EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST COMPILE_PROGRAM_FAILURE
LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE DEVICE_PARTITION_FAILED KERNEL_ARG_INFO_NOT_AVAILABLE"""
_INVALID = """VALUE DEVICE_TYPE PLATFORM DEVICE CONTEXT QUEUE_PROPERTIES COMMAND_QUEUE HOST_PTR
MEM_OBJECT IMAGE_FORMAT_DESCRIPTOR IMAGE_SIZE SAMPLER BINARY BUILD_OPTIONS PROGRAM
PROGRAM_EXECUTABLE KERNEL_NAME KERNEL_DEFINITION KERNEL ARG_INDEX ARG_VALUE ARG_SIZE KERNEL_ARGS
WORK_DIMENSION WORK_GROUP_SIZE WORK_ITEM_SIZE GLOBAL_OFFSET EVENT_WAIT_LIST EVENT OPERATION
GL_OBJECT BUFFER_SIZE MIP_LEVEL GLOBAL_WORK_SIZE PROPERTY IMAGE_DESCRIPTOR COMPILER_OPTIONS
LINKER_OPTIONS DEVICE_PARTITION_COUNT"""
NO_PLATFORM = -1001
ERROR_NAMES = {
    **{-code: f"CL_{name}" for code, name in enumerate(_RUNTIME_ERRORS.split(), 1)},
    **{-code: f"CL_INVALID_{name}" for code, name in enumerate(_INVALID.split(), 30)},
    NO_PLATFORM: "CL_PLATFORM_NOT_FOUND_KHR",
    -1138: "CL_INVALID_COMMAND_BUFFER_KHR",
}
_OUT_OF_MEMORY = (-4, -5, -6, -61)
# A board's numbers are Linux's, whatever this machine's are.
_SIGNALS = {4: "ILL", 5: "TRAP", 6: "ABRT", 7: "BUS", 8: "FPE", 9: "KILL", 11: "SEGV", 15: "TERM"}
_FROM_OUTSIDE = (9, 15)
_SIGALRM = 14  # the pyopencl engine's last resort against a hang

_WORK_ROUND = "Try --memory buffer, another --strategy or a smaller --size."


def driver_fault(transcript: Transcript, exit_code: int, target: Target) -> str | None:
    """What the driver did wrong, as a clause. None if the engine stopped for another reason."""
    code, detail = transcript.code, transcript.detail
    if transcript.ending == "opencl":
        return f"{detail} failed with {ERROR_NAMES.get(code, code)}"
    if transcript.ending == "timeout":
        return f"{detail} did not return within {code} s"
    number = _signal(transcript, exit_code, target)
    if number == _SIGALRM:
        return "an OpenCL call did not return within the --timeout"
    if number and number not in _FROM_OUTSIDE:
        return f"the driver crashed with {_name(number)}{f' in {detail}' if detail else ''}"
    return None


def explain(
    transcript: Transcript, capture: Capture, exit_code: int, target: Target, stage: str
) -> str:
    """`stage` completes "while ...", and `exit_code` is that of the process on this machine."""
    ending, code, detail = transcript.ending, transcript.code, transcript.detail
    output = "".join(f"\n  {line}" for line in transcript.other_output)
    fault, number = (
        driver_fault(transcript, exit_code, target),
        _signal(transcript, exit_code, target),
    )

    if build_log := capture.values("build-log"):
        return (
            "The driver could not build the kernels. Try --precision fp32 or --memory buffer, "
            f"and report this log:\n{build_log[0].strip()}"
        )
    if ending == "opencl":
        too_big = "Memory has probably run out: try a smaller --size, or --precision fp16."
        return f"{fault} while {stage}. {too_big if code in _OUT_OF_MEMORY else _WORK_ROUND}"
    if ending == "timeout" or number == _SIGALRM:
        return (
            f"Timed out: {fault} while {stage}. "
            "If the device is merely slow, use a smaller --size or a longer --timeout."
        )
    if ending == "cpus":
        return f"Cannot pin to the cores in --cpus ({detail}). Choose cores that are online."
    if ending == "plan":
        return f"The agent refused its plan: {detail}. Run again; if it recurs, reinstall clprobe."
    if ending == "garbled":
        return f"The capture was damaged on its way here while {stage}. Check the cable."
    if number in _FROM_OUTSIDE:
        return (
            f"The engine got {_name(number)} while {stage}, probably for want of memory. "
            "If so, use a smaller --size."
        )
    if fault:
        return f"{capitalised(fault)} while {stage}. {_WORK_ROUND}{output}"
    if target.serial is not None and not ending:
        return (
            f"The connection to {target.serial} was lost while {stage}. "
            f"Check the cable and `adb devices`, then run again.{output}"
        )
    return f"The engine exited with code {code or exit_code} while {stage}. It said:{output}"


def missing_linker(target: Target) -> str:
    """The likely reason, if there is this one, why not even the first kernels ran."""
    if target.serial is None and sys.platform == "linux" and not shutil.which("ld"):
        return (
            "There is no `ld` on the PATH, and PoCL needs that linker to build kernels. If this "
            "driver is PoCL, install one (on Debian: apt install binutils).\n"
        )
    return ""


def _signal(transcript: Transcript, exit_code: int, target: Target) -> int:
    """The signal that ended the engine, or 0."""
    if transcript.ending == "crash" or (transcript.ending == "exit" and transcript.code > 128):
        return transcript.code % 128
    return max(-exit_code, 0) if target.serial is None and not transcript.ending else 0


def _name(number: int) -> str:
    return f"SIG{_SIGNALS[number]}" if number in _SIGNALS else f"signal {number}"
