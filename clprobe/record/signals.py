"""Catching clprobe's own signals while a traced program runs, since they are meant for it."""

import signal
import subprocess
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

# By name, because a board's numbers need not be this machine's.
STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_CAUGHT = (*STOPPING, "SIGUSR1", "SIGUSR2")


@contextmanager
def catching() -> Iterator[deque[str]]:
    """Yields a queue, to which each signal's name is added as it comes."""
    caught: deque[str] = deque()

    def handle(number: int, frame: object) -> None:
        caught.append(signal.Signals(number).name)

    may_handle = threading.current_thread() is threading.main_thread()
    numbers = [signal.Signals[name] for name in _CAUGHT if may_handle and hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class Witness:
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
