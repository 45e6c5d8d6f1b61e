"""Looking inside the driver: the kernel's share of each thread, ioctls, libraries and stacks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from clprobe.analysis.inside.ioctls import count_ioctls
from clprobe.analysis.inside.process import Part, read_process
from clprobe.analysis.inside.stacks import KERNEL, Sampled, by_library, folded, sampled_in
from clprobe.analysis.inside.symbols import Fetch, Symbols, fetch_here
from clprobe.analysis.inside.threads import detailed, kernel_threads
from clprobe.formats.capture.read import Capture, Records
from clprobe.result import Case, Result

__all__ = ["Fetch", "fetch_here", "look_inside", "sensors_of"]

_FEW_SAMPLES = 100  # with this many, a share of a half is good to about ten points
_PROBLEMS = {
    "signal": "The program handles SIGURG itself, which sampling needs, so no stacks were sampled "
    "from the time that it took the signal.",
    "timer": "No stacks: the system refused a timer on the threads' CPU clocks.",
    "memory": "No stacks: the program had no memory to spare for them.",
}


def sensors_of(capture: Capture) -> dict[str, str]:
    """The name of each file that the preloaded library polled, by its path."""
    entries = (each.partition(" ") for each in "".join(capture.values("sensors")).split(";"))
    return {path: name for path, _, name in entries if name}


def look_inside(
    result: Result,
    measured: Sequence[Sequence[tuple[Capture, Records]]],
    sensors: Mapping[str, str] | None = None,
    fetch: Fetch = fetch_here,
) -> Result:
    """`measured` has an entry for each case: its windows in the capture of each process."""
    captures = {id(capture): capture for each in measured for capture, _ in each}
    processes = {key: read_process(capture) for key, capture in captures.items()}
    cases, samples = [], []
    for case, each in zip(result.cases, measured, strict=True):
        parts = [(processes[id(capture)], windows) for capture, windows in each if len(windows)]
        if parts:
            after_start_up = case.frames > 0 and result.command != "run"
            case = _with_kernel_figures(case, parts, sensors, after_start_up)
        samples.append(sampled_in(case, parts))
        cases.append(replace(case, libraries=by_library(samples[-1], max(case.frames, 1))))
    result = replace(result, cases=cases)
    if any(capture.values("stacks/tick") for capture in captures.values()):
        return _with_stacks(result, samples[0], list(captures.values()), Symbols(fetch))
    return result


def _with_kernel_figures(
    case: Case, parts: Sequence[Part], sensors: Mapping[str, str] | None, after_start_up: bool
) -> Case:
    frames, (first, windows) = max(case.frames, 1), parts[0]
    sensors = sensors or sensors_of(first.capture)
    return replace(
        case,
        threads=detailed(case.threads, parts, frames, after_start_up),
        ioctls=count_ioctls(parts, frames, after_start_up),
        kernel_threads=kernel_threads(first.capture, windows, sensors, frames, after_start_up),
    )


def _with_stacks(
    result: Result, sampled: Sequence[Sampled], captures: Sequence[Capture], symbols: Symbols
) -> Result:
    """The flame graph is the first case's."""
    case, stacks = result.cases[0], folded(sampled, symbols)
    cpu_ms = case.process_cpu_ms - sum(each.cpu_ms for each in case.threads if each.role == "probe")
    share = sum(each.cpu_ms for each in case.libraries) / cpu_ms if cpu_ms > 0 else 0.0
    problems = {each for capture in captures for each in capture.values("stacks/problem")}
    notes = [text for problem, text in _PROBLEMS.items() if problem in problems]
    if sampled or not problems:
        notes += _limits(sampled, sum(stacks.values()), symbols.unread)
    if stacks and len(result.cases) > 1:
        notes.append(f"The flame graph is that of {case.name}.")
    return replace(
        result, stacks=stacks, sampled_share=min(share, 1.0), notes=[*result.notes, *notes]
    )


def _limits(sampled: Sequence[Sampled], count: int, unread: Sequence[str]) -> Iterator[str]:
    if count < _FEW_SAMPLES:
        yield f"The stacks rest on {count} samples, too few to trust. Measure for longer."
    if any(each.library == KERNEL for each in sampled):
        yield (
            "On this kernel only user time can be sampled safely. Each thread's system time "
            f"stands whole under {KERNEL}; the ioctls say more about it."
        )
    if sampled and max(len(each.frames) for each in sampled) == 1:
        yield (
            "The stacks show no callers: the code has no unwinding tables, or the system forbids "
            "process_vm_readv."
        )
    if unread:
        yield (
            f"Functions in {', '.join(unread)} are shown by offset: the file that the program "
            "had loaded could not be read."
        )
