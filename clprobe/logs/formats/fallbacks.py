"""What frameworks print when they give the CPU work that was meant for the GPU.

These lines come before a run's timings, and in an app's logcat there are no timings at all.
"""

import re
from collections.abc import Iterator

from clprobe.logs.formats.rows import last_match
from clprobe.logs.table import CPU, Fallback, LogFormat, LogTable, Settings

FORMAT = LogFormat(
    "fall-back",
    "TFLite's or MNN's messages about a fall-back to the CPU",
    "",
    "Messages about a fall-back do not show what it costs.",
    {},
)

_TFLITE_SPLIT = re.compile(
    r"operations\s+will\s+run\s+on\s+the\s+GPU,\s+and\s+(?:the\s+remaining|all)\s+(\d{1,6})"
)
_TFLITE_REPLACED = re.compile(
    r"Replacing\s+(\d{1,6})\s+out\s+of\s+(\d{1,6})\s+node\(s\)\s+with\s+delegate\s+"
    r"\((?:TfLiteGpuDelegate\w{0,9}|LITERT_(?:CL|OPENGL|METAL|WEBGPU))\)"
)
_TFLITE_UNSUPPORTED = re.compile(r"not\s+supported\s+by\s+GPU\s+delegate:")
_TFLITE_TYPE = re.compile(
    r"(?<!\S)(?!INFO|WARNING|ERROR|VERBOSE)(?:CUSTOM\s+(\w+)|([A-Z][A-Z\d_]+)):"
)
_TFLITE_GAVE_UP = {
    re.compile(r"Though\s+GPU\s+delegate"): "the GPU delegate took no operator",
    re.compile(
        r"Failed\s+to\s+apply\s+GPU\s+delegate|TfLiteGpuDelegate\s+(?:Init|Prepare):"
    ): "the GPU delegate failed to start",
}
_TFLITE_OPENGL = re.compile(r"Falling\s+back\s+to\s+OpenGL")
_LAST_NUMBER = re.compile(r"(\d{1,6})\s+\Z")

# The types are Metal, CUDA, OpenCL, OpenGL and Vulkan.
_MNN_NO_BACKEND = re.compile(
    r"Find\s+type=[12367]\s+backend,\s+use\s+0\s+instead|OpenCL\s+init\s+error,\s+fallback"
)
_MNN_UNSUPPORTED = re.compile(
    r"support\s+type\s+(\w{1,60}),?\s+(?:memObject:\d,?(?:[ \t](\S{1,300}))?|for\s+int8\s+input)"
)


def of_tflite(text: str) -> Fallback | None:
    on_gpu = on_cpu = None
    types: tuple[str, ...] = ()
    if split := last_match(_TFLITE_SPLIT, text):
        before = text[: split.start()]
        count = _LAST_NUMBER.search(before[-20:])  # or else "No"
        on_gpu, on_cpu = int(count[1]) if count else 0, int(split[1])
        if heading := last_match(_TFLITE_UNSUPPORTED, before):
            named = _TFLITE_TYPE.finditer(before, heading.end())
            types = tuple(dict.fromkeys(each[1] or each[2] for each in named))
    elif replaced := last_match(_TFLITE_REPLACED, text):
        on_gpu, on_cpu = int(replaced[1]), max(int(replaced[2]) - int(replaced[1]), 0)

    if on_gpu == 0:
        return Fallback(f"the GPU delegate takes none of its {on_cpu:,} operators", types=types)
    if why := next((why for sign, why in _TFLITE_GAVE_UP.items() if sign.search(text)), None):
        return Fallback(why, types=types)
    to_opengl = bool(_TFLITE_OPENGL.search(text))
    return Fallback(None, on_cpu or 0, on_gpu, types, to_opengl) if on_cpu or to_opengl else None


def of_mnn(text: str) -> Fallback | None:
    if _MNN_NO_BACKEND.search(text):
        return Fallback("MNN could not start the GPU's backend")
    # The lines come again whenever a session is resized.
    operators = dict.fromkeys(each.groups() for each in _MNN_UNSUPPORTED.finditer(text))
    types = tuple(dict.fromkeys(kind for kind, _ in operators))
    return Fallback(on_cpu=len(operators), types=types) if operators else None


def read(text: str) -> Iterator[LogTable]:
    """For a log in which no run has claimed such messages as its own."""
    for framework, fallback in ("TFLite", of_tflite(text)), ("MNN", of_mnn(text)):
        if fallback:
            backend = CPU if fallback.of_whole_model else "OpenGL" if fallback.to_opengl else "GPU"
            yield LogTable(FORMAT, framework, 0, Settings(backend, fallback=fallback))
