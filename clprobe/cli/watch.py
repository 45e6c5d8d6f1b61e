"""clprobe watch: each thread's load in a running process."""

from typing import TYPE_CHECKING

from clprobe.cli.common.from_options import from_options
from clprobe.options.watch import WatchOptions
from clprobe.storage.text import printable

if TYPE_CHECKING:  # --help does not need it
    from clprobe.result import Result

_LIVE_THREADS = 12


@from_options(WatchOptions)
def command(options: WatchOptions) -> None:
    """Show each thread's load in a running process, such as a released app."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from clprobe.cli.common.deliver import deliver
    from clprobe.commands.watch import measure

    console = Console(stderr=True)

    def with_live_view() -> "Result":
        if not console.is_terminal:
            console.print("Watching. Ctrl-C ends it and shows the result.")
        with Live(console=console, auto_refresh=False, transient=True) as live:

            def show(recent: "Result") -> None:
                live.update(Text(_live_view(recent)), refresh=True)

            return measure(options, show)

    deliver(with_live_view, options.output)


def _live_view(recent: "Result") -> str:
    case = recent.cases[0]
    load = f"{case.load.avg.single_core_pct:.1f}% of one core"
    lines = [f"{recent.workload.name}: {load}. Ctrl-C ends.", "", "    tid    load  thread"]
    lines += [
        f"{thread.tid:>7} {thread.cpu_ms / case.period_ms:>7.1%}  {thread.name}"
        for thread in case.threads[:_LIVE_THREADS]
    ]
    return "\n".join(map(printable, lines))
