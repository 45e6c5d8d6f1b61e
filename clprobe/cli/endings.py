"""The one place where signals and errors become messages and exit codes."""

import io
import os
import signal
import sys
from contextlib import suppress

from clprobe.errors import ClprobeError, UsageError
from clprobe.storage.text import printable

_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP")  # each keeps what is finished; Windows has no SIGHUP


def run_to_the_end() -> None:
    signals = _stop_at_signals()
    streams = [each for each in (sys.stdout, sys.stderr) if isinstance(each, io.TextIOWrapper)]
    for stream in streams:
        stream.reconfigure(errors="replace")
    try:
        _run_command()
    except ClprobeError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        _fail(_describe(error), 1)
    except (ImportError, RuntimeError) as error:
        if signals:  # these are what an interrupted import turns Ctrl-C into
            raise KeyboardInterrupt from error
        raise
    finally:
        for stream in streams:
            _drop_what_cannot_be_written(stream)


def _run_command() -> None:
    from clprobe.cli.command_line import build_app

    try:
        build_app()(prog_name="clprobe")
    except SystemExit:
        if sys.stdout:
            sys.stdout.flush()  # a full disk must not look like success
        raise


def _stop_at_signals() -> list[int]:
    """Returns the list to which each signal is added as it comes."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        # A closing terminal sends its signal twice, and the second would land in the saving.
        is_echo = number in received and number != signal.SIGINT
        received.append(number)
        if not is_echo:
            raise KeyboardInterrupt

    for name in _STOPPING:
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # nohup is to be obeyed
            signal.signal(number, stop)
    return received


def _describe(error: OSError) -> str:
    if error.filename:
        return f"{error.filename}: {error.strerror}."
    return (
        f"{error.strerror or error}. If the output is redirected, send it somewhere else. "
        "A result that was measured is saved before it is shown."
    )


def _fail(message: str, code: int) -> None:
    lines = message.expandtabs().splitlines()
    with suppress(OSError):
        print("clprobe:", "\n".join(map(printable, lines)), file=sys.stderr)
    sys.exit(code)


def _drop_what_cannot_be_written(stream: io.TextIOWrapper) -> None:
    """Or Python would try again as it exits, complain, and change the exit code."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
