"""Write logs as the profilers do, and read them as `explain --json` does."""

import json
from typing import NamedTuple

from clprobe.logs.document import document
from clprobe.logs.explanation import explain, to_json
from clprobe.logs.reader import read_log
from clprobe.report.formats import terminal
from tests.support import ROOT

GPU_LOG = ROOT / "examples" / "mnn.txt"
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


def text(log, width=80):
    return terminal.render(document(explain(read_log(log.encode()), None)), width)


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


def modulebasic(nodes=NODES, *, runs=10, age=0, frame_ms=None, backend=3):
    """Age 1 has only the types, for one frame, and 2 lacks their flops too."""
    op_sum = sum(node.ms for node in nodes)
    frame_ms = frame_ms or op_sum * 1.05

    def figures(same):
        cost, flops = sum(node.ms for node in same), sum(node.flops for node in same)
        speed = f"Speed: {flops / cost:.7f} GFlops"
        return [
            f"{cost * runs:.7f} ms, FLOP: {flops * runs:.7f}, COUNT: {len(same) * runs}, {speed}",
            f"{cost:.7f}, FLOP: {flops:.7f}, {speed}",
            f"{cost:.7f}",
        ][age]

    lines = ["Test lanes.mnn from input info: data", f"Use extra forward type: {backend}"]
    lines += ["precision=1 in main, 300 ", "Run for 0 time", "memoryInMB=f 3.500000 in main, 500 "]
    if nodes and not age:
        lines += ["Per Op Trace: ", *(f"{n.name} [{n.type}] : {figures([n])}" for n in nodes)]
        lines += ["Per Type Trace: "]
    for kind in sorted({node.type for node in nodes}):
        lines.append(f"{kind} : {figures([node for node in nodes if node.type == kind])}")
    if nodes:
        total = f"{op_sum:.7f}" if age else f"{op_sum * runs:.7f} ms"
        lines.append(
            f"OP Summer: {total}" + ", Flops: 9.0000000, Speed: 1.0000000 GFlops" * (age < 2)
        )
    lines.append(f"Avg= {frame_ms:f} ms, min= {frame_ms * 0.9:f} ms, max= {frame_ms * 1.2:f} ms")
    return "\n".join(lines) + "\n"


KERNELS = {"Raster0": 40, "ConvBuf2D-ori-b1ci3hi64wi64co8": 900, "Pooling0": 60, "Raster1": 100}


def kernel_times(kernels=KERNELS, readback_us=None):
    """One frame. Reading the output prints a batch of its own, with a running total."""
    lines, total = [], 0
    for batch in [kernels, *([{"outputFormatTransform": readback_us}] if readback_us else [])]:
        total += sum(batch.values())
        lines += [f"kernel time = {us}    us {name}" for name, us in batch.items()]
        lines.append(f"total kernel time = {total}  us, conv time = 0 us (gemm2:0 us, other: 0 us)")
    return "\n".join([*lines, *[f"total kernel time:{total} us"] * bool(readback_us)]) + "\n"


class Kernel(NamedTuple):
    type: str
    function: str
    host_ms: float
    device_ms: float = 0.0
    place: str = "opencl/float16/ImageDefault"


LITE_KERNELS = [
    Kernel("io_copy", "HostToOpenCL", 0.5, 0.5, "opencl/any/any"),
    Kernel("conv2d", "conv2d_3x3_opt", 0.25, 3.0),
    Kernel("conv2d", "conv2d_3x3_opt", 0.25, 5.0),
    Kernel("pool2d", "pool_max", 1.0, 1.5),
    Kernel("softmax", "NotImpl", 0.5, place="arm/float/NCHW"),
]


def paddle_lite(kernels=LITE_KERNELS, *, concise=True, stage="Dispatch", scale=1):
    host, device = sum(k.host_ms for k in kernels), sum(k.device_ms for k in kernels)
    middle = "Avg(ms) Min(ms) Max(ms) Avg(%)  GOPs    CalledTimes"
    if not concise:
        middle = "Remark InDim FilterDim OutDim Avg(ms) Min(ms) Max(ms) Last(ms) Avg(%) GOPs GOPS"
    extra = " clAvg(ms) clMin(ms) clMax(ms) clAvg(%)" + " GlobalWorkSize LocalWorkSize" * (
        not concise
    )
    lines = [
        "[I  7/19  8:15:42.907 ...lite/core/program.h:190 ~RuntimeProgram]",
        f"===== {'Concise' if concise else 'Detailed'} {stage} Profiler Summary: N/A, "
        "Exclude 1 warm-ups =====",
        f"OperatorType  KerneAttr(Place)  KernelFuncName  {middle}{extra * bool(device)}",
    ]

    def times(value, columns, whole):
        return f"{value * scale:<7.3f} " * columns + f"{100 * value / whole * bool(scale):.2f}%   "

    rows = {}
    for place, kernel in enumerate(kernels):
        rows.setdefault(kernel.function if concise else place, []).append(kernel)
    for same in rows.values():
        line = f"{same[0].type:<20} {same[0].place:<30} {same[0].function:<24} "
        line += "" if concise else "3x3p1s2 Relu   1x3x64x64   N/A   1x8x32x32   "
        line += times(sum(k.host_ms for k in same), 3 if concise else 4, host)
        line += f" 0.010   {len(same) if concise else '1.25' if scale else 'inf'}  "
        if device:
            line += times(sum(k.device_ms for k in same), 3, device)
            line += "" if concise else " 8,32,32   N/A"
        lines.append(line)
    return "\n".join(lines) + "\n\n"


