"""clprobe explain: what another profiler's table means."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="The log's file, or - for standard input.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print every table as JSON.")] = False,
) -> None:
    """Explain a profiler's log from MNN or PaddlePaddle.

    Reads MNNV2Basic.out, timeProfile.out, "CPU Load Analysis" blocks and Paddle's Profiling
    Report, also as pasted from a web page or logcat, up to 64 MiB.
    """
    from clprobe.logs.explanation import explain, to_json
    from clprobe.logs.reader import read_bytes, read_log
    from clprobe.logs.terminal import render

    path = None if log == "-" else Path(log)
    if path is None and sys.stdin and sys.stdin.isatty():
        typer.echo("Paste the log, then press Ctrl-D on an empty line.", err=True)
    explanation = explain(read_log(read_bytes(path)), path)
    if as_json:
        typer.echo(to_json(explanation))
        return
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    width = min(shutil.get_terminal_size().columns, 100)
    typer.echo(render(explanation, width, bold=sys.stdout.isatty() and not plain))
