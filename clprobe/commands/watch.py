"""Watching a process that cannot be preloaded."""

import os
from collections.abc import Callable
from dataclasses import replace

from clprobe.analysis.of_watch import analyse_watch, watched_load
from clprobe.bench.choose import open_target
from clprobe.bench.engines.launch import find_processes, watch_process
from clprobe.errors import ClprobeError, IncompleteError, Interrupted, UsageError
from clprobe.formats.capture.read import read
from clprobe.formats.capture.write import HEADER
from clprobe.options.watch import WatchOptions
from clprobe.result import Device, Result, Workload
from clprobe.target import measuring
from clprobe.target.target import Target

_LIVE_SAMPLES = 5  # about a second


def measure(options: WatchOptions, show_live: Callable[[Result], None]) -> Result:
    """Without `seconds`, Ctrl-C is the ordinary end. `show_live` gets the last second's result."""
    serial, seconds, soc, kdmips = options.serial, options.seconds, options.soc, options.kdmips
    measuring.check_soc(soc, kdmips)
    with open_target(None, serial) as target:
        pid, name = _find(target, options.process)
        conditions, notes = measuring.conditions(target.facts, "watch", soc, kdmips)
        draft = Result(
            command="watch",
            complete=True,
            summary="",
            device=Device(serial or "this machine", serial=serial),
            workload=Workload(f"{name} ({pid})"),
            conditions=conditions,
            cases=[],
            findings=[],
            notes=notes,
        )
        ends, names = [len(HEADER)], {}

        def on_data(data: bytearray) -> None:
            ends.append(len(data))
            recent = read(HEADER + data[ends[-_LIVE_SAMPLES - 1 :][0] :])
            names.update({note.key: note for note in recent.notes})
            if case := watched_load(draft, replace(recent, notes=list(names.values()))):
                show_live(replace(draft, cases=[case]))

        outcome = watch_process(target, pid, seconds, on_data)
        result = analyse_watch(draft, outcome.capture, target.facts.sensors)
    if not result.cases:
        outcome.whole()
        raise ClprobeError(f"Process {pid} ended before it could be measured.")
    if outcome.problem:
        raise IncompleteError(outcome.problem, replace(result, complete=False))
    if outcome.interrupted and seconds is not None:
        raise Interrupted(replace(result, complete=False))
    return result


def _find(target: Target, wanted: str) -> tuple[int, str]:
    found = find_processes(target, wanted)
    if target.serial is None and not wanted.isdecimal():
        found.pop(os.getpid(), None)
    where = "on this machine" if target.serial is None else f"on {target.serial}"
    if not found:
        lister = (
            "ps -A` lists them; for a board add --serial"
            if target.serial is None
            else "adb shell ps -A` lists them"
        )
        raise UsageError(f"No process {wanted!r} is running {where}. `{lister}.")
    if len(found) > 1:
        ids = ", ".join(map(str, sorted(found)))
        raise UsageError(f"Several processes are called {wanted!r} {where}. Give one id: {ids}")
    return next(iter(found.items()))
