"""Tracing the user's own program."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clprobe.commands import common
from clprobe.commands.captures import analyse_files
from clprobe.commands.choose import open_target
from clprobe.engine.stacks import StackSampler
from clprobe.engine.tracer import library_settings, trace_here, trace_on_board
from clprobe.errors import UsageError
from clprobe.plan import cures
from clprobe.result import Device, Result, Workload
from clprobe.target.local import Local


@dataclass(frozen=True)
class Options:
    """The flags of `clprobe trace`, and the arguments of `clprobe.trace`."""

    command: Sequence[str | os.PathLike[str]]
    device: str | None
    serial: str | None
    strategy: str | Sequence[str]
    soc: str | None
    kdmips: float | None
    stacks: bool
    device_times: bool = False


def measure(options: Options) -> Result:
    if isinstance(options.command, str) or not options.command:
        raise UsageError("Give the program and its arguments: clprobe trace -- PROGRAM ARGS...")
    command = [os.fspath(word) for word in options.command]
    names = [each.name for each in cures.parse_all(common.names(options.strategy))]
    settings = library_settings(names, options.device_times, options.stacks)
    common.check_soc(options.soc, options.kdmips)

    with (
        open_target(options.device, options.serial) as target,
        tempfile.TemporaryDirectory(prefix="clprobe-", ignore_cleanup_errors=True) as scratch,
    ):
        folder = Path(scratch)
        conditions, notes = common.conditions(target.facts, "tracer", options.soc, options.kdmips)
        sampler = None
        if isinstance(target, Local):
            sampler = StackSampler(folder) if options.stacks else None
            ending = trace_here(target, command, settings, folder, sampler)
        else:
            ending = trace_on_board(target, command, settings, folder)
        if ending.cut_short:
            notes.append("The program was stopped by a signal. This is what it had done by then.")
        draft = Result(
            command="trace",
            complete=not ending.cut_short,
            summary="",
            device=Device("unknown device", serial=target.serial),
            workload=Workload(shlex.join([Path(command[0]).name, *command[1:]]), command=command),
            conditions=conditions,
            cases=[],
            findings=[],
            notes=notes,
            exit_code=ending.code,
        )
        if options.stacks:
            draft = _with_stacks(draft, sampler)
        return analyse_files(draft, sorted(folder.glob("*.clcap")))


def _with_stacks(draft: Result, sampler: StackSampler | None) -> Result:
    stacks, notes = sampler.stop() if sampler else ({}, ["No stacks: py-spy cannot reach a board."])
    if stacks:
        notes.append("Sampling stacks disturbed these figures. For true ones, leave out --stacks.")
    return replace(draft, stacks=stacks, notes=[*draft.notes, *notes])
