"""What `run` reports, against what the known-cost driver really spent."""

from dataclasses import replace

import pytest

import clprobe
from clprobe.target.local import Local
from tests.driver import spent_a_frame
from tests.support import assert_parts_add_up, finding_ids, near

pytestmark = pytest.mark.alone

CAUSES = {"spinning-wait", "enqueue-bound", "readback-bound", "driver-threads"}
FRAMES = 12
COPY_FRAMES = 8  # follow a blocking strategy's only round
# The most that pyopencl adds, as docs/measuring.md says. It starts a thread for each callback.
BINDINGS_MS = {"enqueue": 84 * 0.01, "upload": 0.3, "readback": 0.3, "wait": 0.6}


@pytest.mark.packaged_pocl
@pytest.mark.parametrize(
    ("engine", "spin", "strategy"),
    [
        ("pyopencl", 1, "blocking"),
        ("pyopencl", 0, "callback"),
        ("native", 0, "blocking"),
        ("native", 1, "finish"),
    ],
)
def test_each_part_is_what_the_driver_spent(known, engine, spin, strategy):
    ledger = known(spin=spin, enqueue_us=50, read_us=1500, thread_us=2000, device_us=12_000)
    case = clprobe.run(engine=engine, size=8, strategy=strategy, rounds=1, frames=FRAMES).cases[0]

    after = COPY_FRAMES if strategy == "blocking" else 0
    truth = spent_a_frame(ledger, slice(-FRAMES - after, -after or None))
    for phase, spent in truth.items():
        measured = getattr(case.cpu_ms, phase)
        bindings = BINDINGS_MS.get(phase, 0) * (engine == "pyopencl")
        assert measured == near(spent) or spent < measured < spent + bindings, phase
    assert case.split_estimated == (strategy == "blocking")
    assert (case.frames, case.kernels_per_frame) == (FRAMES, 84)
    assert_parts_add_up(case)
    assert next(each for each in case.threads if each.name == "known-cost").role == "driver"


@pytest.mark.parametrize(
    ("knobs", "causes", "name"),
    [
        ({}, set(), "Simulated GPU"),
        ({"spin": 1}, {"spinning-wait"}, None),
        ({"enqueue_us": 80}, {"enqueue-bound"}, "Simulated GPU"),
        ({"read_us": 6000}, {"readback-bound"}, "Simulated GPU"),
        ({"thread_us": 6000}, {"driver-threads"}, None),
    ],
)
def test_each_planted_cause_gets_its_finding_and_no_other(known, knobs, causes, name):
    known(device_us=20_000, **knobs, **({"name": name} if name else {}))
    found = finding_ids(clprobe.run(engine="native", size=8, strategy="finish", rounds=2, frames=3))
    assert found & CAUSES == causes
    assert ("sleeping-wait" in found) == (not knobs.keys() & {"spin", "read_us"})
    assert ("cpu-device" in found) == (name is None)


@pytest.mark.parametrize("devices", ["pthread", "basic"])
def test_pocl_s_compute_is_never_called_overhead(monkeypatch, devices):
    monkeypatch.setenv("POCL_DEVICES", devices)
    result = clprobe.run(
        engine="native", device="0:0", size=160, strategy="blocking,callback", rounds=2, frames=1
    )
    assert not finding_ids(result) & CAUSES
    assert "cpu-device" in finding_ids(result)
    for case in result.cases:
        assert case.output_verified
        assert case.cpu_ms.device_workers > 5 * case.cpu_ms.host_total
        assert_parts_add_up(case)


def test_a_runtime_that_computes_in_the_wait_is_not_said_to_spin(intel):
    result = clprobe.run(
        engine="native", size=128, memory="image", precision="fp16",
        strategy="blocking,poll+map", rounds=2, frames=2,
    )  # fmt: skip
    assert not finding_ids(result) & {"spinning-wait", "sleeping-wait", "driver-threads"}
    for case in result.cases:
        assert case.output_verified
        assert case.cpu_ms.device_workers > 3 * case.cpu_ms.host_total
        assert_parts_add_up(case)


def test_the_verdict_names_the_cure_for_a_spinning_driver(known):
    known(spin=1, device_us=20_000)
    result = clprobe.run(
        engine="native", size=8, strategy="finish,callback", rounds=4, frames=2, kdmips=100
    )
    cure = result.cases[1]
    assert cure.vs_baseline.verdict == "lower"
    assert cure.vs_baseline.low <= cure.vs_baseline.cpu_ratio <= cure.vs_baseline.high < 0.5
    assert "callback" in result.summary
    assert "95% interval" in result.summary
    load = result.cases[0].load
    assert load.max.single_core_pct >= load.avg.single_core_pct
    assert load.avg.kdmips == pytest.approx(load.avg.single_core_pct / result.conditions.cores)


@pytest.mark.parametrize("engine", ["pyopencl", "native"])
def test_an_engine_times_operators_reads_sensors_and_keeps_its_pace_and_core(
    known, monkeypatch, tmp_path, engine
):
    known(enqueue_us=200)
    (zone := tmp_path / "temp").write_text("41500\n")
    facts = replace(Local().facts, sensors={str(zone): "CPU temperature", "/gone": "GPU load"})
    monkeypatch.setattr(Local, "facts", facts)
    result = clprobe.run(
        engine=engine, size=8, strategy="event", rounds=2, frames=3, fps=20, cpus="0"
    )
    assert [(each.name, each.values) for each in result.timeline.sensors] == [
        ("CPU temperature", [41.5] * 2)
    ]
    costs = sorted(each.enqueue_cpu_ms for each in result.operators)
    assert len(costs) == 84
    assert costs[42] == pytest.approx(0.2, rel=0.25)
    assert all(each.device_ms > 0 for each in result.operators)
    case = result.cases[0]
    assert case.period_ms > 40  # unpaced it is about 20
    assert case.caller_cpus == {"0": 6}
    assert case.context_switches["voluntary"] >= 1
