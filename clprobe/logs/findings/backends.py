"""Findings about where a model ran, and whether the GPU was worth it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from clprobe.logs.breakdown import Breakdown
from clprobe.logs.table import CPU, Log, LogTable, Times
from clprobe.logs.words import ms, percent, short
from clprobe.result import Finding
from clprobe.words import counted, listed

# The findings that answer for a whole log, ahead of its tables.
COMPARISONS = ("gpu-slower", "gpu-faster", "not-comparable")

_NOTABLE_FALLBACK = 0.1  # of the host's time
_NAMED = 4  # types of operator, or models
# Of a model's runs on one kind of processor, so many of the fastest are tried for a pair.
_CANDIDATES = 20
# A model that the CPU finishes this soon is too small to repay launches and transfers.
_SMALL_MS = 5


@dataclass(frozen=True)
class Pair:
    """One model's fastest run on the CPU, and its fastest on a GPU."""

    cpu: LogTable
    gpu: LogTable

    @property
    def ratio(self) -> float:
        return _unprofiled_ms(self.gpu) / _unprofiled_ms(self.cpu)

    @property
    def model(self) -> str | None:
        return self.gpu.settings.model or self.cpu.settings.model

    @property
    def is_open(self) -> bool:
        """Whether the profiler's second inference could be all that makes the GPU slower."""
        repeated, cpu_ms = self.gpu.repeated_ms, _unprofiled_ms(self.cpu)
        if repeated is None or (self.gpu.frame_ms or 0) <= cpu_ms:
            return False
        return not repeated or self.ratio <= 1


def cpu_fallback(breakdown: Breakdown) -> Finding | None:
    table, fallback = breakdown.table, breakdown.table.settings.fallback
    if not fallback or not (fallback.of_whole_model or fallback.on_cpu):
        return None
    types = f" The backend refuses {_some(fallback.types)}." if fallback.types else ""
    if fallback.of_whole_model:
        times = " The log's times are the CPU's, and say nothing of the GPU." * bool(table.frame_ms)
        advice = "Replace those." if types else "An earlier error or warning may say why."
        return Finding(
            "cpu-fallback",
            f"The whole model ran on the CPU: {fallback.of_whole_model}.{times}{types} {advice}",
            cause=next(iter(fallback.types), None),
            title="The GPU was not used",
        )
    count = counted(fallback.on_cpu, "operator")
    if fallback.on_gpu:
        count = f"{fallback.on_cpu:,} of {counted(fallback.on_cpu + fallback.on_gpu, 'operator')}"
    text = f"The GPU backend left {count} to the CPU"
    if table.times is Times.ENQUEUE_AND_DEVICE:
        cpu_ms = sum(op.total_ms for op in table.ops if op.gpu_ms is None)
        host_ms = table.all_rows_ms or table.read_ms
        if cpu_ms < _NOTABLE_FALLBACK * host_ms:
            return None
        text += f", at {ms(cpu_ms)} ms a frame, {percent(cpu_ms, host_ms)} of the host's time"
    return Finding(
        "cpu-fallback",
        f"{text}.{types} Wherever one lies between two of the GPU's, the host must wait, download "
        "and upload again. Replace those with operators that the backend has.",
        cause=next(iter(fallback.types), None),
        title="Part of the model runs on the CPU",
    )


def opengl_fallback(breakdown: Breakdown) -> Finding | None:
    fallback = breakdown.table.settings.fallback
    if not fallback or not fallback.to_opengl:
        return None
    return Finding(
        "opengl-fallback",
        "The GPU delegate could not start OpenCL, and used OpenGL, which clprobe cannot see. The "
        "line before that message says why. From Android 12, an app can load libOpenCL.so only if "
        "its manifest names it in uses-native-library.",
        title="The model runs on OpenGL, not OpenCL",
        command="clprobe devices",
    )


def compared(log: Log) -> Iterator[Finding]:
    """A finding for the models that the GPU runs more slowly, and one for those it runs faster."""
    pairs = sorted(_pairs(log.tables), key=lambda pair: -pair.ratio)
    told = [pair for pair in pairs if not pair.is_open]
    if slower := [pair for pair in told if pair.ratio > 1]:
        worst = slower[0]
        yield Finding(
            "gpu-slower",
            " ".join([*_timings(slower), *_reasons(worst)]),
            cause=worst.model,
            title="The GPU is slower than the CPU",
            command=_trace(worst, log),
        )
    if faster := [pair for pair in told if pair.ratio <= 1]:
        doubt = "Wall time does not show how much CPU the GPU's run still takes."
        yield Finding(
            "gpu-faster",
            " ".join([*_timings(faster), doubt]),
            cause=faster[0].model,
            title="The GPU is no slower than the CPU",
        )
    if undecided := [pair for pair in pairs if pair.is_open]:
        cpu, gpu = undecided[0].cpu, undecided[0].gpu
        yield Finding(
            "not-comparable",
            f"A frame takes {ms(gpu.frame_ms or 0)} ms on {_where(gpu)} and "
            f"{ms(cpu.frame_ms or 0)} ms on {_where(cpu)}, but profiling made the GPU run the "
            "model more than once in each. Time the GPU again without profiling its operators.",
            cause=undecided[0].model,
            title="The log cannot tell whether the GPU is slower",
        )


