"""A run's costs by OpenCL function. Engines time steps, and each phase is mostly one function."""

from collections import Counter

from clprobe.analysis.attribution.cases import MS
from clprobe.formats.capture.read import Records
from clprobe.formats.records import Phase
from clprobe.plan.plan import FLUSHING, Op, Routine
from clprobe.result import Call, Case, Device
from clprobe.strategies.extensions import QUALCOMM_RECORDINGS


def fold_flushes(frames: Records) -> None:
    """Flushes were timed apart from the launches, but they are a part of enqueueing."""
    for clock in "cpu", "wall":
        frames[clock][:, Phase.ENQUEUE] += frames[clock][:, FLUSHING]
        frames[clock][:, FLUSHING] = 0


def waits(routine: Routine) -> int:
    """In a frame. A read straight after a clFinish has nothing left to wait for."""
    return sum(
        step.op in (Op.FINISH, Op.WAIT) or (step.blocking and step.phase == Phase.WAIT)
        for step in (*routine.submit[0], *routine.collect[0])
    )


def calls(case: Case, routine: Routine, unfolded: Records, device: Device) -> list[Call]:
    """The costliest first. `unfolded` has the case's frames as the engine recorded them."""
    steps = (*routine.submit[0], *routine.collect[0])
    count = Counter(step.op for step in steps)
    cpu, wall = case.cpu_ms, case.wall_ms
    flush_cpu = min(float(unfolded["cpu"][:, FLUSHING].mean() / MS), cpu.enqueue)
    flush_wall = float(unfolded["wall"][:, FLUSHING].mean() / MS)

    submit, submissions = "clEnqueueNDRangeKernel", case.kernels_per_frame
    if count[Op.REPLAY]:
        by_qualcomm = QUALCOMM_RECORDINGS in device.extensions
        submit = "clEnqueueRecordingQCOM" if by_qualcomm else "clEnqueueCommandBufferKHR"
        submissions = count[Op.REPLAY]
    fetch = "clEnqueueMapBuffer" if count[Op.MAP] else "clEnqueueReadBuffer"
    # Sleeping on an event stands in for clWaitForEvents, as it does in a trace.
    waits_in = "clWaitForEvents" if count[Op.WAIT] else "clFinish"
    if any(step.blocking and step.phase == Phase.WAIT for step in steps):
        waits_in = fetch

    figures = {
        "clEnqueueWriteBuffer": (count[Op.WRITE], cpu.upload, wall["upload"]),
        submit: (submissions, cpu.enqueue - flush_cpu, wall["enqueue"] - flush_wall),
        "clFlush": (count[Op.FLUSH], flush_cpu, flush_wall),
        fetch: (count[Op.MAP] + count[Op.READ], cpu.readback, wall["readback"]),
    }
    figures.setdefault(waits_in, (waits(routine), 0.0, 0.0))
    rows = []
    for name, (times, own_cpu, own_wall) in figures.items():
        waiting = (cpu.wait, wall["wait"]) if name == waits_in else (0.0, 0.0)
        rows.append(Call(name, times, own_cpu + waiting[0], own_wall + waiting[1], *waiting))
    return sorted((row for row in rows if row.calls), key=lambda row: -row.cpu_ms)
