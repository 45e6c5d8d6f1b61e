"""Starting an engine on a target: to list devices, to carry out a plan, or to watch a process."""

import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clprobe.bench.engines import failure
from clprobe.bench.engines.protocol import Listener, Transcript, listen
from clprobe.errors import ClprobeError, UsageError
from clprobe.formats.capture.devices import described_devices
from clprobe.formats.capture.read import Capture, read
from clprobe.formats.capture.write import HEADER
from clprobe.plan.encode import encode
from clprobe.plan.plan import Plan, Routine
from clprobe.result import Device
from clprobe.target.binaries import AGENT, opencl_environment, opencl_libraries, pyopencl_folder
from clprobe.target.target import Target

# Not -m, which would let a file in the user's folder shadow a module.
_BOOT_PYTHON = (
    "import sys; sys.path[:] = [*filter(None, sys.path), sys.argv[1]]; "
    "from clprobe.bench.engines.python.main import main; main(*sys.argv[2:])"
)
# NumPy's thread pools have no work in an engine, but they spin for a while when they start.
_PYTHON_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PYOPENCL_NO_CACHE": "1",
    "PYTHONWARNINGS": "ignore",
}


@dataclass(frozen=True)
class Outcome:
    capture: Capture
    problem: str | None = None  # why it stopped early
    interrupted: bool = False
    fault: str | None = None  # the driver's part in the problem, if it has one, as a clause
    status: int = 0  # the OpenCL error that stopped it
    turn: int | None = None  # the last one begun
    said: tuple[str, ...] = ()  # the last lines that the driver or the linker printed

    def whole(self) -> Capture:
        """For callers that have no use for a part."""
        if self.interrupted:
            raise KeyboardInterrupt
        if self.problem:
            raise ClprobeError(self.problem)
        return self.capture


def choose_engine(wanted: str | None, target: Target) -> str:
    has_pyopencl = pyopencl_folder(target) is not None
    if wanted == "pyopencl" and not has_pyopencl:
        where = "is not installed" if target.serial is None else "cannot run on a board"
        raise UsageError(f"pyopencl {where}. Use --engine native.")
    return wanted or ("pyopencl" if has_pyopencl else "native")


def list_devices(target: Target, engine: str) -> list[Device]:
    """Never empty: without a device, the error says where it looked."""
    libraries = opencl_libraries(target) if engine == "native" else []
    outcome = _start(target, engine, ["devices", *libraries], lambda _: "looking for devices")
    if devices := described_devices(outcome.capture, target.serial):
        return devices
    if outcome.status != failure.NO_PLATFORM:
        outcome.whole()
    raise ClprobeError(_no_device(target, outcome.capture.under("library/")))


def run_plan(
    target: Target,
    engine: str,
    plan: Plan,
    on_turn: Callable[[int, int], None] = lambda turn, pid: None,
    settings: Mapping[str, str] | None = None,
    on_capture: Callable[[int, bytearray], None] = lambda turn, capture: None,
) -> Outcome:
    """`on_turn` gets each turn's index as it begins, and the id of the process on this side.

    `on_capture` gets that index and the capture so far. An exception from it ends the engine.
    `settings` are more variables for the native engine.
    """
    path = target.put("plan", encode(plan) if engine == "native" else pickle.dumps(plan))
    libraries = opencl_libraries(target) if engine == "native" else []

    def listener(verb: str, transcript: Transcript) -> None:
        if verb == "block" and transcript.turn is not None:
            on_turn(transcript.turn, transcript.pid)
            on_capture(transcript.turn, transcript.capture)

    arguments = ["run", path, *libraries, "--", *target.facts.sensors]
    outcome = _start(target, engine, arguments, partial(describe_turn, plan), listener, settings)
    if outcome.problem and not outcome.turn:
        return replace(outcome, problem=failure.missing_linker(target) + outcome.problem)
    return outcome


def routine_under_way(plan: Plan, outcome: Outcome) -> Routine | None:
    """The one that the engine was running, or making queues and recordings for, as it stopped."""
    if outcome.turn is not None:
        return plan.routines[plan.turns[outcome.turn].routine]
    prepared = outcome.capture.values("preparing")
    return plan.routines[int(prepared[-1])] if prepared else None


def describe_turn(plan: Plan, index: int | None) -> str:
    if index is None:
        return "preparing the kernels"
    turn = plan.turns[index]
    routine = plan.routines[turn.routine]
    if not turn.frames:
        return "warming up"
    if routine.purpose == "rest":
        return "looking for after-effects"
    if routine.purpose in ("strategy", "copy"):
        return f"measuring {routine.name} in round {turn.round + 1}"
    return (
        "timing each operator" if routine.purpose == "profile" else "finding the device's threads"
    )


def find_processes(target: Target, wanted: str) -> dict[int, str]:
    outcome = _start(target, "native", ["find", wanted], lambda _: "looking for the process")
    return {int(pid): name for pid, name in outcome.whole().under("process/").items()}


def watch_process(
    target: Target, pid: int, seconds: float | None, on_data: Callable[[bytearray], None]
) -> Outcome:
    def listener(verb: str, transcript: Transcript) -> None:
        if verb == "crc":
            on_data(transcript.capture)

    arguments = ["watch", str(pid), str(round((seconds or 0) * 1000)), *target.facts.sensors]
    return _start(target, "native", arguments, lambda _: f"watching process {pid}", listener)


def _start(
    target: Target,
    engine: str,
    arguments: Sequence[str],
    stage: Callable[[int | None], str],
    listener: Listener | None = None,
    settings: Mapping[str, str] | None = None,
) -> Outcome:
    if engine == "native":
        environment = {**opencl_environment(target), **(settings or {})}
        process = target.start([target.install(AGENT), *arguments], environment)
    else:
        package = str(Path(__file__).parents[3])
        command = [sys.executable, "-c", _BOOT_PYTHON, package, *arguments]
        process = target.start(command, _PYTHON_ENVIRONMENT)
    transcript = listen(process, listener)
    capture = read(bytes(transcript.capture) or HEADER)
    said = tuple(transcript.other_output)
    if transcript.ending in ("end", "interrupted"):
        return Outcome(capture, interrupted=transcript.ending == "interrupted", said=said)
    code, doing = process.returncode, stage(transcript.turn)
    return Outcome(
        capture,
        problem=failure.explain(transcript, capture, code, target, doing),
        fault=failure.driver_fault(transcript, code, target),
        status=transcript.code if transcript.ending == "opencl" else 0,
        turn=transcript.turn,
        said=said,
    )


def _no_device(target: Target, problems: dict[str, str]) -> str:
    where = "this machine" if target.serial is None else target.serial
    if problems:
        # Most are simply absent, and the loader says so in the same words of each.
        alike = defaultdict(list)
        for name, message in problems.items():
            alike[message.replace(name, "…")].append(name)
        groups = sorted(alike.items(), key=lambda group: len(group[1]))
        return (
            f"No OpenCL device on {where}. No OpenCL library there both loads and has a driver. "
            "If one does not load, install what it lacks. If it is elsewhere, put its path in "
            "CLPROBE_OPENCL_LIBRARY. Looked for:"
        ) + "".join(f"\n  {', '.join(names)}\n    {message}" for message, names in groups)
    return (
        f"No OpenCL device on {where}. Install the GPU's OpenCL driver, or PoCL to run on the CPU "
        "(on Debian: apt install pocl-opencl-icd), and check OCL_ICD_VENDORS if it is set."
    )
