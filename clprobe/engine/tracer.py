"""Running someone's program with the tracer preloaded, here or on a board."""

import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from clprobe.engine.stacks import StackSampler, admit_sampler
from clprobe.errors import ClprobeError, UsageError
from clprobe.plan.cures import WAITS as WAITS
from clprobe.plan.cures import order_of_turns
from clprobe.target.binaries import TRACER
from clprobe.target.board import Board
from clprobe.target.local import Local

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_STOPPING = _PASSED_ON[:4]

# The inner shell becomes the program, so its id is the program's. LD_PRELOAD splits at spaces.
_BECOME_PROGRAM = """
echo $$ > "$1/pid"
export CLPROBE_CAPTURE="$1/capture"
tracer=$2
case $tracer in
*" "*) export LD_LIBRARY_PATH="$1${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"; tracer=${tracer##*/} ;;
esac
export LD_PRELOAD="$tracer${LD_PRELOAD:+:$LD_PRELOAD}"
shift 2
exec "$@"
"""


@dataclass(frozen=True)
class Exit:
    code: int  # as a shell gives it: 128 + N after signal N
    cut_short: bool  # a signal ended it, or asked it to end


def library_settings(strategies: Sequence[str], device_times: bool, stacks: bool) -> dict[str, str]:
    """Every variable that the library reads is given, so that none of the user's own leaks in."""
    return {
        "CLPROBE_STRATEGY": ",".join(strategies),
        "CLPROBE_WAIT": ",".join(strategies),
        "CLPROBE_TURNS": ",".join(map(str, order_of_turns(len(strategies)))),
        "CLPROBE_DEVICE_TIMES": "1" if device_times else "",
        "CLPROBE_STACKS": "1" if stacks else "",
    }


def trace_here(
    target: Local,
    command: Sequence[str],
    settings: Mapping[str, str],
    into: Path,
    sampler: StackSampler | None,
) -> Exit:
    """The captures land in `into`."""
    preload = filter(None, [target.install(TRACER), os.environ.get("LD_PRELOAD")])
    environment = {
        **os.environ,
        "LD_PRELOAD": ":".join(preload),
        "CLPROBE_CAPTURE": str(into),
        **settings,
    }
    try:
        process = subprocess.Popen(
            command, env=environment, close_fds=False, preexec_fn=admit_sampler if sampler else None
        )
    except OSError as error:
        raise UsageError(
            f"Cannot run {command[0]}: {error.strerror}. Check its path, and put it after `--`."
        ) from error

    def pass_on(name: str) -> None:
        if not witness.was_signalled():
            process.send_signal(signal.Signals[name])

    with closing(_Witness()) as witness, _signals(pass_on) as received:
        if sampler:
            sampler.start(process.pid)
        code = process.wait()
    return Exit(code if code >= 0 else 128 - code, code < 0 or bool(received & {*_STOPPING}))


def trace_on_board(
    board: Board, command: Sequence[str], settings: Mapping[str, str], into: Path
) -> Exit:
    folder = shlex.quote(board.folder)
    if not board.shell(f"command -v {shlex.quote(command[0])}").strip():
        raise UsageError(
            f"{board.serial} has no program {command[0]}. Put it there with `adb push`, and give "
            "its path on the board."
        )
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in settings.items())
    places = board.folder, board.install(TRACER)
    program = shlex.join(["sh", "-c", exports + _BECOME_PROGRAM, "sh", *places, *command])
    script = f"mkdir {folder}/capture; {program}; echo $? > {folder}/status; rm -f {folder}/pid"
    process = subprocess.Popen(board.command(script), start_new_session=True)

    def pass_on(name: str) -> None:
        with suppress(ClprobeError):
            board.shell(f'kill -{name.removeprefix("SIG")} "$(cat {folder}/pid)"')

    with _signals(pass_on) as received:
        process.wait()
    try:
        status, *names = board.shell(f"cat {folder}/status; ls {folder}/capture").split()
        for name in filter(lambda name: name.endswith(".clcap"), names):
            board.fetch(f"{board.folder}/capture/{name}", into / Path(name).name)
        code = int(status)
    except (ClprobeError, ValueError) as error:
        cause = error if isinstance(error, ClprobeError) else "The program's end was not recorded."
        raise ClprobeError(
            f"{cause}\nWhat was recorded is still on the board. Fetch it with "
            f"`adb pull {folder}/capture`, then run `clprobe report capture`."
        ) from error
    board.shell(f"rm -rf {folder}/capture")
    return Exit(code, 128 < code <= 128 + 31 or bool(received & {*_STOPPING}))


@contextmanager
def _signals(pass_on: Callable[[str], None]) -> Iterator[set[str]]:
    """While the program runs, our signals are its signals. Yields the names of those received."""
    received: set[str] = set()

    def handle(number: int, frame: object) -> None:
        received.add(name := signal.Signals(number).name)
        pass_on(name)

    may_handle = threading.current_thread() is threading.main_thread()
    numbers = [signal.Signals[name] for name in _PASSED_ON if may_handle and hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class _Witness:
    """A process in our group. If a signal reaches it too, then the program has had it already.

    That is so for a terminal's Ctrl-C, and many programs take a second one to mean more.
    """

    def __init__(self) -> None:
        self._process = self._start()

    def was_signalled(self) -> bool:
        try:
            self._process.wait(timeout=0.1)
        except subprocess.TimeoutExpired:
            return False
        self.close()
        self._process = self._start()
        return True

    def close(self) -> None:
        self._process.communicate()

    @staticmethod
    def _start() -> "subprocess.Popen[bytes]":
        return subprocess.Popen("trap exit QUIT; read line", shell=True, stdin=subprocess.PIPE)
