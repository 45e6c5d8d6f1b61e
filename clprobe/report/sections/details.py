"""The tables behind the answer. Their cells keep full precision, for CSV."""

from collections.abc import Sequence
from dataclasses import astuple

from clprobe.findings.verdict import conclude
from clprobe.report.blocks import Cell, Column, Row, Table, make_table
from clprobe.report.sections import operators, story, strategies, threads
from clprobe.report.sections.strategies import subject
from clprobe.result import HOST_PARTS, Result
from clprobe.words import counted, covered, duration, listed

_PARTS = (*HOST_PARTS, "host_total", "device_workers", "probe")


def tables(result: Result, events: Sequence[Table]) -> list[Table]:
    """From the whole to the detail, and the steady state before what includes start-up."""
    steady = (
        strategies.commands,
        strategies.against_baseline,
        strategies.outputs,
        strategies.cures,
        strategies.obstacles,
        loops,
        frames,
        load,
        cpu_parts,
        threads.calls,
        threads.busiest,
        threads.scheduling,
        threads.libraries,
        threads.ioctls,
        threads.of_kernel,
        operators.slowest,
        operators.by_type,
        operators.in_order,
    )
    made = [*(make(result) for make in steady), *story.tables(result), *events, conditions(result)]
    return [table for table in made if table.rows]


def loops(result: Result) -> Table:
    columns = [
        Column("loop"),
        Column("inferences a second", "{:,.1f}"),
        Column("kernels", "{:,}", "in one inference"),
        Column("CPU, ms", "{:.2f}", "in one inference"),
        Column("latency, ms", "{:.2f}", "in one inference"),
    ]
    rows = [
        Row([loop.name, loop.per_second, loop.kernels, loop.cpu_ms, loop.latency_ms])
        for loop in result.loops
    ]
    pace = ["A frame is one inference of the first loop, and its CPU includes that of the others."]
    return make_table("Loops", columns, rows, pace if len(rows) > 1 else [])


def cpu_parts(result: Result) -> Table:
    cases = result.cases
    used = [part for part in _PARTS if any(round(getattr(case.cpu_ms, part), 3) for case in cases)]
    columns = [subject(result), *(Column(part, "{:.3f}") for part in used)]
    rows = [Row([case.name, *(getattr(case.cpu_ms, part) for part in used)]) for case in cases]
    note = "host_total leaves out device_workers (kernels on a CPU device) and probe (clprobe)."
    notes = [note] if {"device_workers", "probe"} & set(used) else []
    if split := [case.name for case in cases if case.split_estimated]:
        notes.append(f"In {listed(split)}, a call was divided into wait and work by estimate.")
    return make_table(f"CPU by part, {threads.unit(result)}", columns, rows if used else [], notes)


def frames(result: Result) -> Table:
    columns = [
        subject(result),
        Column("frames", "{}"),
        *(Column(name, "{:.2f}", "latency, ms") for name in ("mean", "p50", "p95", "p99", "max")),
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
            spread = case.frame_ms
            times = (spread.mean, spread.p50, spread.p95, spread.p99, spread.max, case.period_ms)
            rows.append(
                Row([case.name, case.frames, *times, *switches, outputs[case.output_verified]])
            )
    note = "p99 and max include the work before a frame's first launch."
    has_p99 = any(case.frame_ms.p99 is not None for case in result.cases)
    return make_table("Frames", columns, rows, [note] * has_p99)


def load(result: Result) -> Table:
    columns = [subject(result)]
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


def conditions(result: Result) -> Table:
    device, workload, host = result.device, result.workload, result.conditions
    facts: dict[str, Cell] = {
        "device": device.label,
        "driver's name for it": device.name if device.name != device.label else None,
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
        "rounds": max((len(case.rounds) for case in result.cases), default=0),
        "start-up, left out": _start_up(result),
        "coverage": covered(result.coverage) if result.coverage else None,
        "system": host.system,
        "cores": host.cores,
        "pinned to": ", ".join(map(str, host.pinned_cpus)),
        "SoC": host.soc,
        "SoC's KDMIPS": host.kdmips_total,
        "engine": host.engine,
        "clprobe": host.clprobe,
        "date": host.date,
        "summary, as saved": _former_summary(result),
    }
    rows = [Row([name, value]) for name, value in facts.items() if value]
    rows += [
        Row([sensor.name, f"{min(sensor.values):.4g} to {max(sensor.values):.4g} {sensor.unit}"])
        for sensor in result.timeline.sensors
        if sensor.values
    ]
    return make_table("Conditions", [Column("condition"), Column("value")], rows)


def _start_up(result: Result) -> str | None:
    if not (start := result.start_up):
        return None
    warm_up = counted(start.frames, "warm-up frame")
    return f"{duration(start.wall_ms)}, with {duration(start.cpu_ms)} of CPU and {warm_up}"


def _former_summary(result: Result) -> str | None:
    """Another release may have put the same figures differently."""
    return None if conclude(result).summary == result.summary else " ".join(result.summary.split())
