"""clprobe's own binaries, and where a target may keep its OpenCL library."""

import importlib.util
import os
from pathlib import Path

from clprobe.errors import ClprobeError
from clprobe.target.target import Target

AGENT = "clprobe-agent"
TRACER = "libclprobe.so"

_FOLDER = Path(__file__).parents[1] / "bin"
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
    return [
        *_pyopencl_loader(target),
        "libOpenCL.so.1",
        "libOpenCL.so",
        "libmali.so.1",
        "libmali.so",
    ]


def _pyopencl_loader(target: Target) -> list[str]:
    """With it, both engines see the same devices, and the machine needs no loader of its own."""
    spec = importlib.util.find_spec("pyopencl") if target.serial is None else None
    if not spec or not spec.origin:
        return []
    site = Path(spec.origin).parents[1]
    patterns = ("pyopencl/.libs/libOpenCL*", "pyopencl.libs/libOpenCL*")
    return [str(path) for pattern in patterns for path in site.glob(pattern)]
