"""The tables behind the answer. Their cells keep full precision, for CSV."""

from collections import defaultdict
from dataclasses import astuple

from clprobe.report.blocks import Cell, Column, Row, Table, as_change, make_table, percent
from clprobe.result import HOST_PARTS, Result

_PARTS = (*HOST_PARTS, "host_total", "device_workers", "probe")


def measurements(result: Result) -> list[Table]:
    tables = [against_baseline(result), cpu_parts(result), frames(result), load(result)]
    return [each for each in (*tables, threads(result)) if each.rows]


def background(result: Result) -> list[Table]:
    tables = (operator_types(result), operators(result), conditions(result))
    return [each for each in tables if each.rows]


def against_baseline(result: Result) -> Table:
    columns = [Column("strategy"), Column("verdict")]
    for group in ("host CPU", "latency"):
        columns += [Column(name, "{:+.1f}%", group) for name in ("change", "low", "high")]
    rows = []
    for case in result.cases:
        if versus := case.vs_baseline:
            verdict = "WRONG OUTPUT" if case.output_verified is False else versus.verdict
            cpu = (versus.cpu_ratio, versus.low, versus.high)
            latency = (versus.latency_ratio, versus.latency_low, versus.latency_high)
            rows.append(Row([case.name, verdict, *map(as_change, cpu + latency)]))
    return make_table("Against the baseline, with 95% intervals", columns, rows)


def cpu_parts(result: Result) -> Table:
    cases = result.cases
    used = [part for part in _PARTS if any(getattr(case.cpu_ms, part) for case in cases)]
    columns = [_subject(result), *(Column(part, "{:.3f}") for part in used)]
    rows = [Row([case.name, *(getattr(case.cpu_ms, part) for part in used)]) for case in cases]
    note = "host_total leaves out device_workers (kernels on a CPU device) and probe (clprobe)."
    notes = [note] if {"device_workers", "probe"} & set(used) else []
    return make_table(f"CPU by part, {unit(result)}", columns, rows if used else [], notes)


def frames(result: Result) -> Table:
    columns = [
        _subject(result),
        Column("frames", "{}"),
        *(Column(name, "{:.2f}", "latency, ms") for name in ("mean", "p50", "p95", "max")),
        Column("period", "{:.2f}", "ms"),
        Column("voluntary", "{:.1f}", "context switches"),
        Column("forced", "{:.1f}", "context switches"),
        Column("output"),
    ]
    outputs = {True: "verified", False: "WRONG", None: None}
    rows = []
    for case in result.cases:
        if case.frames:
            switches = map(case.context_switches.get, ("voluntary", "involuntary"))
            times = (*astuple(case.frame_ms), case.period_ms)
            rows.append(
                Row([case.name, case.frames, *times, *switches, outputs[case.output_verified]])
            )
    return make_table("Frames", columns, rows)


def load(result: Result) -> Table:
    columns = [_subject(result)]
    for group in ("average", "peak"):
        columns += [
            Column("1 core", "{:.2f}%", group),
            Column("all cores", "{:.2f}%", group),
            Column("KDMIPS", "{:.2f}", group),
        ]
    rows = [
        Row([case.name, *astuple(case.load.avg), *astuple(case.load.max)]) for case in result.cases
    ]
    return make_table("Load", columns, rows)


def threads(result: Result) -> Table:
    columns = [
        _subject(result),
        Column("thread"),
        Column("tid", "{}"),
        Column("role"),
        Column("CPU ms", "{:.3f}" if any(case.frames for case in result.cases) else "{:.1f}"),
        Column("average", "{:.1f}%", "of 1 core"),
        Column("peak", "{:.1f}%", "of 1 core"),
    ]
    alone = len(result.cases) == 1
    # The timeline spans all strategies, so its peaks belong to one only if there is no other.
    sampled = result.timeline.threads if alone else []
    peaks = {thread.tid: max(thread.single_core_pct, default=None) for thread in sampled}
    rows = []
    for case in result.cases:
        for thread in sorted(case.threads, key=lambda thread: -thread.cpu_ms):
            who = (None if alone else case.name, thread.name, thread.tid, thread.role)
            average = percent(thread.cpu_ms, case.period_ms)
            rows.append(Row([*who, thread.cpu_ms, average, peaks.get(thread.tid)]))
    return make_table(f"Threads, {unit(result)}", columns, rows)


_COSTS = (
    Column("enqueue CPU ms", "{:.3f}"),
    Column("device ms", "{:.3f}"),
    Column("of device", "{:.1f}%"),
)


def operators(result: Result) -> Table:
    columns = [Column("operator"), Column("type"), Column("work items", "{}"), *_COSTS]
    whole = _device_total(result)
    rows = []
    for op in result.operators:
        share = None if op.device_ms is None else percent(op.device_ms, whole)
        rows.append(Row([op.name, op.type, op.work_items, op.enqueue_cpu_ms, op.device_ms, share]))
    separate = ["Timed in a pass of their own."] if result.command == "run" else []
    return make_table("Operators, in launch order", columns, rows, separate)


def operator_types(result: Result) -> Table:
    by_type = defaultdict(list)
    for operator in result.operators:
        by_type[operator.type].append(operator)
    whole = _device_total(result)
    costs = [
        (sum(op.device_ms or 0 for op in ops), sum(op.enqueue_cpu_ms for op in ops), name, len(ops))
        for name, ops in by_type.items()
    ]
    rows = [
        Row([name, launches, cpu, device if whole else None, percent(device, whole)])
        for device, cpu, name, launches in sorted(costs, reverse=True)
    ]
    return make_table(
        "Operators by type", [Column("type"), Column("launches", "{}"), *_COSTS], rows
    )


def conditions(result: Result) -> Table:
    device, workload, host = result.device, result.workload, result.conditions
    facts: dict[str, Cell] = {
        "device": device.name,
        "device type": device.type if device.type != "unknown" else None,
        "vendor": device.vendor,
        "platform": device.platform,
        "OpenCL": device.version,
        "driver": device.driver,
        "board": device.serial,
        "compute units": device.compute_units,
        "workload": workload.name,
        "size": workload.size,
        "memory": workload.memory,
        "precision": workload.precision,
        "frames a second": workload.fps,
        "upload, bytes": workload.upload_bytes,
        "readback, bytes": workload.readback_bytes,
        "system": host.system,
        "cores": host.cores,
        "pinned to": ", ".join(map(str, host.pinned_cpus)),
        "SoC": host.soc,
        "SoC's KDMIPS": host.kdmips_total,
        "engine": host.engine,
        "clprobe": host.clprobe,
        "date": host.date,
    }
    rows = [Row([name, value]) for name, value in facts.items() if value]
    rows += [
        Row([sensor.name, f"{min(sensor.values):g} to {max(sensor.values):g} {sensor.unit}"])
        for sensor in result.timeline.sensors
        if sensor.values
    ]
    return make_table("Conditions", [Column("condition"), Column("value")], rows)


def unit(result: Result) -> str:
    framed = [bool(case.frames) for case in result.cases]
    if not any(framed):
        return "ms in all"
    return "ms a frame" if all(framed) else "ms a frame (in all, where there are no frames)"


def _subject(result: Result) -> Column:
    return Column("process" if result.command == "watch" else "strategy")


def _device_total(result: Result) -> float:
    return sum(operator.device_ms or 0 for operator in result.operators)
