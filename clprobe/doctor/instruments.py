"""Checks of what clprobe measures with: clocks, sensors, ioctls and samples of stacks."""

import math

from clprobe.analysis.of_run import analyse_run
from clprobe.doctor.character import large_model, measurement
from clprobe.doctor.device_under_test import (
    REPORT_IT,
    DeviceUnderTest,
    Failure,
    Skip,
    Test,
    what_stopped,
)
from clprobe.doctor.outputs import needs_frames
from clprobe.formats.capture.runtimes import kernels_run_in
from clprobe.plan.schedule import Schedule
from clprobe.result import Result
from clprobe.words import listed, milliseconds, percentage, rounded

_SUM_TOLERANCE = 0.03  # as docs/measuring.md promises
_PLAUSIBLE = {"MHz": (0, 10_000), "°C": (0, 150), "%": (0, 100)}
# Samples come only at the kernel's tick, which may be 10 ms of CPU apart.
_SAMPLED_CPU_MS, _LONGEST_SAMPLING_MS = 600, 4000
_LEAST_SAMPLED_SHARE = 0.5


def _run(tested: DeviceUnderTest) -> str:
    needs_frames(tested)
    if isinstance(result := tested.once(measurement), str):
        raise Failure(result, f"`run` may fail in the same way. {REPORT_IT}")
    case = result.cases[0]
    cpu, period = milliseconds(case.cpu_ms.host_total), milliseconds(case.period_ms)
    return f"{case.kernels_per_frame} kernels take {cpu} of host CPU in a frame of {period}."


def _measured(tested: DeviceUnderTest) -> Result:
    tested.needs("run")
    result = tested.once(measurement)
    assert isinstance(result, Result)
    return result


def cpu_clock(result: Result) -> str:
    """A clock that moves only at the kernel's tick gives a short phase nothing, or far too much."""
    series = result.cases[0].series
    pairs = list(zip(series.cpu_ms["upload"], series.wall_ms["upload"], strict=True))
    stood_still = sum(cpu <= 0 for cpu, _ in pairs)
    if stood_still > len(pairs) / 2:
        raise Failure(
            f"A thread's CPU clock stood still during {stood_still} of {len(pairs)} uploads.",
            "This kernel counts CPU time in coarse steps. Trust only totals over many seconds.",
        )
    shortest = min(cpu for cpu, _ in pairs if cpu > 0)
    return f"It resolves a call of {rounded(1000 * shortest)} µs."


def device_clock(result: Result) -> str:
    times = [each.device_ms or 0 for each in result.operators]
    total, frame = sum(times), result.cases[0].frame_ms.max
    evidence = (
        f"Kernels take {milliseconds(total)} by it, in frames of up to {milliseconds(frame)}."
    )
    # They are timed in other frames, and with profiling on, so only a gross error can be told.
    if min(times) < 0 or not frame / 1000 < total < frame * 10:
        raise Failure(evidence, "Ignore operators' device times, and `trace --device-times`.")
    return evidence


def adding_up(result: Result) -> str:
    """Each thread's clock is read apart from the process's, so the two can disagree."""
    cases = result.cases
    whole = sum(case.process_cpu_ms for case in cases)
    share = 1 - sum(case.cpu_ms.unattributed for case in cases) / whole
    evidence = f"The parts come to {100 * share:.1f}% of the process's clock."
    if not math.isclose(share, 1, abs_tol=_SUM_TOLERANCE):
        raise Failure(evidence, f"Trust the total, but not its split by thread. {REPORT_IT}")
    return evidence


def sensors(result: Result, names: set[str]) -> str:
    if not names:
        raise Skip("This system shows no frequency or temperature, so heat will go unseen.")
    found = result.timeline.sensors
    if silent := sorted(names - {sensor.name for sensor in found}):
        raise Failure(f"No reading came from {listed(silent)}.", "Reports will lack that curve.")
    for sensor in found:
        least, most = _PLAUSIBLE[sensor.unit]
        if odd := [value for value in sensor.values if not least <= value <= most]:
            raise Failure(
                f"{sensor.name} reads {odd[0]:g} {sensor.unit}.", f"Ignore that curve. {REPORT_IT}"
            )
    return ", ".join(f"{each.name} {each.values[-1]:.0f} {each.unit}" for each in found) + "."


def ioctls(result: Result) -> str:
    if seen := result.cases[0].ioctls:
        commonest = max(seen, key=lambda each: each.calls)
        calls = rounded(sum(each.calls for each in seen))
        return f"{calls} a frame, most often {commonest.name}."
    if kernels_run_in(result.device) != "hardware":
        raise Skip("A driver that computes on the CPU makes none.")
    raise Skip("None was seen in a frame. This driver reaches its GPU in some other way.")


def _stacks(tested: DeviceUnderTest) -> str:
    case, model = _measured(tested).cases[0], tested.once(large_model)
    frames = min(_SAMPLED_CPU_MS / case.process_cpu_ms, _LONGEST_SAMPLING_MS / case.period_ms)
    plan = tested.plan(model, [case.name], Schedule(1, math.ceil(frames), passes=False))
    outcome = tested.run(plan, {"CLPROBE_STACKS": "1"})
    without = f"Leave out --stacks on this device. {REPORT_IT}"
    if outcome.problem:
        raise Failure(what_stopped(outcome), without)
    # The libraries' own files are not fetched: a large one would take much of the minute.
    result = analyse_run(tested.draft("", model), plan, outcome.capture, {}, lambda path: None)
    share, libraries = result.sampled_share or 0, result.cases[0].libraries
    evidence = f"Samples account for {percentage(100 * share)} of the CPU"
    if share < _LEAST_SAMPLED_SHARE or not libraries:
        raise Failure(f"{evidence}.", without)
    return f"{evidence}, most of it in {max(libraries, key=lambda each: each.cpu_ms).name}."


TESTS: dict[str, Test] = {
    "run": _run,
    "CPU clock": lambda tested: cpu_clock(_measured(tested)),
    "device clock": lambda tested: device_clock(_measured(tested)),
    "sum of parts": lambda tested: adding_up(_measured(tested)),
    "sensors": lambda tested: sensors(
        _measured(tested), {*tested.choice.target.facts.sensors.values()}
    ),
    "ioctls": lambda tested: ioctls(_measured(tested)),
    "stacks": _stacks,
}
