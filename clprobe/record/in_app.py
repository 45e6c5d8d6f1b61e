"""One start of an installed app, with the tracer loaded into it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from clprobe.analysis.frames.steady import find_steady
from clprobe.errors import ClprobeError, UsageError
from clprobe.formats.capture.read import read
from clprobe.record import app_outcome
from clprobe.record.app_agent import AppAgent, Signs
from clprobe.record.signals import STOPPING
from clprobe.result import Result
from clprobe.target.app import App, Crash
from clprobe.words import rounded

ATTACH_SECONDS = 15  # Android itself gives up on a process that has not started after 10
# Each question starts a few programs on the board, so they are seldom once frames are coming.
_ASK_EVERY_SECONDS, _ASK_SELDOM_SECONDS = 0.5, 2
_PAUSE_PER_QUESTION = 5  # times what it took


class InApp:
    """Android ends an app only by killing it, so that is what every signal to stop does."""

    def __init__(
        self,
        app: App,
        settings: Mapping[str, str],
        folder: Path,
        say: Callable[[str], None],
        until_ctrl_c: bool,
        frame: str | None,
    ) -> None:
        """`frame` is the kernel that begins each frame, if the user has named one."""
        self.folder, self._frame = folder, frame
        self._signs = Signs()
        self.crash: Crash | None = None
        self._app, self._agent = app, AppAgent(app)
        self._say, self._until = say, " until Ctrl-C" if until_ctrl_c else ""
        self._has_frames = self._has_ended = self._is_stopped = False
        self._looked_up: set[int] = set()  # the processes whose crash log has been read
        self._next_question, self._attach_by = 0.0, math.inf
        self._is_settled = False  # the captures have been fetched, or the user told where they are

        try:
            app.restart(self._agent.put_in_place(settings))
            if app.installed.component:
                self._attach_by = time.monotonic() + ATTACH_SECONDS
                say(f"Started {app.package} as user {app.installed.user}. Waiting for frames.")
            else:
                say(f"{app.package} has no launcher activity. Start it yourself now.")
        except BaseException:
            self.close()
            raise

    def exit_code(self) -> int | None:
        """Closing an app is no failure, so it is 0 unless one of its processes crashed."""
        if not self._has_ended and (asked := time.monotonic()) >= self._next_question:
            self._ask()
            self._has_ended = bool(self.crash or (self._signs.reached and not self._signs.running))
            self._check_the_agent()
            self._show_frames()
            least = _ASK_SELDOM_SECONDS if self._has_frames else _ASK_EVERY_SECONDS
            took = time.monotonic() - asked
            self._next_question = asked + max(least, _PAUSE_PER_QUESTION * took)
        if not self._has_ended:
            return None
        return self.crash.code if self.crash else 0

    def processes(self) -> set[int]:
        return set() if self._has_ended else self._signs.running

    def pass_on(self, name: str) -> None:
        if name in STOPPING:
            self._stop()

    def signal_all(self, name: str) -> None:
        self._stop()

    def capture_names(self) -> list[str]:
        return self._signs.captures

    def refresh(self) -> None:
        with self._keeping_the_capture():
            for name in self._signs.captures:
                data = self._app.read(f"{self._agent.captures}/{name}")
                (self.folder / Path(name).name).write_bytes(data)

    def collect(self) -> None:
        """The app's copy is removed only once all of it has arrived."""
        self._stop()
        try:
            with self._keeping_the_capture():
                self._signs = replace(self._signs, captures=self._agent.signs().captures)
                for name in self._signs.captures:
                    self._app.fetch(f"{self._agent.captures}/{name}", self.folder / Path(name).name)
        except KeyboardInterrupt as stop:
            raise self._left_behind("Interrupted while fetching the capture.") from stop
        self._is_settled = True
        self._agent.remove_captures()

    def close(self) -> None:
        if not self._is_settled:
            with suppress(ClprobeError):  # without a connection, the board clears up by itself
                self._agent.stop_the_app()
                self._agent.remove_captures()

    def conclude(self, result: Result) -> Result:
        return app_outcome.conclude(result, self._app, self._signs, self.crash)

    def _ask(self, is_last: bool = False) -> None:
        """After a crash in Java, a process lives on while Android shows its dialog."""
        with self._keeping_the_capture():
            self._signs = signs = self._agent.signs()
            for pid in signs.reached - (set() if is_last else signs.running) - self._looked_up:
                self._looked_up.add(pid)
                self.crash = self.crash or self._app.crash_of(pid)

    def _stop(self) -> None:
        if not self._is_stopped:
            self._ask(is_last=True)
            with self._keeping_the_capture():
                self._agent.stop_the_app()
            self._is_stopped = self._has_ended = True

    def _check_the_agent(self) -> None:
        is_overdue = time.monotonic() > self._attach_by
        if "attached" not in self._signs.said and (is_overdue or self._signs.reached):
            raise app_outcome.never_attached(self._app, self._signs)

    def _show_frames(self) -> None:
        if self._has_frames or self._has_ended:
            return
        self.refresh()
        for path in self.folder.glob("*.clcap"):
            with suppress(UsageError):  # caught in mid-write; the next look will do
                if steady := find_steady(read(path.read_bytes()), self._frame):
                    rate = rounded((len(steady.edges) - 1) * 1e9 / (steady.end - steady.start))
                    self._has_frames = True
                    self._say(f"Frames are coming, {rate} a second. Measuring{self._until}.")
                    return

    @contextmanager
    def _keeping_the_capture(self) -> Iterator[None]:
        try:
            yield
        except ClprobeError as error:
            raise self._left_behind(str(error)) from error

    def _left_behind(self, cause: str) -> ClprobeError:
        if not self._signs.captures:
            return ClprobeError(cause)
        self._is_settled = True
        home, name = self._agent.captures.rsplit("/", 1)
        adb, run_as = self._app.request.adb, self._app.run_as
        return ClprobeError(
            f"{cause}\nWhat was recorded is still in the app. To fetch it, open it and remove it:\n"
            f"  {adb('exec-out')} {run_as} tar -c -C {home} {name} | tar -x\n"
            f"  clprobe report {name}\n"
            f"  {adb('shell')} {run_as} rm -r {home}"
        )
