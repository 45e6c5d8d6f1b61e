"""The result: one versioned JSON file, from which every report is made.

Times are milliseconds a frame unless a field says otherwise. docs/reference.md describes the keys.
"""

from dataclasses import dataclass, field
from typing import Literal

FORMAT = "clprobe-result"
VERSION = 1

# What a calling thread does, in the order of a frame.
PHASES = ("app", "upload", "enqueue", "other_calls", "wait", "readback")
# The parts of CpuMs that add up to host_total.
HOST_PARTS = (*PHASES, "driver_threads", "unattributed")

Role = Literal["caller", "app", "driver", "device_worker", "probe"]
Verdict = Literal["lower", "higher", "equivalent", "inconclusive"]


@dataclass(frozen=True)
class Device:
    name: str  # as the driver gives it
    vendor: str = ""
    platform: str = ""
    version: str = ""
    driver: str = ""
    type: str = "unknown"  # gpu, cpu, accelerator or unknown
    index: str = ""  # platform:device, as in PYOPENCL_CTX
    serial: str | None = None  # the adb board that has it
    compute_units: int = 0
    memory_bytes: int = 0
    max_allocation_bytes: int = 0
    max_work_group_size: int = 0
    max_image_width: int = 0  # 0 without image support
    max_image_height: int = 0
    max_recorded_kernels: int = 0  # 0 without cl_qcom_recordable_queues
    native_kernels: bool = False
    extensions: tuple[str, ...] = ()
    model: str = ""  # as people know it, where the name does not say: Adreno 640

    @property
    def label(self) -> str:
        return self.model or self.name


@dataclass(frozen=True)
class Spread:
    mean: float
    p50: float
    p95: float
    max: float
    p99: float | None = None


@dataclass(frozen=True)
class CpuMs:
    """All but host_total add up to the process's CPU time."""

    upload: float = 0.0
    enqueue: float = 0.0
    wait: float = 0.0
    readback: float = 0.0
    other_calls: float = 0.0
    app: float = 0.0
    driver_threads: float = 0.0
    unattributed: float = 0.0
    device_workers: float = 0.0
    probe: float = 0.0
    host_total: float = 0.0


@dataclass(frozen=True)
class Thread:
    tid: int
    name: str
    role: Role
    cpu_ms: float
    # None where the system does not show it.
    system_ms: float | None = None  # the part of cpu_ms spent in the Linux kernel
    page_faults: float | None = None
    ready_ms: float | None = None  # ready to run, but waiting for a core
    cores: dict[str, float] = field(default_factory=dict)  # core: share of the thread's CPU
    mhz: float | None = None  # the mean frequency of those cores
    library: str | None = None  # where the thread's first function is
    sleeps: float | None = None  # voluntary context switches


@dataclass(frozen=True)
class Call:
    """One OpenCL function in the steady state, on all of the program's threads."""

    name: str
    calls: float
    cpu_ms: float
    wall_ms: float
    wait_cpu_ms: float = 0.0  # the part of cpu_ms that went on waiting for the device
    wait_wall_ms: float = 0.0


@dataclass(frozen=True)
class Obstacle:
    """Where a cure could not act."""

    reason: str
    kernel: str
    argument: int | None
    count: int


@dataclass(frozen=True)
class Cure:
    """How often a cure acted in the steady state, and how often it could not. Not per frame."""

    applied: int
    declined: int
    reason: str | None = None  # the commonest one for declining
    obstacles: list[Obstacle] = field(default_factory=list)  # the commonest first

    @property
    def acted(self) -> bool:
        """Whether it took at least half of its chances, and had any."""
        return self.applied >= max(self.declined, 1)


@dataclass(frozen=True)
class Ioctl:
    request: str  # its type and number, as in 0x094a
    name: str  # the request again, if it is unknown
    calls: float
    cpu_ms: float
    purpose: str | None = None  # submit, wait, allocate, map or sync caches
    # cpu_ms again, by the OpenCL call under way or, outside any, by the thread's id.
    places: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Library:
    """The CPU spent in one library's own code, by sampling."""

    name: str
    cpu_ms: float
    places: dict[str, float] = field(default_factory=dict)  # as an ioctl's


@dataclass(frozen=True)
class LoadFigure:
    single_core_pct: float
    multi_core_pct: float
    kdmips: float | None


