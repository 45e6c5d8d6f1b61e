"""clprobe's own binaries, and where a target may keep its OpenCL library."""

import importlib.util
import os
from pathlib import Path

from clprobe.errors import ClprobeError
from clprobe.target.target import Target

AGENT = "clprobe-agent"
TRACER = "libclprobe.so"
CURE = "libclprobe-cure.so"  # the tracer without its recorder: what `ship` hands out
APP_AGENT = "libclprobe-attach.so"  # what Android loads into an app, to load the tracer there
EXEC_HOOK = "libclprobe-exec.so"  # native/exec/preloads.c says what it is for
CPU_NAME = "libcpuname.so"

_FOLDER = Path(__file__).parents[1] / "bin"
CURE_HEADER = _FOLDER / "clprobe_cure.h"
WRAP_SCRIPT = Path(__file__).with_name("wrap.sh")
_ANDROID_NAMES = ("libOpenCL.so", "libOpenCL-pixel.so", "libOpenCL-car.so", "libGLES_mali.so")
_ANDROID_FOLDERS = ("/vendor/{}/", "/vendor/{}/egl/", "/system/vendor/{}/", "/system/{}/")


def binary_path(name: str, abi: str) -> Path:
    built = sorted(path.parent.name for path in _FOLDER.glob(f"*/{name}"))
    if abi not in built:
        raise ClprobeError(
            f"clprobe has no native code for {abi}, only for: {', '.join(built) or 'nothing'}. "
            "Use a board with one of those (--serial), or `clprobe run --engine pyopencl` on the "
            "machine itself."
        )
    return _FOLDER / abi / name


def opencl_libraries(target: Target) -> list[str]:
    if chosen := os.environ.get("CLPROBE_OPENCL_LIBRARY"):
        return [chosen]
    if target.facts.abi.startswith("android"):
        lib = "lib" if target.facts.abi.endswith("armv7") else "lib64"
        folders = ["", *(folder.format(lib) for folder in _ANDROID_FOLDERS)]
        return [folder + name for name in (*_ANDROID_NAMES, "libmali.so") for folder in folders]
    # With pyopencl's loader both engines see the same devices, and the system needs none.
    package = pyopencl_folder(target)
    beside = [package / ".libs", package.with_suffix(".libs")] if package else []
    bundled = [str(path) for folder in beside for path in folder.glob("libOpenCL*")]
    return [*bundled, "libOpenCL.so.1", "libOpenCL.so", "libmali.so.1", "libmali.so"]


def opencl_environment(target: Target) -> dict[str, str]:
    """What pyopencl's loader needs, outside Python, to find and load the PoCL wheel."""
    if not (package := pyopencl_folder(target)):
        return {}
    return {"PYOPENCL_HOME": str(package), **appended(LD_LIBRARY_PATH=str(package / ".libs"))}


def appended(**entries: str) -> dict[str, str]:
    """Lists of paths from the environment, each with one more entry at its end."""
    return {name: ":".join(filter(None, [os.environ.get(name), entries[name]])) for name in entries}


def pyopencl_folder(target: Target) -> Path | None:
    spec = importlib.util.find_spec("pyopencl") if target.serial is None else None
    return Path(spec.origin).parent if spec and spec.origin else None
