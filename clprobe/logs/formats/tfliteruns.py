"""What TFLite's benchmarks print around their tables: the model, the backend and the frame time.

Each of three tools ends in its own way. benchmark_model, and LiteRT's newer tool of that name:

    Inference timings in us: Init: 9000, First inference: 7000, ..., Inference (avg): 5000

    ========== BENCHMARK RESULTS ==========
    Inference (avg):      5.00 ms (50 runs)

benchmark_model_performance_options tries several backends, and sums them up:

    cpu w/ 4 threads (xnnpack): count=50 first=5200 curr=5000 min=4900 max=5300 avg=5000 std=90
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from clprobe.logs.formats import fallbacks
from clprobe.logs.formats.rows import END, NUMBER, last_match, number
from clprobe.logs.table import CPU, OPENCL, LogTable, Settings
from clprobe.storage.text import printable

SIGNS = ("Running benchmark for", "nference timings in us", "Inference (avg):", ": count=")

_TIMINGS = (
    r"nference\s+timings\s+in\s+us:.{0,200}?(?:Inference\s+\(avg\)|no\s+stats|, Inference):\s*"
    rf"(?P<us>{NUMBER}){END}"
)
_RESULTS = rf"Inference\s+\(avg\):\s*(?P<ms>{NUMBER})\s*ms\s*\((?P<runs>\d{{1,9}})\s+runs\)"
_FRAME = re.compile(f"{_TIMINGS}|{_RESULTS}", re.DOTALL)
# What a run prints, in order. A step back means that another run has begun.
_STAGES = ("command", "starting", "loaded", "running", "frame", "table")
_STAGE = re.compile(
    r"(?P<command>(?:benchmark_model\w{0,30}|litert-benchmark)\s+--)|(?P<starting>STARTING!)"
    r"|(?P<loaded>Loaded\s+model|Loading\s+model)|(?P<running>Running\s+benchmark\s+for)"
    rf"|(?P<frame>{_FRAME.pattern})|(?P<table>\[[Nn]ode\s+type\])",
    re.DOTALL,
)
# Where all runs took equally long, only `curr` is printed.
_STATISTICS = (
    rf"count=(?P<runs>\d{{1,9}})\s+(?:curr=(?P<only>{NUMBER})"
    rf"|first=\S+\s+curr=\S+\s+min=\S+\s+max=\S+\s+avg=(?P<mean>{NUMBER}))"
)
_LOOP = re.compile(rf"if\s+exceeding\s+\S+\s+seconds\.\s+(?:INFO:\s+)?{_STATISTICS}")
_OPTION = re.compile(
    r"(?P<setup>cpu\s+w/\s+\d{1,4}\s+threads(?:\s+\(xnnpack[\w-]{0,9}\))?|gpu-(?:default|fp16)"
    rf"|nnapi\([^)\n]{{0,80}}\)|dsp\s+w/\s+hexagon|coreml):\s+{_STATISTICS}"
)
_OPTION_BACKENDS = {"cpu": CPU, "gpu": "GPU", "nna": "NNAPI", "dsp": "Hexagon", "cor": "Core ML"}
_START_UP = re.compile(
    rf"(?:Initialized\s+session\s+in|Model\s+initialization:)\s+({NUMBER})\s*ms|Init:\s*({NUMBER})"
)
_MODEL = re.compile(
    r"(?:Graph:\s*\[|Loaded\s+model\s+|Loading\s+model\s+from:\s*|--(?:graph|model)[= ]|Model:\s+)"
    r"[\"']?([^\s\]\"']{1,300})"
)
_PROFILED = re.compile(r"Enable\s+op\s+profiling:\s*\[1\]|--use_profiler(?:=(?:1|true))?(?!\S)")
# The surest sign first.
_BACKEND_SIGNS = [
    (re.compile(sign), backend)
    for sign, backend in (
        (r"Initialized\s+OpenCL-based|LITERT_CL\b", OPENCL),
        (r"Initialized\s+OpenGL-based|LITERT_OPENGL", "OpenGL"),
        (r"delegate\s+for\s+Metal|TfLiteMetalDelegate|LITERT_METAL", "Metal"),
        (r"LITERT_WEBGPU", "WebGPU"),
        (r"pplied\s+GPU\s+delegate|delegate\s+for\s+GPU|TfLiteGpuDelegate", "GPU"),
        (r"pplied\s+NNAPI\s+delegate|TfLiteNnapiDelegate", "NNAPI"),
        (r"pplied\s+Hexagon\s+delegate|TfLiteHexagonDelegate", "Hexagon"),
        (r"pplied\s+(?!XNNPACK)\w+\s+delegate", None),
        (r"XNNPACK\s+delegate|TfLiteXNNPackDelegate", CPU),
        (r"Use\s+(?:gpu|NNAPI|nnapi|Hexagon)\s*:\s*\[1\]", None),
        (r"(?s)Loaded\s+model.{0,2000}Initialized\s+session", CPU),
    )
]
# LiteRT's newer tool makes the CPU's delegate whatever it is asked for, so the asking decides.
_RESULTS_SIGN = "BENCHMARK RESULTS"
_ASKED_FOR = [
    (re.compile(sign), backend)
    for sign, backend in (
        (r"--use_npu(?:=(?:1|true))?(?!\S)|Accelerators:[\sCGPU|]{1,20}NPU", "NPU"),
        (r"--use_gpu(?:=(?:1|true))?(?!\S)|Accelerators:[\sCPU|]{1,12}GPU", "GPU"),
        (r"(?:benchmark_model|litert-benchmark)\s+--|Accelerators:\s+CPU", CPU),
    )
]
# The GPU delegate's own rows. The CPU's types are in capitals, and XNNPACK's begin with one.
_GPU_TYPE = re.compile(r"[a-z]")


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each run starts and ends."""
    start = 0
    for before, stage in itertools.pairwise(_STAGE.finditer(text)):
        # Some builds print each line twice, and some print the frame time in both forms.
        again = before[0] != stage[0] and any(before[u] and stage[u] for u in ("us", "ms"))
        if again or _STAGES.index(str(stage.lastgroup)) < _STAGES.index(str(before.lastgroup)):
            # Whatever follows a frame time is the next run's, but rows follow a table's heading.
            end = before.end() if before["frame"] else stage.start()
            yield start, end
            start = end
    yield start, len(text)


