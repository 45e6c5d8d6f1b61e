"""clprobe watch: each thread's load in a running process."""

from typing import Annotated

import typer

from clprobe.cli import flags
from clprobe.result import Result
from clprobe.storage.text import printable

_LIVE_THREADS = 12


def command(
    process: Annotated[str, typer.Argument(metavar="PID|NAME")],
    serial: flags.Serial = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="N", help="Default: until Ctrl-C or the process ends.")
    ] = None,
    soc: flags.Soc = None,
    kdmips: flags.Kdmips = None,
    output: flags.Output = None,
) -> None:
    """Show each thread's load in a running process, such as a released app."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from clprobe.cli.deliver import deliver
    from clprobe.commands.watch import measure

    console = Console(stderr=True)

    def with_live_view() -> Result:
        if not console.is_terminal:
            console.print("Watching. Ctrl-C ends it and shows the result.")
        with Live(console=console, auto_refresh=False, transient=True) as live:

            def show(recent: Result) -> None:
                live.update(Text(_live_view(recent)), refresh=True)

            return measure(process, serial, seconds, soc, kdmips, show)

    deliver(with_live_view, output)


def _live_view(recent: Result) -> str:
    case = recent.cases[0]
    load = f"{case.load.avg.single_core_pct:.1f}% of one core"
    lines = [f"{recent.workload.name}: {load}. Ctrl-C ends.", "", "    tid    load  thread"]
    lines += [
        f"{thread.tid:>7} {thread.cpu_ms / case.period_ms:>7.1%}  {thread.name}"
        for thread in case.threads[:_LIVE_THREADS]
    ]
    return "\n".join(map(printable, lines))
