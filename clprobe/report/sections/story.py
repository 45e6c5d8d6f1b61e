"""The tables of what an average hides: start-up, memory, slow frames and a change of load."""

from collections import Counter, defaultdict

from clprobe.findings.rules.story import START_UP_PARTS
from clprobe.report import frames, parts
from clprobe.report.blocks import Cell, Column, Row, Table, make_table
from clprobe.result import Result, TimedFrame
from clprobe.words import counted

_MOST_CALLS = 8


def tables(result: Result) -> list[Table]:
    return [start_up(result), memory(result), slow_frames(result), load_change(result)]


def start_ups(result: Result) -> Table:
    """Each command's, in `versus`."""
    starts = [(case.name, case.start_up) for case in result.cases if case.start_up]
    used = [p for p in START_UP_PARTS if any(round(s.parts_ms.get(p, 0)) for _, s in starts)]
    columns = [Column("command"), Column("start-up, ms", "{:,.0f}")]
    columns += [Column(part, "{:,.0f}") for part in used]
    rows = [Row([name, s.wall_ms, *map(s.parts_ms.get, used)]) for name, s in starts]
    return make_table("", columns, rows)


def start_up(result: Result) -> Table:
    rows = []
    if (start := result.start_up) and start.wall_ms > 0 and result.command != "versus":
        amounts = {
            "building": counted(start.programs_built, "program"),
            "loading": counted(start.programs_loaded, "program"),
            "tuning": counted(start.tuning_launches, "launch"),
            "other": f"with {counted(start.frames, 'warm-up frame')}",
        }
        rows = [
            Row([START_UP_PARTS.get(part, part), ms, 100 * ms / start.wall_ms, amounts.get(part)])
            for part, ms in start.parts_ms.items()
        ]
    columns = [
        Column("part"),
        Column("wall, ms", "{:,.1f}"),
        Column("share", "{:.0f}%"),
        Column(""),
    ]
    note = "From the first OpenCL call to the first steady frame."
    return make_table("Start-up", columns, rows, [note])


def memory(result: Result) -> Table:
    rows = []
    if found := result.memory:
        growth = found.process_growth_mb_a_minute if found.growing_to_ms is not None else None
        rows.append(Row(["the process", found.peak_mb, growth, None]))
        if found.opencl_mb is not None:
            leaked = None if growth is None else sum(leak.mb_a_minute for leak in found.leaks)
            rows.append(Row(["OpenCL's buffers and images", found.opencl_mb, leaked, None]))
        rows += [
            Row(
                [f"unreleased, of {x.call}", None, x.mb_a_minute or None, x.objects_a_minute], "bad"
            )
            for x in found.leaks
        ]
    columns = [
        Column("memory"),
        Column("peak, MB", "{:,.1f}"),
        Column("MB", "{:,.1f}", "growth a minute"),
        Column("objects", "{:,.0f}", "growth a minute"),
    ]
    return make_table("Memory", columns, rows)


def slow_frames(result: Result) -> Table:
    """What the slowest frames did, beside a typical one."""
    timed = result.cases[0].timed_frames if result.cases else []
    spent = [_time_by_function(frame) for frame in timed]
    totals = sum(map(Counter, spent), Counter[str]())
    columns = [Column("wall time in, ms")]
    columns += [Column(frames.title(frame), "{:,.2f}") for frame in timed]
    rows = [
        Row([name, *(each.get(name) for each in spent)])
        for name, _ in totals.most_common(_MOST_CALLS if len(timed) > 1 else 0)
    ]
    return make_table("The slowest frames, call by call", columns, rows)


def load_change(result: Result) -> Table:
    rows: list[list[Cell]] = []
    later = "after"
    if change := result.load_change:
        old, new = change.before, change.after
        later = "during" if change.shape == "spell" else later
        rows = [["load, % of one core", old.single_core_pct, new.single_core_pct]]
        rows += [
            [f"of that, {parts.NAMES[part]}", pct, new.parts_pct[part]]
            for part, pct in old.parts_pct.items()
            if max(pct, new.parts_pct[part]) >= 0.05
        ]
        rows += [["period, ms", old.period_ms, new.period_ms]] * bool(old.period_ms)
        rows += [
            [f"{each.name}, {each.unit}", old.sensors[each.name], new.sensors[each.name]]
            for each in result.timeline.sensors
            if each.name in old.sensors
        ]
    columns = [Column("figure"), Column("before", "{:,.1f}"), Column(later, "{:,.1f}")]
    return make_table("The change of load", columns, [Row(cells) for cells in rows])


def _time_by_function(frame: TimedFrame) -> dict[str, float]:
    spent: dict[str, float] = defaultdict(float)
    for stretches in frames.by_thread(frame).values():
        for each in stretches:
            spent[each.name] += each.wall_ms
    return spent
