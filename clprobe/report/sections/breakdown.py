"""Where a case's CPU goes: to parts, then to calls or threads, then to libraries or ioctls."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from clprobe.findings.verdict import is_paced, main_cause, name_of
from clprobe.report.blocks import Bar, Bars, percent
from clprobe.report.parts import NAMES, sizes
from clprobe.result import Case, Ioctl, Library, Result, Thread
from clprobe.words import counted, duration, milliseconds, rounded

# Anything under this share of the total would be drawn as 0%.
_LEAST_SHARE = 0.005
# A piece gets a line of its own from this share of the total, up to this many for each bar.
_LEAST_PIECE = 0.02
_MOST_PIECES = 5
# From this share of a part, one call or thread is said to be most of it.
_MOST = 0.5
# Time in the Linux kernel is remarked on from this share of the threads' CPU.
_MUCH_SYSTEM_TIME = 0.25

_LAUNCH = "clEnqueueNDRangeKernel"
_OWN_CODE = "between OpenCL calls"

# The tracer books a call by its function. The first pattern that matches decides, as it does there.
_TRANSFER = "upload or readback"  # a map goes either way, depending on its flags
_PART_OF_CALL = (
    (re.compile("clFinish|clWaitForEvents"), "wait"),
    (re.compile("clEnqueueWrite"), "upload"),
    (re.compile("clEnqueueRead"), "readback"),
    (re.compile("clEnqueue(SVM)?(Map|Unmap|Memcpy)"), _TRANSFER),
    (re.compile("clEnqueue(?!Acquire|Release)|clSetKernelArg|clFlush|clCommand"), "enqueue"),
)


class _Piece(NamedTuple):
    """A call or a thread, with its CPU in one part."""

    label: str
    cpu_ms: float
    remark: str
    places: Sequence[str]  # its keys in Library.places and Ioctl.places


def by_part(result: Result, case: Case, in_depth: bool = False) -> list[Bars]:
    """A bar for each part, the largest first. In depth, each is followed by its pieces."""
    total = case.cpu_ms.host_total
    if total <= 0:
        return []
    bars = []
    for part, size in _largest(sizes(case), _LEAST_SHARE * total):
        pieces = sorted(_pieces(case, part), key=lambda piece: -piece.cpu_ms)
        remark = _remark(case, part, pieces) or ("" if in_depth else _mostly(size, pieces))
        share = _share_of_main_cause(result, case, part)
        bars.append(_bar(case, part, NAMES[part], size, share or remark))
        for piece in pieces[:_MOST_PIECES] if in_depth else []:
            if piece.cpu_ms > _LEAST_PIECE * total:
                own = "" if piece.remark == remark else piece.remark
                bars.append(_bar(case, part, piece.label, piece.cpu_ms, own, depth=1))
                bars += _inside(case, part, piece)
    title = "Where a frame's CPU time goes" if case.frames else "Where the CPU time went"
    whose = f", with {name_of(case)}" if len(result.cases) > 1 else ""
    return [Bars(title + whose, bars, list(_notes(case, bars)))] if bars else []


def _share_of_main_cause(result: Result, case: Case, part: str) -> str:
    """The opening gives the main cause's share. Where no bar has that figure, this tells why."""
    cause = main_cause(result)
    if not cause or part not in cause.parts or case is not result.cases[0]:
        return ""
    amounts = getattr(case.cpu_ms, part), cause.parts[part], cause.cpu_ms or 0
    bar, own, whole = (f"{each / case.cpu_ms.host_total:.0%}" for each in amounts)
    if own != whole:
        return f"part of the main cause's {whole}"
    return f"includes the main cause's {whole}" if bar != whole else ""


def _largest(costs: Iterable[tuple[str, float]], least: float) -> list[tuple[str, float]]:
    return sorted((item for item in costs if item[1] > least), key=lambda item: -item[1])


def _bar(case: Case, part: str, label: str, size: float, remark: str, depth: int = 0) -> Bar:
    total = case.cpu_ms.host_total
    # As sentences give it, so that one thing has one figure.
    amount = f"{size:,.1f} ms" if total >= 10 else milliseconds(size)
    figures = [amount, f"{percent(size, total) or 0:.0f}%"]
    return Bar(label, [(part, size)], figures, remark, depth)