TFLITE_NODES = [
    Node("[stem/relu, stem/bias]:0", "CONV_2D", 6.0),
    Node("Delegate/Fully Connected (NC, F32) GEMM:1", "Fully Connected (NC, F32) GEMM", 1.5),
    Node("[neck]:2", "CONV_2D", 2.0),
    Node("[out]:3", "SOFTMAX", 0.5),
]
ON_OPENCL = "INFO: Initialized OpenCL-based API.\nExplicitly applied GPU delegate, and so on."


def tflite_run(frame_us=10_400, delegate="", start_up_ms=35.5):
    def loop(runs, us):
        return (
            f"INFO: Running benchmark for at least {runs} iterations and at least 1 seconds but "
            f"terminate if exceeding 150 seconds.\n"
            f"INFO: count={runs} first=9 curr=9 min=9 max=99999 avg={us:g} std=12\n\n"
        )

    return (
        f"INFO: STARTING!\nINFO: Loaded model lanes.tflite\n{delegate}\n"
        f"INFO: Initialized session in {start_up_ms:g}ms.\n"
        f"{loop(3, 2 * frame_us)}{loop(50, frame_us)}"
        f"INFO: Inference timings in us: Init: {start_up_ms * 1000:.0f}, First inference: 9, "
        f"Warmup (avg): {2 * frame_us:g}, Inference (avg): {frame_us:g}\n"
    )


def tflite_profile(nodes=TFLITE_NODES, *, start_column=False, calls=1):
    total = sum(node.ms for node in nodes)

    def title(text):
        return f"{'=' * 30} {text} {'=' * 30}"

    def line(*cells):
        return "".join(
            f"\t{cell:>9.3f}" if isinstance(cell, float) else f"\t{cell:>9}" for cell in cells
        )

    def share(cost):
        return f"{100 * cost / total:.3f}%"

    def listing(some):
        start = ["[start]"] * start_column
        yield line(
            "[node type]", *start, "[first]", "[avg ms]", "[%]", "[cdf%]", "[mem KB]"
        ) + line("[times called]", "[Name]")
        for n in some:
            times = [n.ms / calls] * (2 + start_column)
            yield line(n.type, *times, share(n.ms), share(total), 0.0, calls, n.name)

    lines = [title("Run Order"), *listing(nodes), "", title("Top by Computation Time")]
    lines += [*listing(sorted(nodes, key=lambda node: -node.ms)[:2]), ""]
    lines += [f"Number of nodes executed: {len(nodes)}", title("Summary by node type")]
    columns = ["Node type", "count", "avg ms", "avg %", "cdf %", "mem KB", "times called"]
    lines.append(line(*(f"[{name}]" for name in columns)))
    for kind in dict.fromkeys(node.type for node in nodes):
        same = [node.ms for node in nodes if node.type == kind]
        cost = sum(same)
        lines.append(line(kind, len(same), cost, share(cost), share(total), 0.0, len(same) * calls))
    lines += [
        "",
        f"Timings (microseconds): count=50 first=9 curr=9 min=9 max=9 avg={total * 1e3:g}",
    ]
    return "\n".join([*lines, "Memory (bytes): count=0", f"{len(nodes)} nodes observed", "", ""])


def tflite(nodes=TFLITE_NODES, **run):
    return (
        tflite_run(**run)
        + "INFO: Profiling Info for Benchmark Initialization:\n"
        + tflite_profile([Node("AllocateTensors/0", "AllocateTensors", 30.0)])
        + "INFO: Operator-wise Profiling Info for Regular Benchmark Runs:\n"
        + tflite_profile(nodes)
    )


def mnn_benchmark(backend, times, *, said="", old=False):
    """`times` gives each model's frame time."""
    stars, space = ("**", "") if old else ("", " ")
    lines = ["MNN benchmark", f"Forward type: {stars}{backend}{stars} thread=4 precision=2"]
    lines += ["--------> Benchmarking... loop = 20, warmup = 5", said]
    for model, ms in times.items():
        figures = {"max": 1.2 * ms, "min": 0.9 * ms, "avg": ms}
        cells = "  ".join(f"{name} = {value:8.3f}{space}ms" for name, value in figures.items())
        lines.append(f"[ - ] {model:24}    {cells}")
    return "\n".join(lines) + "\n"


def tflite_options(times):
    """`times` gives each option's frame time in microseconds, or None if it failed."""
    lines = ["==============Summary of All Runs w/ Different Performance Options=============="]
    for option, us in times.items():
        figures = (
            us and f"count=50 first={us + 9} curr={us} min={us - 9} max={us + 9} avg={us} std=4"
        )
        lines.append(f"INFO: {option:>26}: {figures or ' failed!'}")
    return "\n".join(lines) + "\n"


def litert_results(frame_ms, flags=""):
    lines = [
        "Model initialization: 1830.55 ms",
        "Warmup (first):       90.10 ms",
        "Warmup (avg):         70.25 ms (8 runs)",
        f"Inference (avg):      {frame_ms:.2f} ms (64 runs)",
        f"Inference (min):      {0.9 * frame_ms:.2f} ms",
    ]
    block = "".join(f"INFO: [benchmark_litert_model.h:94] {line}\n" for line in lines)
    command = f"$ ./benchmark_model {flags}--graph=/tmp/signs.tflite\n"
    return f"{command}========== BENCHMARK RESULTS ==========\n{block}{'=' * 38}\n"
