"""Results with made-up figures, for the reports' tests and benchmark."""

import random
import statistics
from dataclasses import replace

from clprobe.findings.verdict import conclude
from clprobe.result import (
    PHASES,
    Call,
    Case,
    Comparison,
    Conditions,
    Coverage,
    CpuMs,
    Cure,
    Device,
    Event,
    Finding,
    FrameSeries,
    Ioctl,
    Library,
    Load,
    LoadFigure,
    Loop,
    Operator,
    Result,
    Round,
    Sensor,
    Skipped,
    Spread,
    StartUp,
    Thread,
    ThreadLoad,
    Timeline,
    Workload,
)

DEVICE = Device("Made-up GPU", "Nobody", "Made-up platform", "OpenCL 2.0", "0.1", "gpu")
CONDITIONS = Conditions("2025-01-01T12:00:00Z", "1.0.0", "pyopencl", "Linux", 8, "made-up", 105.0)
KEEP = "CLPROBE_STRATEGY=replay LD_PRELOAD=$(clprobe library) ./detect --model 'a  b.mnn'"
# Changes that make a result unfit to pass a gate, and the words that say why.
FLAWS = [
    ({"complete": False}, "is incomplete"),
    ({"coverage": Coverage(0.5, 1.0)}, "low coverage"),
    ({"coverage": Coverage(1.0, 0.8)}, "low coverage"),
    ({"findings": [Finding("no-kernels", "")]}, "fell back to the CPU"),
    ({"findings": [Finding("no-opencl-calls", "")], "cases": []}, "fell back to the CPU"),
]
BLOCKING = {"upload": 0.24, "enqueue": 3.86, "wait": 7.14, "readback": 0.86, "driver_threads": 0.66}
STRATEGIES = {
    "blocking": {},
    "finish": {"wait": 7.3},
    "event": {"wait": 7.1},
    "callback": {"wait": 0.09, "unattributed": 0.12},
    "poll": {"wait": 0.92},
    "callback+map": {"wait": 0.09, "readback": 0.11, "unattributed": 0.12},
    "callback+pipeline": {"wait": 0.08, "enqueue": 4.2},
}


def cpu(**parts: float) -> CpuMs:
    return CpuMs(**parts, probe=0.05, host_total=sum(parts.values()))


def load(single: float) -> LoadFigure:
    return LoadFigure(single, single / 8, single / 800 * 105)


def rounds(parts: dict[str, float], count: int, rng: random.Random, noise: float) -> list[Round]:
    scales = [rng.lognormvariate(0, noise) for _ in range(count)]
    return [
        Round(i, 5, rng.gauss(48.7, 0.3), cpu(**{part: ms * scale for part, ms in parts.items()}))
        for i, scale in enumerate(scales)
    ]


def series(parts: dict[str, float], starts: list[float], rng: random.Random) -> FrameSeries:
    wall = {"upload": 0.3, "enqueue": 4.3, "wait": 43.1, "readback": parts["readback"] + 0.05}
    scales = [rng.uniform(1, 1.02) for _ in starts]
    return FrameSeries(
        start_ms=starts,
        latency_ms=[sum(wall.values()) * scale for scale in scales],
        tid=[100] * len(starts),
        wall_ms={p: [wall[p] * scale for scale in scales] for p in PHASES if p in wall},
        cpu_ms={p: [parts[p] * scale for scale in scales] for p in PHASES if p in wall},
    )


