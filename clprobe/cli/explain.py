"""clprobe explain: what another profiler's table means."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from clprobe.cli.common.output import FileFlag, Format, FormatFlag, chosen, publish, write


def command(
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="The log's file, or - for standard input.")
    ],
    format: FormatFlag = None,
    output: FileFlag = None,
    as_json: Annotated[bool, typer.Option("--json", help="Short for --format json.")] = False,
) -> None:
    """Explain a profiler's log from MNN, TFLite, Paddle-Lite or PaddlePaddle.

    Reads MNN's benchmark.out, MNNV2Basic.out, timeProfile.out, ModuleBasic.out and "kernel time"
    lines, TFLite's and LiteRT's benchmarks, both of Paddle's profilers, messages about a fall-back
    to the CPU, and "CPU Load Analysis" blocks, also as pasted from a web page or logcat, up to
    64 MiB. Where a model ran on both the CPU and a GPU, it compares the two.
    """
    from clprobe.logs.document import document
    from clprobe.logs.explanation import explain, to_json
    from clprobe.logs.reader import read_file

    path = None if log == "-" else Path(log)
    if path is None and sys.stdin and sys.stdin.isatty():
        typer.echo("Paste the log, then press Ctrl-D on an empty line.", err=True)
    explanation = explain(read_file(path), path)
    sources = [path] if path else []
    # The JSON has every row, so it is made only when it is wanted.
    if as_json or chosen(format, output) is Format.JSON:
        write(to_json(explanation) + b"\n", output, sources)
    else:
        publish(document(explanation), format, output, sources)
