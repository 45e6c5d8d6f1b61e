"""What MNN's tools share: their settings, their closing line and the names of their operators."""

import math
import re
from pathlib import PurePosixPath

from clprobe.findings.frameworks import MNN_RECORDING_BITS
from clprobe.logs.formats import fallbacks
from clprobe.logs.formats.rows import NUMBER, last_match
from clprobe.logs.table import CPU, OPENCL, Activity, Settings
from clprobe.storage.text import printable

# MNN's While is not a container: it is the loop kernel behind gathers and batched products.
ACTIVITIES = {
    Activity.LAYOUT: re.compile(r"Raster\w*|ConvertTensor|\w+FormatTransform|convert\w+To\w+"),
    Activity.TRANSFER: re.compile(r"Copy"),
}
ENQUEUE_ADVICE = (
    "If the driver has cl_qcom_recordable_queues, as on recent Adrenos, try MNN_GPU_RECORD_BATCH."
)
# 100 runs, no dumps, and forward type 3, which is OpenCL.
ON_OPENCL = "./MNNV2Basic.out MODEL 100 0 3"

CLOSING = re.compile(
    rf"Avg\s*=\s*(?P<avg>{NUMBER})\s*ms,?(?:\s*OpSum\s*=\s*(?P<sum>{NUMBER})\s*ms,?)?"
    rf"(?:\s*min\s*=\s*(?P<min>{NUMBER})\s*ms,?\s*max\s*=\s*(?P<max>{NUMBER})\s*ms)?"
)
# On the CPU the rows cover nearly all of a frame. Far less means that the work ran elsewhere.
ENQUEUE_SHARE = 0.5

# What each tool takes after the model's file.
_ARGUMENTS = {
    "MNNV2Basic": ("runs", "mask", "backend", "mode", "precision", "input"),
    "timeProfile": ("runs", "backend", "input", "mode", "precision"),
    "ModuleBasic": ("folder", "mask", "backend", "runs", "mode", "precision"),
}
_COMMAND = re.compile(
    r"(?:(MNNV2Basic|timeProfile)\.out(?:\.exe)?\s+(?P<model>\S{1,300})"
    r"|(?P<module>ModuleBasic)\.out(?:\.exe)?\s+(?P<file>\S{1,300})(?P<folder>\s+\S{1,300}))"
    r"(?P<figures>(?:[ \t]+\d{1,9}(?:x\d{1,9}){0,7}(?![\w.])){1,6})"
)
_EARLIER_RUN = re.compile(r"Avg\s*=\s*\d|total\s+mflops")

# MNNForwardType. The automatic and user-defined types say nothing, so they are left out.
_BACKENDS = {0: CPU, 13: CPU, 1: "Metal", 2: "CUDA", 3: OPENCL, 6: "OpenGL", 7: "Vulkan"}
_MEMORY_BITS = {1 << 6: "buffer", 1 << 7: "image"}  # of MNNGpuMode
_PRECISION_HIGH = 1  # on OpenCL, each of the other three precisions stores halves

# What a tool prints about each argument, the surest sign first.
_SIGNS = {
    name: [re.compile(sign, re.MULTILINE) for sign in signs]
    for name, signs in {
        # MNN falls back to the CPU when the backend asked for is missing.
        "backend": (
            r"backendType\s+is\s+(\d{1,3})",
            r"backend,\s+use\s+(\d{1,3})\s+instead",
            r"forward\s+type:\s*(\d{1,3})",
        ),
        "model": (r"Open\s+Model\s+(\S{1,300})", r"Test\s+(\S{1,300})\s+from\s+input\s+info"),
        "mode": (r"ThreadNumber\s+=\s+(\d{1,9})",),
        "precision": (r"precision(?:[:=]|\s+type:\s*)(\d)\b",),
        # Dimensions first: "Input size" counts the padding of packed channels too.
        "input": (
            r"Tensor\s+shape\*{0,2}:\s*((?:\d{1,9},\s*){1,8})",
            r"Input\s+size:\s*(\d{1,12})",
            r"inputDims: *((?:\d{1,9}(?: +|$)){2,8})",
        ),
    }.items()
}
_REACH = 1_000_000


def arguments(text: str, start: int, end: int) -> dict[str, str]:
    """A run's arguments, from what its tool printed before `end` or else from its command line."""
    preamble = text[max(start, end - _REACH) : end]
    if earlier := last_match(_EARLIER_RUN, preamble):
        preamble = preamble[earlier.end() :]
    found = {}
    if command := last_match(_COMMAND, preamble):
        preamble = preamble[command.end() :]
        words = f"{command['folder'] or ''} {command['figures']}".split()
        found = dict(zip(_ARGUMENTS[command[1] or command["module"]], words, strict=False))
        found["model"] = command["model"] or command["file"]
        # Older versions take the input's size earlier.
        found.update(("input", word) for word in command["figures"].split() if "x" in word)
    for name, signs in _SIGNS.items():
        if printed := next(filter(None, (last_match(sign, preamble) for sign in signs)), None):
            found[name] = printed[1]
    return found | {"printed": preamble}


def whole_number(given: dict[str, str], name: str) -> int | None:
    return int(given[name]) if given.get(name, "").isdecimal() else None


def settings(given: dict[str, str]) -> Settings:
    backend, mode, precision = (whole_number(given, n) for n in ("backend", "mode", "precision"))
    dimensions = [int(each) for each in re.findall(r"\d+", given.get("input", ""))]
    halves = None if precision is None else precision % 4 != _PRECISION_HIGH
    fallback = fallbacks.of_mnn(given["printed"])
    if fallback and fallback.of_whole_model:
        backend = 0
    return Settings(
        backend=None if backend is None else _BACKENDS.get(backend),
        model=printable(PurePosixPath(given["model"]).name) if "model" in given else None,
        fallback=fallback,
        may_record=not (mode or 0) & MNN_RECORDING_BITS,
        memory=_MEMORY_BITS.get((mode or 0) & sum(_MEMORY_BITS)),
        precision={True: "fp16", False: "fp32", None: None}[halves],
        input_elements=math.prod(dimensions) or None if dimensions else None,
    )
