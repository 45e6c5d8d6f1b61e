"""Write logs as the profilers do, and read them as `explain --json` does."""

import json
from pathlib import Path
from typing import NamedTuple

from clprobe.logs.explanation import explain, to_json
from clprobe.logs.reader import read_log

GPU_LOG = Path(__file__).parent / "fixtures" / "mnn-gpu.txt"
BANNER = "------------------------->     Profiling Report     <-------------------------"


class Node(NamedTuple):
    name: str
    type: str
    ms: float
    flops: float = 1.0


class Event(NamedTuple):
    name: str
    calls: int
    ms: float
    parts: tuple = ()
    longest: float | None = None


NODES = [
    Node("gate", "UnaryOp", 0.0412, 2),
    Node("207", "Pooling", 0.1337, 8),
    Node("neck/conv", "Convolution", 1.2071, 30),
    Node("stem/conv", "Convolution", 2.5113, 60),
]
EVENTS = [
    Event("matmul", 40, 612.5),
    Event("layer_norm", 80, 231.25),
    Event("gelu", 40, 101.75),
    Event("dropout", 40, 54.5),
]


def explained(log):
    data = log.encode() if isinstance(log, str) else log
    return json.loads(to_json(explain(read_log(data), None)))


def findings(log):
    return {finding["id"]: finding["text"] for finding in explained(log)["findings"]}


def without(log, word):
    return "".join(line for line in log.splitlines(keepends=True) if word not in line)


def v2basic(nodes=NODES, *, frame_ms=None, backend=None, runs=10, age=0, extremes=None):
    """Age 1 lacks OpSum, 2 the types too, and 3 the percentages too."""
    op_sum = sum(node.ms for node in nodes)
    frame_ms = frame_ms or op_sum * 1.03
    flops = sum(node.flops for node in nodes)
    lines = [] if backend is None else [f"Use extra forward type: {backend}"]
    lines.append(f"precision:2, memory: 0, Run {runs} time:")
    for node in nodes:
        line = f"{node.name:>50} " + (f"\t[{node.type}] " if age < 2 else "")
        line += f"run {runs} average cost {node.ms:f} ms"
        if age < 3:
            share, rate = 100 * node.ms / frame_ms, 100 * node.flops / flops
            line += f", {share:.3f} %, FlopsRate: {rate:.3f} %"
        lines.append(line)
    low, high = extremes or (frame_ms * 0.913, frame_ms * 1.117)
    stated = "" if age else f"OpSum = {op_sum:f} ms "
    lines.append(f"Avg= {frame_ms:f} ms, {stated}min= {low:f} ms, max= {high:f} ms")
    return "\n".join(lines) + "\n"


def load_block(average, peak):
    return "====== CPU Load Analysis ======\n" + "".join(
        f"[{kind} LOAD]\nSingle Core: {load:.2f}%\nMulti Core: {load / 8:.2f}%\nKDMIPS: 2.50\n"
        for kind, load in (("MAX", peak), ("AVG", average))
    )


def timeprofile(nodes=NODES, *, by_name=True):
    total, flops = sum(node.ms for node in nodes), sum(node.flops for node in nodes)

    def row(*cells):
        return "".join(
            f"{cell:<14} \t" if isinstance(cell, str) else f"{cell:f} \t" for cell in cells
        )

    lines = []
    if by_name:
        lines += ["Sort by node name !", row("Node Name", "Op Type", "Avg(ms)", "%", "Flops Rate")]
        lines += [
            row(n.name, n.type, n.ms, 100 * n.ms / total, 100 * n.flops / flops) for n in nodes
        ]
        lines += ["Print <=20 slowest Op for Convolution, larger than 3.00"]
        lines += ["91 -  11.250000 GFlops, 4.50 rate", ""]
    lines += ["Sort by time cost !", row("Node Type", "Avg(ms)", "%", "Called times", "Flops Rate")]
    for kind in dict.fromkeys(node.type for node in nodes):
        same = [node for node in nodes if node.type == kind]
        cost, work = sum(node.ms for node in same), sum(node.flops for node in same)
        lines.append(row(kind, cost, 100 * cost / total, len(same), 100 * work / flops))
    lines.append(f"total time : {total:f} ms, total mflops : {flops:f} ")
    return "\n".join(lines) + "\n"


def paddle(threads, *, ratio=True, gpu=False, overhead=None):
    """`threads` maps a thread's number, or None for a merged report, to its events."""

    def rows(event, label, whole):
        each = event.ms / event.calls
        cells = [f"{event.calls}", f"{event.ms:g}"]
        if gpu:
            cells += [f"{event.ms * share:f} ({share:f})" for share in (0.75, 0.25)]
        cells += [f"{each / 2:g}", f"{event.longest or each:g}", f"{each:g}"]
        cells += [f"{event.ms / whole:g}"] * ratio
        yield f"{label:<40}  " + " ".join(f"{cell:<11}" for cell in cells)
        for part in event.parts:
            indent = " " * (len(label) - len(label.lstrip()) + 2)
            yield from rows(part, indent + part.name, whole)

    lines = [BANNER, ""]
    lines += ["Note! This Report merge all thread info into one."] * (None in threads)
    lines += [f"Place: {'All' if gpu else 'CPU'}", "Time unit: ms"]
    lines += ["Sorted by total time in descending order in the same thread", ""]
    if overhead is not None:
        total = sum(event.ms for events in threads.values() for event in events)
        lines.append(f"Total time: {total:g}")
        for name, share in (("Computation time", 1 - overhead), ("Framework overhead", overhead)):
            lines.append(f"  {name:<22} Total: {total * share:<11g} Ratio: {100 * share:g}%")
        lines += ["", "GpuMemcpy      Calls: 0      Total: 0      Ratio: 0%", ""]
        lines += ["-------------------------       Event Summary       ------------------", ""]
    columns = ["Event", "Calls", "Total", *["CPU Time (Ratio)", "GPU Time (Ratio)"] * gpu]
    lines.append("     ".join([*columns, "Min.", "Max.", "Ave.", *["Ratio."] * ratio]))
    for thread, events in threads.items():
        tag = "" if thread is None else f"thread{thread}::"
        for event in events:
            lines += rows(event, tag + event.name, sum(event.ms for event in events))
    return "\n".join(lines) + "\n"


def merged_and_threads(events=EVENTS, threads=2):
    merged = [Event(event.name, event.calls * threads, event.ms * threads) for event in events]
    return paddle({None: merged}) + paddle(dict.fromkeys(range(threads), events))
