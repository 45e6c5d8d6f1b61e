"""The command line, and the one place where errors become messages and exit codes.

Commands import what is heavy inside their bodies, so that --help answers at once.
"""

import importlib
import io
import signal
import sys

import typer

from clprobe.errors import ClprobeError, UsageError
from clprobe.storage.text import printable

COMMANDS = ("run", "trace", "watch", "explain", "report", "compare", "devices", "library")


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Show where the host CPU goes in OpenCL inference, and what to change.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(lambda: None)
    for name in COMMANDS:
        module = importlib.import_module(f"clprobe.cli.{name}")
        app.command(name, context_settings=getattr(module, "SETTINGS", None))(module.command)
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # keep what is finished, as at Ctrl-C
    try:
        build_app()(prog_name="clprobe")
    except ClprobeError as error:
        lines = str(error).expandtabs().splitlines()
        print("clprobe:", "\n".join(map(printable, lines)), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