def read_preamble(preamble: str, table: LogTable) -> None:
    table.settings = _settings(preamble, table)
    if table.settings.backend in (OPENCL, "GPU"):
        table.repeated_ms = _repeated_ms(preamble, table)
    start_up = _START_UP.search(preamble)
    if start_up:
        table.start_up_ms = number(start_up[1]) if start_up[1] else number(start_up[2]) / 1000

    # The first loop is the warm-up, and the second the measurement.
    loops = list(_LOOP.finditer(preamble))
    if loops:
        table.runs = int(loops[-1]["runs"])
    if frame := _FRAME.search(preamble):
        table.frame_ms = number(frame["ms"]) if frame["ms"] else number(frame["us"]) / 1000
        table.runs = int(frame["runs"]) if frame["runs"] else table.runs
    elif loops:
        table.frame_ms = _mean_ms(loops[-1])
        if start_up and len(loops) == 1 and not table.ops:
            table.gaps.append("it ends after the warm-up, so the frame time is the warm-up's")
    else:
        table.frame_ms = table.all_rows_ms or None
        table.repeated_ms = None  # the rows hold one inference


def options(text: str) -> Iterator[tuple[int, Settings, int, float]]:
    """Each line of a summary of options: its offset, settings, runs and frame time."""
    model, position = None, 0
    for line in _OPTION.finditer(text):
        model = _model(text[position : line.start()]) or model
        name, position = printable(" ".join(line["setup"].split())), line.end()
        setup = name.removeprefix("cpu w/ ").replace(" (", ", ").removesuffix(")" * (" (" in name))
        settings = Settings(_OPTION_BACKENDS[name[:3]], model=model, setup=setup)
        yield line.start(), settings, int(line["runs"]), _mean_ms(line)


def _mean_ms(statistics: re.Match[str]) -> float:
    return number(statistics["mean"] or statistics["only"]) / 1000


def _model(text: str) -> str | None:
    path = last_match(_MODEL, text)
    return printable(PurePosixPath(path[1]).name) if path else None


def _settings(preamble: str, table: LogTable) -> Settings:
    fallback = fallbacks.of_tflite(preamble)
    signs = " ".join([preamble, *(op.type for op in table.ops if "Delegate" in op.type)])
    backend = next((backend for sign, backend in _BACKEND_SIGNS if sign.search(signs)), None)
    if backend in (None, CPU) and _RESULTS_SIGN in preamble:
        backend = next((asked for sign, asked in _ASKED_FOR if sign.search(preamble)), backend)
    if fallback:  # a delegate can be made, and then be given no operator
        backend = CPU if fallback.of_whole_model else backend or "GPU"
    return Settings(backend, model=_model(preamble), fallback=fallback)


def _repeated_ms(preamble: str, table: LogTable) -> float | None:
    """To time its operators, the OpenCL delegate runs them once more in each frame."""
    if timed := [op.total_ms for op in (*table.ops, *table.nested) if _GPU_TYPE.match(op.type)]:
        return sum(timed)
    return 0.0 if _PROFILED.search(preamble) and not table.ops else None