@dataclass(frozen=True)
class Load:
    avg: LoadFigure
    max: LoadFigure


@dataclass(frozen=True)
class Comparison:
    """Ratios to the baseline, with 95% intervals; no interval with fewer than two rounds."""

    verdict: Verdict
    cpu_ratio: float
    low: float | None
    high: float | None
    latency_ratio: float
    latency_low: float | None
    latency_high: float | None


@dataclass(frozen=True)
class Round:
    """The means of one strategy's frames in one round: the unit of all statistics."""

    index: int
    frames: int
    frame_ms: float
    cpu_ms: CpuMs
    period_ms: float = 0.0  # 0: the case's


@dataclass(frozen=True)
class FrameSeries:
    """Every measured frame, as columns of equal length. The dicts' keys are from PHASES."""

    start_ms: list[float] = field(default_factory=list)  # since the measurement began
    latency_ms: list[float] = field(default_factory=list)
    tid: list[int] = field(default_factory=list)
    wall_ms: dict[str, list[float]] = field(default_factory=dict)
    cpu_ms: dict[str, list[float]] = field(default_factory=dict)
    whole_ms: list[float] = field(default_factory=list)  # latency, and the work before it
    end_ms: list[float] = field(default_factory=list)  # as start_ms


@dataclass(frozen=True)
class TimedCall:
    """One OpenCL call at its true time, or `count` quick ones that followed each other closely."""

    name: str
    phase: str  # one of PHASES
    tid: int
    start_ms: float  # since the measurement began
    wall_ms: float
    cpu_ms: float
    cpu_before_ms: float = 0.0  # the thread's own work since its call before
    count: int = 1
    kernel: str | None = None


@dataclass(frozen=True)
class TimedFrame:
    """A frame whose calls were kept."""

    kind: Literal["typical", "slow"]
    number: int  # among the frames of the steady state, from 1
    start_ms: float  # since the measurement began; the rest before its work is included
    end_ms: float
    whole_ms: float  # its latency, and the work before its first launch
    calls: list[TimedCall]


@dataclass(frozen=True)
class StartUp:
    """A traced program from its first OpenCL call to its first steady frame. Not per frame."""

    wall_ms: float
    cpu_ms: float
    frames: int  # found, but left out as warm-up
    # wall_ms again, as building (from source), loading (binaries), tuning, uploading and other.
    parts_ms: dict[str, float] = field(default_factory=dict)
    programs_built: int = 0
    programs_loaded: int = 0
    tuning_launches: int = 0


@dataclass(frozen=True)
class Case:
    """One strategy. With no frames (watch, or a trace without any) the times are totals."""

    name: str
    frames: int
    kernels_per_frame: int
    output_verified: bool | None  # None: there is no reference to check against
    frame_ms: Spread  # latency, from a frame's first call to its output
    period_ms: float  # from one frame's start to the next: the inverse of throughput
    cpu_ms: CpuMs
    process_cpu_ms: float
    wall_ms: dict[str, float]  # by phase
    threads: list[Thread]
    load: Load
    vs_baseline: Comparison | None = None
    split_estimated: bool = False  # a blocking transfer was divided into wait and copy
    waits_per_frame: float = 1.0
    context_switches: dict[str, float] = field(default_factory=dict)  # voluntary, involuntary
    caller_cpus: dict[str, int] = field(default_factory=dict)  # core: frames that ended on it
    output_crc32: int | None = None
    output_error: float | None = None  # at most, from the reference; None if it has gaps
    rounds: list[Round] = field(default_factory=list)
    series: FrameSeries = field(default_factory=FrameSeries)
    calls: list[Call] = field(default_factory=list)  # the costliest first
    # What a traced program does in a frame: the counts in native/tracer/counts.h, and round-trips.
    habits: dict[str, float] = field(default_factory=dict)
    cures: dict[str, Cure] = field(default_factory=dict)
    obstacles: list[Obstacle] = field(default_factory=list)  # what would stop replay, if untried
    ioctls: list[Ioctl] = field(default_factory=list)
    libraries: list[Library] = field(default_factory=list)
    kernel_threads: list[Thread] = field(default_factory=list)  # the GPU's; they serve everyone
    background_pct: float = 0.0  # the part of the load that runs whatever the frame rate
    load_at_rate: LoadFigure | None = None  # at conditions.fps, or else at the baseline's rate
    command: str | None = None  # in versus, what this case ran
    failure: str | None = None  # why this case cannot win: a clause that follows "it"
    output_check: str | None = None  # what output_verified rests on, or why it is None
    timed_frames: list[TimedFrame] = field(default_factory=list)
    start_up: StartUp | None = None  # in versus, that of this case's command


