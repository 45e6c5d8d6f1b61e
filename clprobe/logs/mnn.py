"""What MNN's tools print before their tables: the backend and the input's size."""

import math
import re

from clprobe.logs.table import Table

CPU = "CPU"

# MNNForwardType. The automatic and user-defined types say nothing, so they are left out.
_BACKENDS = {0: CPU, 13: CPU, 1: "Metal", 2: "CUDA", 3: "OpenCL", 6: "OpenGL", 7: "Vulkan"}

# The surest sign first: MNN falls back to the CPU when the backend asked for is missing.
_BACKEND_SIGNS = (
    re.compile(r"backendType\s+is\s+(\d{1,3})"),
    re.compile(r"backend,\s+use\s+(\d{1,3})\s+instead"),
    re.compile(r"forward\s+type:\s*(\d{1,3})"),
)

# Dimensions first: "Input size" counts the padding of packed channels too.
_INPUT_SIGNS = (
    re.compile(r"Tensor\s+shape\*{0,2}:\s*((?:\d{1,9},\s*){1,8})"),
    re.compile(r"Input\s+size:\s*(\d{1,12})"),
    re.compile(r"inputDims: *((?:\d{1,9}(?: +|$)){2,8})", re.MULTILINE),
    re.compile(r"\.out(?:\s+\S{1,300}){1,6}?\s+(\d{1,9}(?:x\d{1,9}){1,7})(?!\S)"),
)
_REACH = 1_000_000


def read_preamble(text: str, start: int, end: int, table: Table) -> None:
    preamble = text[max(start, end - _REACH) : end]
    if backend := _last_sign(_BACKEND_SIGNS, preamble):
        table.backend = _BACKENDS.get(int(backend))
    if dimensions := _last_sign(_INPUT_SIGNS, preamble):
        table.input_elements = math.prod(map(int, re.findall(r"\d+", dimensions))) or None


def _last_sign(signs: tuple[re.Pattern[str], ...], preamble: str) -> str | None:
    for sign in signs:
        if found := sign.findall(preamble):
            return str(found[-1])
    return None
