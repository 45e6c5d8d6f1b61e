"""The commands, gathered. Each imports what is heavy inside its body, so that --help is quick."""

from typing import Annotated

import typer

from clprobe import __version__
from clprobe.cli import (
    check,
    compare,
    devices,
    doctor,
    explain,
    library,
    report,
    run,
    ship,
    trace,
    versus,
    watch,
)

# In the order of --help. Each module has its command's name, and a function called `command`.
_MODULES = (
    *(trace, versus, run, watch, explain),
    *(report, compare, check, ship),
    *(doctor, devices, library),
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
    for module in _MODULES:
        app.command(
            module.__name__.rpartition(".")[2],
            # A traced program's flags are its own, even without --.
            context_settings={"allow_interspersed_args": module is not trace},
            short_help=module.command.__doc__.splitlines()[0],  # or the list would cut it short
        )(module.command)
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