def _pairs(tables: Sequence[LogTable]) -> Iterator[Pair]:
    runs: dict[tuple[str, str | None], list[LogTable]] = defaultdict(list)
    for table in tables:
        is_timed = table.frame_ms and table.format.per_frame and not table.same_time_as
        if is_timed and table.times is not Times.PREPARATION:
            runs[table.format.framework, table.settings.model].append(table)
    for framework, unnamed in [(key[0], key) for key in runs if key[1] is None]:
        # A paste often loses the name from one of its runs.
        named = [key for key in runs if key[0] == framework and key != unnamed]
        if len(named) == 1:
            runs[named[0]] += runs.pop(unnamed)
    for own in runs.values():
        own.sort(key=lambda table: (_is_slowed(table), _unprofiled_ms(table)))
        cpus = [table for table in own if table.settings.backend == CPU][:_CANDIDATES]
        gpus = [table for table in own if table.on_gpu][:_CANDIDATES]
        alike = (Pair(cpu, gpu) for cpu, gpu in product(cpus, gpus) if _may_be_one_model(cpu, gpu))
        if pair := next(alike, None):
            yield pair


def _is_slowed(table: LogTable) -> bool:
    return table.repeated_ms is not None or (table.format.stalls and bool(table.ops))


def _unprofiled_ms(table: LogTable) -> float:
    """Of a frame that holds the model twice, only the rows are surely one inference."""
    if not table.repeated_ms:
        return table.frame_ms or 0
    return table.repeated_ms if table.nested else table.read_ms


def _may_be_one_model(cpu: LogTable, gpu: LogTable) -> bool:
    if cpu.settings.model and gpu.settings.model:
        return True
    # Whole tables of one model share most of their rows, unless the backend names its own.
    comparable = cpu.format is gpu.format and cpu.grouped == gpu.grouped and not gpu.repeated_ms
    if not (comparable and cpu.complete and gpu.complete and len(cpu.ops) > 1 < len(gpu.ops)):
        return True
    fewer, more = sorted(({op.name for op in table.ops} for table in (cpu, gpu)), key=len)
    return 2 * len(fewer & more) >= len(fewer)


def _timings(pairs: Sequence[Pair]) -> Iterator[str]:
    for pair in pairs[:_NAMED]:
        least = "at least " if pair.gpu.repeated_ms else ""
        factor = max(pair.ratio, 1 / pair.ratio)
        yield (
            f"{short(pair.model) if pair.model else 'The model'} takes {least}"
            f"{ms(_unprofiled_ms(pair.gpu))} ms on {_where(pair.gpu)} and "
            f"{ms(_unprofiled_ms(pair.cpu))} ms on {_where(pair.cpu)}: the GPU is "
            f"{factor:,.{1 if factor >= 1.1 else 2}f} times as "
            f"{'slow' if pair.ratio > 1 else 'fast'}."
        )
    if rest := pairs[_NAMED:]:
        yield f"The same goes for {counted(len(rest), 'more model')}."
    # Setups are told apart by one start of a tool, which has one model.
    if not all(t.settings.model or t.settings.setup for t in (pairs[0].cpu, pairs[0].gpu)):
        yield "The log does not name each run's model, so this takes them to be the same."


def _reasons(pair: Pair) -> Iterator[str]:
    gpu, fallback = pair.gpu, pair.gpu.settings.fallback
    rows_ms, frame_ms = gpu.all_rows_ms, gpu.frame_ms or 0
    if gpu.format.stalls and gpu.ops:
        yield "This profiler waits after each operator, which slows a GPU more than the CPU."
    if fallback and fallback.on_cpu:
        yield (
            f"The log shows one reason: {counted(fallback.on_cpu, 'operator')} still ran on the "
            "CPU, with a wait and transfers around them."
        )
    if gpu.ops and rows_ms and gpu.times is Times.ENQUEUE:
        yield (
            f"Enqueueing takes {ms(rows_ms)} ms of that frame. The log cannot tell whether the "
            f"other {ms(max(frame_ms - rows_ms, 0))} ms are slow kernels or transfers."
        )
    elif gpu.ops and gpu.times is not Times.ENQUEUE:
        yield "The GPU's table shows which operators take its time, but not why they are slow."
    else:
        yield (
            "Frame times cannot tell why: the kernels may be slow on this GPU, some operators may "
            "run on the CPU, or launches and transfers may outweigh the work."
        )
        if _unprofiled_ms(pair.cpu) < _SMALL_MS:
            yield "For so small a model, the last is likely."
    yield "The GPU may still save CPU, which wall times do not show."


def _trace(pair: Pair, log: Log) -> str:
    device = f" --device {log.gpu}" if log.gpu else ""
    return f"clprobe trace{device} --device-times -- {pair.gpu.format.on_opencl}"


def _where(table: LogTable) -> str:
    backend, setup = table.settings.backend or "GPU", table.settings.setup
    place = f"the {backend}" if backend in (CPU, "GPU") else backend
    return f"{place} ({setup})" if setup else place


def _some(names: Sequence[str]) -> str:
    more = [f"{len(names) - _NAMED:,} more"] if len(names) > _NAMED else []
    return listed([*map(short, names[:_NAMED]), *more])