@dataclass(frozen=True)
class AfterEffect:
    """A driver's thread that a strategy's turn woke, and that stayed busy after the turn."""

    strategy: str
    thread: str
    single_core_pct: float  # the load that it added
    lasted_ms: float | None  # None: it was not seen to end


@dataclass(frozen=True)
class Skipped:
    name: str
    reason: str


@dataclass(frozen=True)
class Finding:
    id: str
    text: str  # the evidence, then the change to make
    cpu_ms: float | None = None  # the CPU at stake
    cause: str | None = None  # the one call, thread or library to blame
    strategy: str | None = None  # the one to use or try
    title: str = ""  # the finding in a few plain words
    command: str | None = None  # the next one to type
    table: int | None = None  # in a log, the table that it is about
    parts: dict[str, float] = field(default_factory=dict)  # cpu_ms again, by HOST_PARTS, if known


@dataclass(frozen=True)
class Loop:
    """A kind of work that recurs: a model, in practice. Its figures are for one run of it."""

    name: str
    per_second: float
    kernels: int
    cpu_ms: float
    latency_ms: float
    runs: int = 0  # in the steady window
    first_kernel: str | None = None  # with which --frame makes this loop the frame, if any does


@dataclass(frozen=True)
class Coverage:
    """The shares of the CPU and of the launches after start-up that the figures rest on."""

    cpu: float
    kernels: float

    @property
    def least(self) -> float:
        return min(self.cpu, self.kernels)


@dataclass(frozen=True)
class Operator:
    """One kernel launch of a frame. `run` times these in a pass of their own."""

    name: str
    type: str
    work_items: int
    enqueue_cpu_ms: float
    device_ms: float | None = None
    device_start_ms: float | None = None  # since that pass's first enqueue
    then: Literal["flush", "wait", "read"] | None = None  # what a traced program does after it
    loop: int = 0  # its place in the result's `loops`, if that has any
    per_frame: float = 1.0  # how often its loop runs


@dataclass(frozen=True)
class Event:
    """One thread's totals for a phase, an API call or a kernel's enqueue. Not per frame.

    Each kind covers the same time again, so never add across kinds.
    """

    kind: Literal["phase", "api", "kernel"]
    name: str
    tid: int
    calls: int
    cpu_ms: float
    total_ms: float  # wall time, like min_ms and max_ms
    min_ms: float
    max_ms: float
    first_end_ms: float


@dataclass(frozen=True)
class ThreadLoad:
    tid: int
    name: str
    role: Role
    single_core_pct: list[float]  # one for each of Timeline.time_ms


@dataclass(frozen=True)
class Sensor:
    name: str
    unit: str  # MHz, °C or %
    time_ms: list[float]
    values: list[float]


@dataclass(frozen=True)
class Timeline:
    """Load over the whole measurement. Each value covers the time since the one before, or 0."""

    time_ms: list[float] = field(default_factory=list)
    threads: list[ThreadLoad] = field(default_factory=list)
    sensors: list[Sensor] = field(default_factory=list)
    boot_ms: float | None = None  # CLOCK_BOOTTIME when the measurement began
    pid: int | None = None


@dataclass(frozen=True)
class Stalls:
    """The baseline's frames that took far longer than those around them."""

    numbers: list[int]  # as a TimedFrame's
    at_ms: list[float]  # when each ended
    frames: int  # that were looked at
    usual_ms: float  # the others' median, with the work before the first launch
    slowest_ms: float
    phase: str  # of PHASES: where the stalls spent most of their extra time
    extra_ms: float  # in that phase, in the mean stall
    extra_cpu_ms: float
    kernels: float  # launches in the mean stall
    usual_kernels: float
    call: str | None = None  # the function that took that time, where the calls were kept
    calls: float = 0.0  # of it, in the mean stall
    usual_calls: float = 0.0


