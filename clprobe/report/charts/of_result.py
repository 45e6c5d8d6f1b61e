"""The drawings of a result, which only HTML shows."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from clprobe.findings.winner import best_saving
from clprobe.report import parts
from clprobe.report.blocks import Bar, Bars, Block, Chart, Flame
from clprobe.report.charts.drawing import INK, MIST, SLATE, finish, label, new_axes, style
from clprobe.report.charts.frames import every_frame, slowest_frames, typical_frame
from clprobe.report.charts.load import load_over_time, memory_over_time
from clprobe.report.sections.strategies import subject
from clprobe.report.sections.threads import sampling, unit
from clprobe.result import Case, Result
from clprobe.words import duration

_MOST_STRATEGIES = 20
_NAMES_A_CHART = 14  # lines of text that fit beside a chart of the usual height


def all_of(result: Result) -> list[Block]:
    of_frames = typical_frame, slowest_frames, every_frame
    with style():
        drawings = cpu_against_latency, *of_frames, load_over_time, memory_over_time
        charts = [draw(result) for draw in drawings]
    return [*_cpu_by_strategy(result), *filter(None, charts), _flame(result)]


def _cpu_by_strategy(result: Result) -> list[Bars]:
    """With two strategies and a winner, the chart of before and after has shown this."""
    cases = [case for case in result.cases if not case.failure]
    if len(cases) < (3 if best_saving(result) else 2):
        return []
    bars = [Bar(case.name, parts.sizes(case), [duration(case.cpu_ms.host_total)]) for case in cases]
    return [Bars(f"CPU of each {subject(result).name}, {unit(result)}", bars)]


def _flame(result: Result) -> Flame:
    if result.sampled_share is None:
        samples = f"{sum(result.stacks.values()):,} samples"
        source = [
            f"{samples} of Python's stacks. A short burst is often drawn in the wait that follows "
            "it, so take costs from the parts above."
        ]
    else:
        source = ["Native stacks in the steady state, by thread and call.", *sampling(result)]
    reading = (
        "Each function lies under its caller, as wide as its share of the samples. OpenCL's calls "
        "are dark. Point at a box for its full name."
    )
    return Flame(result.stacks, " ".join([*source, reading]))


def cpu_against_latency(result: Result) -> Chart | None:
    cases = result.cases[:_MOST_STRATEGIES]
    compared = [(case, case.vs_baseline) for case in cases[1:] if case.vs_baseline]
    if not compared:
        return None
    axes = new_axes(0.6 + 0.2 * max(len(cases), _NAMES_A_CHART))
    axes.axhline(0, color=SLATE, linewidth=0.6)
    axes.axvline(0, color=SLATE, linewidth=0.6)
    points = [(0.0, 0.0, cases[0])]
    for case, versus in compared:
        x, y = 100 * (versus.latency_ratio - 1), 100 * (versus.cpu_ratio - 1)
        points.append((x, y, case))
        if across := _changes(versus.latency_low, versus.latency_high):
            axes.plot(across, [y, y], color=SLATE, linewidth=1.2)
        if upright := _changes(versus.low, versus.high):
            axes.plot([x, x], upright, color=SLATE, linewidth=1.2)
    for x, y, case in points:
        marker = "x" if case.output_verified is False else "o"
        fill = INK if case.name == result.recommended else "white"
        axes.plot(x, y, marker, color=INK, markerfacecolor=fill, markersize=5)
    # Without a least range, differences of no consequence would fill the chart.
    axes.update_datalim([(-5, -5), (5, 5)])
    axes.autoscale_view()
    _name_points(axes, points, result.recommended)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axes.set_xlabel("latency, % change")
    axes.set_ylabel("host CPU, % change")
    caption = (
        f"Changes against {cases[0].name}: lower and further left is better. "
        "The bars are 95% intervals, which need at least two rounds."
    )
    return finish(axes, "CPU against latency", caption + _left_out(result))


def _name_points(
    axes: Axes, points: Sequence[tuple[float, float, Case]], recommended: str | None
) -> None:
    """Names go in the margin, pushed apart, since like strategies fall on the same spot."""
    bottom, top = axes.get_ylim()
    step = 1 / max(len(points), _NAMES_A_CHART)
    height = -step / 2
    for rank, (x, y, case) in enumerate(sorted(points, key=lambda point: point[1])):
        ceiling = 1 - step * (len(points) - rank - 0.5)
        height = min(max((y - bottom) / (top - bottom), height + step), ceiling)
        leader = {"arrowstyle": "-", "linestyle": ":", "color": MIST, "relpos": (0, 0.5)}
        axes.annotate(
            label(case.name, 20),
            (x, y),
            xytext=(1.03, height),
            textcoords="axes fraction",
            va="center",
            fontweight="bold" if case.name == recommended else "normal",
            arrowprops=leader,
            zorder=1,
        )


def _changes(low: float | None, high: float | None) -> list[float]:
    return [] if low is None or high is None else [100 * (low - 1), 100 * (high - 1)]


def _left_out(result: Result) -> str:
    crowded = len(result.cases) > _MOST_STRATEGIES
    return f" Only the first {_MOST_STRATEGIES} strategies are drawn." if crowded else ""
