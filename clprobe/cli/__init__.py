"""The command line, and the one place where errors become messages and exit codes.

Commands import what is heavy inside their bodies, so that --help answers at once.
"""

import importlib.util
import io
import signal
import sys
from typing import Annotated

import typer

from clprobe import __version__
from clprobe.errors import ClprobeError, UsageError
from clprobe.storage.text import printable

COMMANDS = (
    "run",
    "trace",
    "versus",
    "watch",
    "explain",
    "report",
    "compare",
    "check",
    "doctor",
    "devices",
    "library",
)


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Show where the host CPU goes in OpenCL inference, and what to change.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_before_any_command)
    for name in COMMANDS:
        if not importlib.util.find_spec(f"clprobe.cli.{name}"):
            continue
        module = importlib.import_module(f"clprobe.cli.{name}")
        app.command(name, context_settings=getattr(module, "SETTINGS", None))(module.command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"clprobe {__version__}")
        raise typer.Exit


def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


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
