"""clprobe doctor: check that clprobe can be trusted on a device."""

from pathlib import Path
from typing import Annotated

import typer

from clprobe.cli.common.from_options import from_options
from clprobe.options.doctor import DoctorOptions


@from_options(DoctorOptions)
def command(
    options: DoctorOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print the saved file's JSON.")] = False,
) -> None:
    """Check that clprobe works on a device, and save one file for a bug report."""
    from clprobe.cli.common.progress import progress_bar
    from clprobe.doctor import examine
    from clprobe.formats import checkup as storage
    from clprobe.report.documents.checkup import document
    from clprobe.report.formats import terminal

    output = None if options.output is None else Path(options.output)
    storage.check_place(output)
    with progress_bar() as progress:
        checkup = examine(options, progress)

    saved = None
    try:
        saved = storage.save(checkup, output)
    finally:  # if the disk is full, the answer is still worth seeing
        if as_json:
            typer.echo(storage.to_json(checkup), nl=False)
        else:
            terminal.show_blocks(list(document(checkup, saved)))
    if checkup.interrupted:
        raise KeyboardInterrupt
    if checkup.failed:
        raise typer.Exit(1)