def case(name: str = "blocking", frames: int = 60, round_count: int = 12, seed: int = 0) -> Case:
    rng = random.Random(f"{name}{seed}")
    parts = BLOCKING | STRATEGIES[name]
    total = sum(parts.values())
    ratio = total / sum(BLOCKING.values())
    slot = list(STRATEGIES).index(name)
    latency = 92.4 if "pipeline" in name else 48.7 + slot / 10
    slower = latency / 48.7
    verdict = "lower" if ratio < 0.9 else "equivalent" if ratio < 1 else "inconclusive"
    versus = Comparison(
        verdict, ratio, ratio * 0.985, ratio * 1.015, slower, slower * 0.99, slower * 1.01
    )
    starts = [50.0 * ((i // 5 * len(STRATEGIES) + slot) * 5 + i % 5) for i in range(frames)]
    return Case(
        name=name,
        frames=frames,
        kernels_per_frame=84,
        output_verified=True,
        frame_ms=Spread(latency, latency - 0.1, latency + 1.2, latency + 3),
        period_ms=46.2 if "pipeline" in name else latency,
        cpu_ms=cpu(**parts),
        process_cpu_ms=total + 0.05,
        wall_ms={"upload": 0.3, "enqueue": 4.3, "wait": 43.1, "readback": 0.9},
        threads=[
            Thread(100, "main", "caller", total - 0.66),
            Thread(101, "events", "driver", 0.66),
        ],
        load=Load(load(100 * total / 48.7), load(130 * total / 48.7)),
        vs_baseline=versus if slot else None,
        split_estimated=name == "blocking",
        context_switches={"voluntary": 3.2, "involuntary": 0.4},
        rounds=rounds(parts, round_count, rng, 0.02),
        series=series(parts, starts, rng),
    )


def timeline(samples: int, threads: int = 3) -> Timeline:
    rng = random.Random(0)
    times = [100.0 * (i + 1) for i in range(samples)]
    who = [(100, "main", "caller", 17.0), (101, "events", "driver", 1.4)]
    who += [(102 + i, f"worker-{i}", "app", 4 / (i + 1)) for i in range(threads - 2)]
    loads = [
        ThreadLoad(tid, name, role, [mean * rng.uniform(0.5, 1.5) for _ in times])  # type: ignore[arg-type]
        for tid, name, role, mean in who
    ]
    sensors = [
        Sensor("cpu0", "MHz", times, [1785 - 300 * (i > samples / 2) for i in range(samples)]),
        Sensor("cpu7", "MHz", times, [rng.choice((2419, 2419, 2131)) for _ in times]),
        Sensor("soc", "°C", times, [41 + 9 * i / samples for i in range(samples)]),
    ]
    return Timeline(times, loads, sensors)


def operators(count: int = 84) -> list[Operator]:
    types = ["convolution"] * 4 + ["raster", "pooling"]
    times = [0.1 + i * 7 % 11 / 14 for i in range(count)]
    return [
        Operator(f"{types[i % 6]}_{i}", types[i % 6], 6400, 0.046, ms, 0.2 + sum(times[:i]))
        for i, ms in enumerate(times)
    ]


def events(kernels: int = 7) -> list[Event]:
    return [
        Event("phase", "enqueue", 100, 60, 231.6, 258.0, 4.1, 4.9, 4.6),
        Event("phase", "wait", 100, 60, 428.4, 2586.0, 42.0, 46.0, 47.7),
        Event("api", "clEnqueueReadBuffer", 100, 60, 480.0, 2640.0, 43.0, 47.0, 48.6),
        Event("api", "clEnqueueNDRangeKernel", 100, 5040, 231.6, 258.0, 0.03, 0.4, 0.35),
        Event("api", "clEnqueueNDRangeKernel", 102, 60, 3.0, 42.0, 0.02, 0.9, 9.0),
        Event("api", "clBuildProgram", 100, 2, 98.0, 100.0, 10.0, 90.0, 0.1),
        *(
            Event("kernel", f"conv_2d_c{i}", 100, 720, 30.0 + i, 33.0 + i, 0.03, 0.4, 0.4 + i)
            for i in range(kernels)
        ),
    ]


def run(frames: int = 60, round_count: int = 12, seed: int = 0) -> Result:
    result = Result(
        command="run",
        complete=True,
        summary="",
        device=DEVICE,
        workload=Workload("detector", 320, "buffer", "fp32", None, 1228800, 102400),
        conditions=CONDITIONS,
        cases=[case(name, frames, round_count, seed) for name in STRATEGIES],
        findings=[
            Finding(
                "spinning-wait",
                "A wait of 43 ms takes 7.1 ms of CPU. Read without blocking, flush, and sleep "
                "until clSetEventCallback wakes the thread.",
                cpu_ms=7.14,
                title="The driver spins while it waits",
            ),
            Finding(
                "enqueue-bound",
                "Enqueuing 84 kernels costs 3.9 ms a frame. Fuse operators.",
                cpu_ms=3.86,
                title="Launching kernels is costly",
            ),
        ],
        notes=["Every figure here is made up."],
        skipped=[Skipped("callback+replay", "the device cannot record commands")],
        operators=operators(),
        events=events(),
        timeline=timeline(210),
        stacks={
            "main (app.py);infer (app.py);read (net.py);clEnqueueReadBuffer;spin": 560,
            "main (app.py);infer (app.py);read (net.py);clEnqueueReadBuffer;memcpy": 70,
            "main (app.py);infer (app.py);forward (net.py);clEnqueueNDRangeKernel": 300,
            "main (app.py);infer (app.py);forward (net.py)": 45,
            "main (app.py);decode (app.py)": 25,
        },
    )
    return conclude(result)


def trace() -> Result:
    """As the first release saved it: one strategy, and no look inside."""
    original = replace(
        case(), name="original", output_verified=None, cpu_ms=cpu(**BLOCKING, app=2.3), rounds=[]
    )
    return replace(
        run(),
        command="trace",
        summary="The program spends 15.1 ms of host CPU a frame, about half of it waiting.",
        workload=Workload("python app.py --model made-up.mnn"),
        cases=[original],
        recommended=None,
        skipped=[],
        exit_code=0,
    )


def cured() -> Result:
    """A trace with every key filled, and a cure that works."""
    parts = {"enqueue": 4.1, "driver_threads": 6.3, "app": 1.7, "readback": 0.5, "wait": 0.04}
    original = replace(
        _costing("original", parts),
        threads=[
            Thread(101, "submit", "driver", 6.3, 4.2, 12.0, 0.8, {"2": 0.7, "3": 0.3}, 1785.0),
            Thread(100, "detect", "caller", 5.14, 0.6, 0.2, 0.1, {"7": 1.0}, 2419.0),
            *(Thread(102 + i, "decode", "app", 0.6, 0.0) for i in range(2)),
        ],
        calls=[
            Call("clEnqueueNDRangeKernel", 84, 3.3, 3.6),
            Call("clFlush", 8, 0.8, 0.9),
            Call("clEnqueueReadBuffer", 1, 0.54, 44.0, 0.04, 43.1),
        ],
        ioctls=[
            Ioctl("0x094a", "KGSL_GPU_COMMAND", 9, 3.9, "submit", {"101": 3.9}),
            Ioctl("0x7701", "0x7701", 2, 0.01),
        ],
        libraries=[
            Library("libdriver.so", 9.6, {"101": 6.2, "clEnqueueNDRangeKernel": 3.1}),
            Library("detect", 1.7, {"102": 0.6, "103": 0.6, "100": 0.5}),
        ],
        kernel_threads=[Thread(77, "kgsl_worker_thread", "driver", 0.9)],
    )
    replay = replace(
        _costing("replay", parts | {"enqueue": 0.5, "driver_threads": 1.3}),
        vs_baseline=Comparison("lower", 0.32, 0.30, 0.34, 0.996, 0.99, 1.004),
        cures={"replay": Cure(4950, 90, "the launches did not repeat exactly")},
    )
    args = replace(
        _costing("args", parts),
        vs_baseline=Comparison("equivalent", 1.0, 0.99, 1.01, 1.0, 0.99, 1.01),
        cures={"args": Cure(2, 300, "the argument had changed")},
    )
    result = replace(
        trace(),
        device=replace(DEVICE, name="MADEUP(TM)", model="Made-up 640"),
        workload=Workload("./detect"),
        cases=[original, replay, args],
        findings=[
            Finding(
                "enqueue-bound",
                "Each of 84 launches takes 49 µs to enqueue, and more on the driver's thread. "
                "Record them once, and replay them.",
                cpu_ms=10.4,
                title="Submitting kernels is costly",
            ),
            Finding("system-time", "Look at the ioctls.", 4.2, title="The Linux kernel is busy"),
            Finding("drift", "Let it cool.", title="Frames grew slower", command="clprobe watch 1"),
        ],
        keep=["To keep it, start the program like this:", f"$ {KEEP}"],
        loops=[Loop("conv_2d", 20.5, 80, 11.0, 46.0), Loop("classify", 2.0, 40, 5.1, 9.0)],
        coverage=Coverage(0.96, 1.0),
        start_up=StartUp(2100.0, 1900.0, 3),
        steady_events=[each for each in events() if each.name != "clBuildProgram"],
        operators=[replace(each, name="conv_2d", type="conv_2d") for each in operators()],
        device_idle=0.12,
        sampled_share=0.93,
        stacks={
            "submit;run (libdriver.so);ioctl (libc.so)": 390,
            "submit;run (libdriver.so)": 230,
            "detect;clEnqueueNDRangeKernel;main (detect);0x4f0 (libdriver.so)": 310,
            "decode;work (detect)": 120,
        },
    )
    return conclude(result)


def _costing(name: str, parts: dict[str, float]) -> Case:
    average = 100 * sum(parts.values()) / 48.7
    figures = Load(load(average), load(1.3 * average))
    return replace(case(), name=name, output_verified=None, cpu_ms=cpu(**parts), load=figures)


def versus() -> Result:
    first, second, third = cured().cases
    failure = "exited with code 3"
    cases = [
        replace(first, name="fp32", command="./detect --precision fp32"),
        replace(second, name="fp16", command="./detect --precision fp16", cures={}),
        replace(third, name="int8", command="./detect -8", failure=failure, vs_baseline=None),
    ]
    return conclude(replace(cured(), command="versus", cases=cases, keep=[]))


def watch() -> Result:
    samples = timeline(100)
    threads = [
        Thread(each.tid, each.name, each.role, statistics.mean(each.single_core_pct) * 100)
        for each in samples.threads
    ]
    total = sum(thread.cpu_ms for thread in threads)
    process = Case(
        name="camera",
        frames=0,
        kernels_per_frame=0,
        output_verified=None,
        frame_ms=Spread(0, 0, 0, 0),
        period_ms=10_000.0,
        cpu_ms=cpu(app=total - threads[1].cpu_ms, driver_threads=threads[1].cpu_ms),
        process_cpu_ms=total,
        wall_ms={},
        threads=threads,
        load=Load(load(total / 100), load(33.0)),
    )
    summary = "camera uses 23% of one core."
    return Result(
        "watch",
        True,
        summary,
        DEVICE,
        Workload("camera"),
        CONDITIONS,
        [process],
        [],
        timeline=samples,
    )


def named(name: str) -> Result:
    """A trace in which everything that comes from outside is called `name`."""
    result = trace()
    first = replace(
        result.cases[0],
        name=name,
        threads=[Thread(100, name, "app", 2.0, cores={"100": 1.0})],
        calls=[Call(name, 1, 1.0, 1.0)],
        cures={name: Cure(1, 0, name)},
        ioctls=[Ioctl(name, name, 1, 1.0, name, {"100": 1.0})],
        libraries=[Library(name, 1.0, {"100": 1.0})],
    )
    samples = result.timeline
    return replace(
        result,
        summary=name,
        device=replace(DEVICE, name=name, driver=name),
        workload=Workload(name),
        cases=[first, case("callback")],
        findings=[Finding(name, name, 1.0, title=name, command=name[:40])],
        keep=[name],
        loops=[Loop(name, 1.0, 1, 1.0, 1.0)] * 2,
        notes=[name],
        skipped=[Skipped(name, name)],
        operators=[replace(each, name=name, type=name) for each in operators(2)],
        events=[replace(each, name=name) for each in result.events],
        timeline=Timeline(
            samples.time_ms,
            [replace(samples.threads[0], name=name)],
            [replace(samples.sensors[0], name=name, unit=name)],
        ),
        stacks={name: 3},
    )
