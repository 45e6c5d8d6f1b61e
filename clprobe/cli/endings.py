"""The one place where interruptions and errors become messages and exit codes."""

import io
import os
import sys
from contextlib import suppress

from clprobe.cli.common import stopping
from clprobe.errors import ClprobeError, UsageError
from clprobe.storage.text import printable


def run_to_the_end() -> None:
    stopping.at_signals()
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
        if stopping.received:  # these are what an interrupted import turns Ctrl-C into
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
