"""One short `run`, and what it says of the driver: its waits, launches, flushes and replays."""

from statistics import median

from clprobe.analysis.of_run import analyse_run
from clprobe.bench.job import Model
from clprobe.doctor.device_under_test import DeviceUnderTest, what_stopped
from clprobe.formats.capture.runtimes import kernels_run_in
from clprobe.formats.checkup import Callbacks, Character, Check
from clprobe.plan.schedule import Schedule
from clprobe.result import Case, Result
from clprobe.stats import ratio_interval
from clprobe.workload.builtin import detector

_PLAIN, _FLUSHING, _REPLAYING = "finish", "finish+flush=1", "finish+replay"
# Large enough for the device to fall behind the host, so that there is a wait to look at.
_GPU_SIZE, _CPU_SIZE = 288, 48
_SCHEDULE = Schedule(rounds=6, frames=3)
# Going to sleep and waking takes some tens of microseconds, so only a longer wait shows a sleep.
_SHORTEST_WAIT_MS, _MOST_SHARE_ASLEEP = 0.5, 0.1


def large_model(tested: DeviceUnderTest) -> Model:
    on_host = kernels_run_in(tested.device) != "hardware"
    return tested.model(detector, _CPU_SIZE if on_host else _GPU_SIZE)


def measurement(tested: DeviceUnderTest) -> Result | str:
    """The result, or else why there is none."""
    names = [_PLAIN]
    names += [] if tested.has("failed", "flush") else [_FLUSHING]
    names += [_REPLAYING] if tested.has("passed", "replay") else []
    model = tested.once(large_model)
    plan = tested.plan(model, names, _SCHEDULE)
    outcome = tested.run(plan, compiles=True)
    if outcome.problem:
        return what_stopped(outcome)
    sensors = tested.choice.target.facts.sensors
    return analyse_run(tested.draft("detector", model), plan, outcome.capture, sensors)


def character(result: Result, replay: Check, callbacks: Callbacks | None) -> Character:
    cases = {case.name: case for case in result.cases}
    plain = cases[_PLAIN]
    launch_us = _submitting_us(plain)
    wait_cpu, wait_wall = (
        median(each["wait"]) for each in (plain.series.cpu_ms, plain.series.wall_ms)
    )
    replaying = cases.get(_REPLAYING)
    return Character(
        spins=_spins(result, wait_cpu, wait_wall),
        wait_cpu_ms=wait_cpu,
        wait_ms=wait_wall,
        launch_us=median(launch_us),
        launch_caller_us=median(_submitting_us(plain, with_threads=False)),
        flush_us=_extra(launch_us, _submitting_us(cases[_FLUSHING]))
        if _FLUSHING in cases
        else None,
        replays=replay.status == "passed",
        replayed_launch_us=median(_submitting_us(replaying)) if replaying else None,
        callbacks=callbacks,
    )


def _spins(result: Result, cpu_ms: float, wall_ms: float) -> bool | None:
    if any(finding.id == "spinning-wait" for finding in result.findings):
        return True
    only_waits = kernels_run_in(result.device) in ("hardware", "workers")
    sleeps = wall_ms >= _SHORTEST_WAIT_MS and cpu_ms < _MOST_SHARE_ASLEEP * wall_ms
    return False if only_waits and sleeps else None


def _submitting_us(case: Case, with_threads: bool = True) -> list[float]:
    """In each round, the CPU for one launch. The driver's threads are taken to be submitting."""
    return [
        1000 * (cpu.enqueue + with_threads * cpu.driver_threads) / case.kernels_per_frame
        for cpu in (each.cpu_ms for each in case.rounds)
    ]


def _extra(before: list[float], after: list[float]) -> float:
    """0 unless the rounds agree that there is more."""
    pairs = list(zip(before, after, strict=True))
    _, low, _ = ratio_interval(pairs)
    return median(b - a for a, b in pairs) if low and low > 1 else 0.0
