"""Starting a program under the tracer, and making a result of that one start."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from clprobe.analysis.of_files import read_recorded
from clprobe.analysis.of_trace import analyse_trace
from clprobe.bench.choose import open_board, open_target
from clprobe.bench.engines.stacks import StackSampler, add_python_frames, admit_sampler
from clprobe.formats.capture.read import Capture
from clprobe.options.declare import flags_given
from clprobe.options.trace import TraceOptions
from clprobe.options.versus import VersusOptions
from clprobe.record.here import Here
from clprobe.record.in_app import InApp
from clprobe.record.on_board import OnBoard
from clprobe.record.program import Invocation, TracedProgram
from clprobe.record.supervisor import GRACE_SECONDS, End, Ending, library_settings, supervise
from clprobe.record.timer import PATIENCE_SECONDS, StopCondition
from clprobe.result import Conditions, Device, Result, Workload
from clprobe.storage.text import printable
from clprobe.target import measuring
from clprobe.target.app import App
from clprobe.target.board import Board
from clprobe.target.libraries import library_fetcher
from clprobe.target.local import Local
from clprobe.target.packages import parse_name

NEVER_STEADY = (
    f"The program reached no steady state, and showed no new work for {PATIENCE_SECONDS} s, so "
    "clprobe ended it. Check that it runs its model in a loop, or trace it without --seconds."
)
# A shell's exit codes for a program that it could not start.
_NOT_STARTED = {
    126: "A program was found but could not be started (exit code 126). If it was pushed or "
    "copied, it may lack its execute bit: run `chmod +x` on it.",
    127: "A program, or a library that it needs, was not found (exit code 127). Check its path.",
}
_BY_SIGNAL = range(128 + 1, 128 + 32)  # a shell's exit codes for a program that a signal ended
# A suggested command gets these from elsewhere, or does without them.
_NOT_REPEATED = (
    *("command", "commands", "name", "strategy", "among", "rounds"),
    *("device", "stacks", "device_times", "output"),
)
_LONGEST_LAST_LINE = 160


@dataclass(frozen=True)
class Start:
    result: Result
    ending: Ending
    last_line: str = ""  # of the program's output, where that was not shown
    captures: Sequence[Capture] = ()  # in the order in which they began
    draft: Result | None = None  # the result before the captures were analysed

    def with_frame(self, kernel: str) -> "Start":
        """The same start, analysed as `--frame KERNEL` would."""
        assert self.draft
        draft = replace(self.draft, conditions=replace(self.draft.conditions, frame=kernel))
        return replace(self, result=analyse_trace(draft, self.captures))


@contextmanager
def open_tracer(
    options: TraceOptions | VersusOptions, progress: measuring.Progress
) -> Iterator["Tracer"]:
    measuring.check_soc(options.soc, options.kdmips)
    with _open_place(options) as (target, app):
        conditions, notes = measuring.conditions(
            target.facts, "tracer", options.soc, options.kdmips
        )
        flags = flags_given(replace(options, serial=target.serial), apart_from=_NOT_REPEATED)
        conditions = replace(conditions, flags=flags, frame=options.frame, fps=options.fps)
        tracer = Tracer(target, conditions, notes, progress, app)
        if isinstance(options, TraceOptions):
            tracer.stacks, tracer.device_times = options.stacks, options.device_times
        yield tracer


@contextmanager
def _open_place(
    options: TraceOptions | VersusOptions,
) -> Iterator[tuple[Local | Board, App | None]]:
    if isinstance(options, TraceOptions) and options.app:
        package, activity = parse_name(options.app)
        with open_board(options.device, options.serial) as board:
            yield board, App(board, package, activity, options.user)
    else:
        with open_target(options.device, options.serial) as target:
            yield target, None


@dataclass
class Tracer:
    target: Local | Board
    conditions: Conditions
    notes: list[str]
    progress: measuring.Progress = measuring.silent
    app: App | None = None  # it is started instead of a command
    stacks: bool = False
    device_times: bool = False
    starts: int = 0  # so far
    _input_offset: int | None = None

    def start(
        self,
        command: Sequence[str],
        strategies: Sequence[str],
        enough: StopCondition | None,
        quiet: bool = False,
        settings: Mapping[str, str] | None = None,
    ) -> Start:
        """With `quiet`, the program gets no input and its output is not shown.

        `settings` are further variables for the library, for this start only.
        """
        variables = library_settings(strategies, self.device_times, self.stacks, self.starts)
        variables |= {**self.target.facts.sensor_setting, **(settings or {})}
        self.starts += 1
        self._rewind_input()
        enough = enough and replace(enough, kernel=self.conditions.frame)
        with ExitStack() as stack:
            scratch = stack.enter_context(self._scratch_folder())
            log = stack.enter_context((scratch / "output").open("wb")) if quiet else None
            invocation = Invocation(command, variables, log)
            program, sampler = self._launch(invocation, scratch, enough)
            with closing(program):
                ending = supervise(program, enough, self._say)
            paths = sorted(program.folder.glob("*.clcap"))
            fetch = stack.enter_context(library_fetcher(self.target, self.app))
            captures = read_recorded(paths)
            draft = self._draft(command, ending, paths)
            result = analyse_trace(draft, captures, fetch)
            if sampler:
                result = add_python_frames(result, sampler)
            if not paths and ending.code in _NOT_STARTED:
                result = replace(result, summary=_NOT_STARTED[ending.code], findings=[])
            last_line = _last_line(scratch / "output") if quiet else ""
            if isinstance(program, InApp):
                result = program.conclude(result)
                if crash := program.crash:
                    ending, last_line = replace(ending, code=crash.code), crash.words
            return Start(result, ending, last_line, captures, draft)

    def _rewind_input(self) -> None:
        """If our standard input is a file, every start reads it from where the first began."""
        with suppress(OSError):  # a terminal or a pipe
            if self._input_offset is None:
                self._input_offset = os.lseek(0, 0, os.SEEK_CUR)
            os.lseek(0, self._input_offset, os.SEEK_SET)

    def _say(self, text: str) -> None:
        self.progress(text, None)

    @contextmanager
    def _scratch_folder(self) -> Iterator[Path]:
        """It outlasts an interruption if it holds a capture, which may have taken hours."""
        scratch = Path(tempfile.mkdtemp(prefix="clprobe-")).absolute()
        (captures := scratch / "capture").mkdir()
        kept = False
        try:
            yield scratch
        except KeyboardInterrupt as stop:
            if kept := any(captures.glob("*.clcap")):
                # Python's callers get no progress, so the exception says it too.
                stop.args = (f"The capture is kept: clprobe report {shlex.quote(str(captures))}",)
                self._say(stop.args[0])
            raise
        finally:
            if not kept:
                shutil.rmtree(scratch, ignore_errors=True)

    def _launch(
        self, invocation: Invocation, scratch: Path, enough: StopCondition | None
    ) -> tuple[TracedProgram, StackSampler | None]:
        folder = scratch / "capture"
        if self.app:
            settings, frame = invocation.settings, self.conditions.frame
            return InApp(self.app, settings, folder, self._say, not enough, frame), None
        if isinstance(self.target, Board):
            return OnBoard(self.target, invocation, folder), None
        if not self.stacks:
            return Here(self.target, invocation, folder), None
        program = Here(self.target, invocation, folder, admit_sampler)
        sampler = StackSampler(scratch, native=False)
        sampler.start(program.process.pid)
        return program, sampler

    def _draft(self, command: Sequence[str], ending: Ending, paths: Sequence[Path]) -> Result:
        crashed = ending.code in _BY_SIGNAL
        # An app runs until it is ended, so Ctrl-C is the regular end of its trace.
        stopped = not self.app and (crashed or ending.why is End.SIGNALLED)
        notes = {
            "The program was stopped by a signal. This is what it had done by then.": stopped,
            f"The program ignored SIGTERM, and was killed {GRACE_SECONDS} s later.": ending.killed,
            "The command left a process running that had not called OpenCL. It is not in these "
            "figures; to follow it, keep the command alive, as with `wait`.": ending.left_running,
            NEVER_STEADY: ending.why is End.NEVER_STEADY,
        }
        return Result(
            command="trace",
            complete=not stopped and ending.why not in (End.NEVER_STEADY, End.HUNG),
            summary="",
            device=Device("unknown device", serial=self.target.serial),
            workload=Workload(
                self.app.package if self.app else heading(command), command=list(command)
            ),
            conditions=replace(self.conditions, abi=self._abi(paths)),
            cases=[],
            findings=[],
            notes=[*self.notes, *(note for note, applies in notes.items() if applies)],
            exit_code=ending.code,
        )

    def _abi(self, paths: Sequence[Path]) -> str:
        if self.app:
            return self.app.installed.abi
        if isinstance(self.target, Board) and paths:
            return self.target.abi_of(max(paths, key=os.path.getsize).read_bytes())
        return self.target.facts.abi


def heading(command: Sequence[str]) -> str:
    return shlex.join([Path(command[0]).name, *map(on_one_line, command[1:])])


def on_one_line(script: str) -> str:
    """For reading, not for running: a line break shows as a semicolon."""
    if "\n" not in script:
        return script
    unbroken = re.sub(r"\s*\\\r?\n\s*|(?<=[&|;:,])[ \t\r]*\n\s*", " ", script.strip())
    return re.sub(r"\s*\n\s*", "; ", unbroken)


def _last_line(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 4096, 0))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return printable(lines[-1].strip())[:_LONGEST_LAST_LINE] if lines else ""