@dataclass(frozen=True)
class Level:
    """The load on one side of a change."""

    single_core_pct: float
    parts_pct: dict[str, float]  # by HOST_PARTS
    period_ms: float | None = None  # None where frames are not known
    wall_ms: dict[str, float] = field(default_factory=dict)  # by phase
    sensors: dict[str, float] = field(default_factory=dict)  # by the names in Timeline.sensors


@dataclass(frozen=True)
class LoadChange:
    """A step happens at once, a creep takes from start to end, and a spell lasts that long."""

    shape: Literal["step", "creep", "spell"]
    start_ms: float
    end_ms: float
    frame: int | None  # how many steady frames came before it
    before: Level
    after: Level  # or during a spell


@dataclass(frozen=True)
class Leak:
    """The objects of one function, of which the program holds ever more."""

    call: str
    objects_a_minute: float
    mb_a_minute: float  # 0 for objects whose size the driver does not give


@dataclass(frozen=True)
class Memory:
    """In millions of bytes, without clprobe's own. Growth is 0 unless it lasts to the end."""

    peak_mb: float  # of the process
    growth_mb_a_minute: float  # of the process or of OpenCL's objects, whichever is more
    opencl_mb: float | None = None  # the most in live buffers and images; watch cannot see it
    process_growth_mb_a_minute: float = 0.0
    growing_from_ms: float | None = None
    growing_to_ms: float | None = None
    leaks: list[Leak] = field(default_factory=list)  # the largest first
    # Over time, as columns of equal length. The last two are empty in watch.
    time_ms: list[float] = field(default_factory=list)
    process_mb: list[float] = field(default_factory=list)
    objects_mb: list[float] = field(default_factory=list)
    objects: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Workload:
    """What ran: a network, a traced command line or a watched process."""

    name: str
    size: int | None = None
    memory: str | None = None  # buffer or image
    precision: str | None = None  # fp32 or fp16
    fps: float | None = None
    upload_bytes: int | None = None
    readback_bytes: int | None = None
    command: list[str] = field(default_factory=list)  # a traced program, as it was started
    libraries: list[str] = field(default_factory=list)  # the file names of those it had loaded
    framework: str | None = None  # MNN, OpenCV and so on: in a trace, or of a stand-in's source
    tolerance: float | None = None  # the largest output_error that counts as right


@dataclass(frozen=True)
class Conditions:
    date: str = ""
    clprobe: str = ""
    engine: str = ""  # pyopencl, native, tracer or watch
    system: str = ""
    cores: int = 1
    soc: str | None = None
    kdmips_total: float | None = None
    pinned_cpus: list[int] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)  # those that would repeat this measurement
    abi: str = ""  # of the measured program, as `clprobe library` takes it
    frame: str | None = None  # the kernel that begins each frame, where that was not guessed
    fps: float | None = None  # the frame rate at which loads and savings are stated, if given


@dataclass(frozen=True)
class Result:
    command: Literal["run", "trace", "watch", "versus"]
    complete: bool
    summary: str  # the answer, in a sentence or two
    device: Device
    workload: Workload
    conditions: Conditions
    cases: list[Case]  # the first is the baseline
    findings: list[Finding]  # the weightiest first
    recommended: str | None = None
    notes: list[str] = field(default_factory=list)  # limits of this measurement; always shown
    skipped: list[Skipped] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # from the first call on
    steady_events: list[Event] = field(default_factory=list)  # a trace's, without its start-up
    timeline: Timeline = field(default_factory=Timeline)
    stacks: dict[str, int] = field(default_factory=dict)  # "outer;inner": samples
    start_up: StartUp | None = None
    exit_code: int | None = None  # of a traced program
    loops: list[Loop] = field(default_factory=list)  # the one that sets the pace first
    coverage: Coverage | None = None
    sampled_share: float | None = None  # of the steady state's CPU, that `stacks` account for
    device_idle: float | None = None  # the share of a frame in which the device runs no kernel
    keep: list[str] = field(default_factory=list)  # how to keep the recommended strategy
    after_effects: list[AfterEffect] = field(default_factory=list)
    compared_by: Literal["frame", "load"] = "frame"  # load: the cases have no frame in common
    stalls: Stalls | None = None
    load_change: LoadChange | None = None
    memory: Memory | None = None
    format: str = FORMAT
    version: int = VERSION
