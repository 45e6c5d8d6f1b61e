"""The tables of threads, and of what they do inside the driver and the Linux kernel."""

from collections import defaultdict
from collections.abc import Mapping

from clprobe.report.blocks import Cell, Column, Row, Table, make_table, percent
from clprobe.report.sections.strategies import subject
from clprobe.result import Case, Result, Thread

# A core is listed if a thread spent this share of its CPU there, up to this many cores.
_NOTABLE_CORE = 0.1
_MOST_CORES = 3


def unit(result: Result) -> str:
    framed = [bool(case.frames) for case in result.cases if not case.failure]
    if not any(framed):
        return "ms in all"
    return "ms a frame" if all(framed) else "ms a frame (in all, where there are no frames)"


def busiest(result: Result) -> Table:
    columns = [
        subject(result),
        Column("thread"),
        Column("tid", "{}"),
        Column("role"),
        *(Column(name, _time_format(result), "CPU") for name in ("total", "user", "system")),
        *(Column(name, "{:.1f}%", "of 1 core") for name in ("average", "peak")),
    ]
    # The timeline spans all strategies, so its peaks belong to one only if there is no other.
    sampled = result.timeline.threads if len(result.cases) == 1 else []
    peaks = {thread.tid: max(thread.single_core_pct, default=None) for thread in sampled}
    rows = []
    for case in result.cases:
        for thread in _by_cpu(case.threads):
            who = (_owner(case, result), thread.name, thread.tid, thread.role)
            user = None if thread.system_ms is None else max(thread.cpu_ms - thread.system_ms, 0)
            loads = (percent(thread.cpu_ms, case.period_ms), peaks.get(thread.tid))
            rows.append(Row([*who, thread.cpu_ms, user, thread.system_ms, *loads]))
    return make_table(f"Threads, {unit(result)}", columns, rows)


def scheduling(result: Result) -> Table:
    columns = [
        subject(result),
        Column("thread"),
        Column("tid", "{}"),
        Column("CPU", _time_format(result)),
        Column("waiting for a core", _time_format(result)),
        Column("page faults", "{:,.1f}"),
        Column("MHz", "{:,.0f}"),
        Column("cores"),
    ]
    rows = []
    for case in result.cases:
        for thread in _by_cpu(case.threads):
            figures = [thread.ready_ms, thread.page_faults, thread.mhz, _cores(thread.cores)]
            if any(figure is not None for figure in figures):
                who = (_owner(case, result), thread.name, thread.tid)
                rows.append(Row([*who, thread.cpu_ms, *figures]))
    return make_table(f"Threads and their cores, {unit(result)}", columns, rows)


def of_kernel(result: Result) -> Table:
    columns = [subject(result), Column("thread"), Column("tid", "{}")]
    columns += [Column("CPU", _time_format(result)), Column("of 1 core", "{:.1f}%")]
    rows = [
        Row([_owner(case, result), t.name, t.tid, t.cpu_ms, percent(t.cpu_ms, case.period_ms)])
        for case in result.cases
        for t in _by_cpu(case.kernel_threads)
    ]
    note = "They serve every process that uses the GPU, so they are not counted in this one's load."
    return make_table(f"The GPU's kernel threads, {unit(result)}", columns, rows, [note])


def calls(result: Result) -> Table:
    columns = [subject(result), Column("call"), Column("calls", "{:,.1f}")]
    for group in ("CPU", "wall time"):
        columns += [Column(name, _time_format(result), group) for name in ("total", "waiting")]
    rows = []
    for case in result.cases:
        for call in sorted(case.calls, key=lambda call: -call.cpu_ms):
            cpu, wall = (call.cpu_ms, call.wait_cpu_ms), (call.wall_ms, call.wait_wall_ms)
            times = [*cpu, *wall] if call.wait_wall_ms else [cpu[0], None, wall[0], None]
            rows.append(Row([_owner(case, result), call.name, call.calls, *times]))
    return make_table(f"OpenCL calls, {unit(result)}", columns, rows)


def ioctls(result: Result) -> Table:
    """The costliest purpose first, and within it the costliest request."""
    columns = [subject(result), Column("purpose"), Column("ioctl"), Column("request")]
    columns += [Column("calls", "{:,.1f}"), Column("CPU", _time_format(result))]
    rows = []
    for case in result.cases:
        costs: dict[str | None, float] = defaultdict(float)
        for each in case.ioctls:
            costs[each.purpose] += each.cpu_ms
        for each in sorted(case.ioctls, key=lambda each: (-costs[each.purpose], -each.cpu_ms)):
            names = (each.purpose or "other", each.name, each.request)
            rows.append(Row([_owner(case, result), *names, each.calls, each.cpu_ms]))
    return make_table(f"Requests to the kernel's drivers, {unit(result)}", columns, rows)


def libraries(result: Result) -> Table:
    columns = [subject(result), Column("library"), Column("CPU", _time_format(result))]
    columns.append(Column("share", "{:.1f}%"))
    rows = []
    for case in result.cases:
        whole = sum(each.cpu_ms for each in case.libraries)
        for each in sorted(case.libraries, key=lambda each: -each.cpu_ms):
            share = percent(each.cpu_ms, whole)
            rows.append(Row([_owner(case, result), each.name, each.cpu_ms, share]))
    return make_table(f"CPU by library, {unit(result)}", columns, rows, sampling(result))


def sampling(result: Result) -> list[str]:
    share = result.sampled_share
    return [] if share is None else [f"The samples account for {share:.0%} of the CPU."]


def _by_cpu(threads: list[Thread]) -> list[Thread]:
    return sorted(threads, key=lambda thread: -thread.cpu_ms)


def _owner(case: Case, result: Result) -> Cell:
    return case.name if len(result.cases) > 1 else None


def _time_format(result: Result) -> str:
    return "{:.3f}" if any(case.frames for case in result.cases) else "{:,.1f}"


def _cores(shares: Mapping[str, float]) -> str | None:
    ranked = sorted(shares.items(), key=lambda item: -item[1])[:_MOST_CORES]
    notable = [item for item in ranked if item[1] >= _NOTABLE_CORE] or ranked[:1]
    return ", ".join(f"{core} ({share:.0%})" for core, share in notable) or None