def _pieces(case: Case, part: str) -> Iterator[_Piece]:
    threads = _threads(case, part)
    for name in dict.fromkeys(thread.name for thread in threads):
        pool = [thread for thread in threads if thread.name == name]
        label = f"thread {name}" if len(pool) == 1 else f"{len(pool)} threads named {name}"
        cpu = sum(thread.cpu_ms for thread in pool)
        yield _Piece(label, cpu, _system_time(pool), [str(thread.tid) for thread in pool])
    between = _between_calls(case)
    if part in between and (callers := [str(t.tid) for t in case.threads if t.role == "caller"]):
        has_most = between[part] == max(between.values())
        yield _Piece(_OWN_CODE, between[part], "", callers if has_most else [])
    for call in case.calls:
        own = (call.cpu_ms - call.wait_cpu_ms) * (_part_of_call(call.name, case) == part)
        if (cpu := own + call.wait_cpu_ms * (part == "wait")) > 0:
            # What is known only of the whole call goes under the part that has most of it.
            places = [call.name] if cpu > _MOST * call.cpu_ms else []
            yield _Piece(call.name, cpu, _times(call.calls, case), places)


def _between_calls(case: Case) -> dict[str, float]:
    """The calling threads' CPU outside OpenCL, by part. A program's polling loop is a wait."""
    between = {"app": case.cpu_ms.app - sum(thread.cpu_ms for thread in _threads(case, "app"))}
    if "polled" in case.habits:
        between["wait"] = case.cpu_ms.wait - sum(call.wait_cpu_ms for call in case.calls)
    return between


def _threads(case: Case, part: str) -> list[Thread]:
    role = {"app": "app", "driver_threads": "driver"}.get(part)
    return [thread for thread in case.threads if thread.role == role]


def _part_of_call(name: str, case: Case) -> str:
    part = next((part for pattern, part in _PART_OF_CALL if pattern.match(name)), "other_calls")
    if part == _TRANSFER:
        return "upload" if case.cpu_ms.upload > case.cpu_ms.readback else "readback"
    return part


def _inside(case: Case, part: str, piece: _Piece) -> Iterator[Bar]:
    def largest(known: Sequence[Library] | Sequence[Ioctl]) -> list[tuple[str, float]]:
        costs = ((each.name, sum(each.places.get(p, 0.0) for p in piece.places)) for each in known)
        return _largest(costs, _LEAST_PIECE * case.cpu_ms.host_total)[:_MOST_PIECES]

    for name, size in largest(case.libraries):
        yield _bar(case, part, name, size, "", depth=2)
    purposes = {each.name: each.purpose for each in case.ioctls}
    for name, size in largest(case.ioctls):
        remark = f"an ioctl, to {purposes[name]}" if purposes[name] else "an ioctl"
        yield _bar(case, part, name, size, remark, depth=2)


def _remark(case: Case, part: str, pieces: Sequence[_Piece]) -> str:
    if part == "wait" and (wall := case.wall_ms.get("wait")):
        return f"in {duration(wall)} of wall time"
    if part == "driver_threads":
        return _system_time(_threads(case, part))
    # A cost for each launch would mislead where flushes or arguments are what is dear.
    launch = next((call for call in case.calls if call.name == _LAUNCH and call.calls > 1), None)
    if part == "enqueue" and launch and case.frames and pieces and pieces[0].label == _LAUNCH:
        each = rounded(1000 * pieces[0].cpu_ms / launch.calls)
        return f"{each} µs for each of {counted(launch.calls, 'launch')}"
    return ""


def _mostly(size: float, pieces: Sequence[_Piece]) -> str:
    is_telling = pieces and pieces[0].label != _OWN_CODE and pieces[0].cpu_ms > _MOST * size
    return f"mostly {pieces[0].label}" if is_telling else ""


def _times(calls: float, case: Case) -> str:
    number = counted(calls, "call")
    return f"{number} a frame" if case.frames else number


def _system_time(threads: Sequence[Thread]) -> str:
    system = sum(thread.system_ms or 0.0 for thread in threads)
    share = percent(system, sum(thread.cpu_ms for thread in threads)) or 0.0
    return f"{min(share, 100):.0f}% in the Linux kernel" if share > 100 * _MUCH_SYSTEM_TIME else ""


def _notes(case: Case, bars: Sequence[Bar]) -> Iterator[str]:
    if any(bar.depth for bar in bars):
        yield "An indented line is part of the one above it. Percentages are of the total."
    if any(bar.depth == 2 for bar in bars) and case.libraries and case.ioctls:
        yield "An ioctl's time is also counted in the library that made it."
    if shared := sum(thread.cpu_ms for thread in case.kernel_threads):
        yield f"The GPU's kernel threads take another {duration(shared)}, for all processes."
    if case.frames and is_paced(case):
        yield f"A frame takes {milliseconds(case.frame_ms.mean)} from input to output."
