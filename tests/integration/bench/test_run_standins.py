"""A stand-in submits its work as its source does."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import clprobe
from clprobe.bench import rounds, workloads
from clprobe.bench.engines.launch import run_plan
from clprobe.bench.workloads import choose_habits, find_source
from clprobe.formats import results
from clprobe.formats.capture.read import read
from clprobe.plan.plan import Op
from clprobe.result import Event, Operator
from clprobe.workload.habits import of_mnn
from tests.driver import read_ledger
from tests.integration.native.preloading import LIBRARY, totals
from tests.support import FIXTURES, ROOT, near
from tests.unit.workload.shapes import PHONE

pytestmark = pytest.mark.untimed

MNN_LOG = ROOT / "examples" / "mnn.txt"
OLD_TRACE = FIXTURES / "version-1-trace.json"
ENGINES = ["pyopencl", "native"]
QUICK = {"size": 8, "rounds": 1, "frames": 2}

HINTS = ("cl_qcom_perf_hint", "cl_qcom_priority_hint")
GPU = replace(PHONE, type="gpu")
ADRENO = replace(GPU, model="Adreno 640", extensions=("cl_khr_fp16", *HINTS))


def last_frame(ledger):
    """The calls of the last frame, as the ledger's letters."""
    calls = "".join(call for call, _ in read_ledger(ledger) if call not in "TEIk")
    return calls.split("U")[-1]


@pytest.mark.parametrize(
    ("device", "flags", "expected"),
    [
        (ADRENO, (None, None), ("image", "fp16", 0, 2)),
        (ADRENO, ("buffer", "fp32"), ("buffer", "fp32", 10, 2)),
        (replace(GPU, name="Mali-G610 r0p0"), (None, None), ("buffer", "fp16", 2, 0)),
        (replace(GPU, vendor="Intel(R) Corporation"), (None, None), ("buffer", "fp16", 2, 0)),
        (replace(GPU, name="PowerVR"), (None, None), ("image", "fp16", 0, 0)),
        (
            replace(ADRENO, max_image_width=0, extensions=()),
            (None, None),
            ("buffer", "fp32", 10, 0),
        ),
    ],
)
def test_mnn_s_habits_depend_on_the_device_and_yield_to_flags(device, flags, expected):
    habits = choose_habits(find_source(MNN_LOG), device, "native", *flags)
    hints = len(habits.context_hints) / 2
    assert (habits.memory, habits.precision, habits.flush_every, hints) == expected
    assert habits.staged


def test_hints_that_pyopencl_cannot_give_are_not_dropped_in_silence():
    habits = choose_habits(find_source(MNN_LOG), ADRENO, "pyopencl", None, None)
    assert habits.context_hints == ()
    assert "--engine native" in habits.notes[-1]


def test_a_built_in_network_has_no_habits():
    habits = choose_habits(find_source("detector"), ADRENO, "native", None, None)
    assert (habits.memory, habits.precision, habits.staged) == ("buffer", "fp32", False)


@pytest.mark.parametrize(
    ("engine", "name", "every"), [("pyopencl", "Mali-G52", 2), ("native", "FD630", 10)]
)
def test_a_log_s_stand_in_flushes_as_mnn_does(known, engine, name, every):
    ledger = known(name=name)
    result = clprobe.run(
        workload=MNN_LOG, engine=engine, memory="buffer", strategy="finish", **QUICK
    )
    assert result.cases[0].output_verified
    convolutions = sum(each.type == "Convolution" for each in result.operators)
    assert last_frame(ledger).count("L") == convolutions // every > 0
    assert result.workload.framework == "MNN"
    assert "as MNN does" in result.notes[0]
    assert any("misses the" in note and "of its source" in note for note in result.notes)


def test_the_native_engine_hands_the_hints_to_the_driver(known, monkeypatch):
    known(name="FD630")
    monkeypatch.setattr(
        workloads, "of_mnn", lambda device, *flags: of_mnn(ADRENO, "buffer", "fp32")
    )
    with pytest.raises(clprobe.ClprobeError, match="clCreateContext failed with CL_INVALID_PROP"):
        clprobe.run(workload=MNN_LOG, engine="native", strategy="finish", **QUICK)  # PoCL has none


@pytest.mark.parametrize("engine", ENGINES)
def test_mnn_s_transfers_block_and_go_through_host_memory(engine, monkeypatch):
    plans = []
    monkeypatch.setattr(
        rounds, "run_plan", lambda *given: plans.append(given[2]) or run_plan(*given)
    )
    result = clprobe.run(workload=MNN_LOG, engine=engine, strategy="poll,poll+pipeline", **QUICK)
    assert all(case.output_verified for case in result.cases)
    plain, pipelined = (each.submit[0] + each.collect[0] for each in plans[0].routines[:2])
    assert (plain[0].blocking, pipelined[0].blocking) == (True, False)
    transfers = [step for step in (*plain, *pipelined) if step.op in (Op.WRITE, Op.READ)]
    assert [plans[0].allocations[step.allocation].mappable for step in transfers] == [True] * 4


def saved_trace(then, **changes):
    """A trace whose kernels are followed by these calls."""
    result = results.load(OLD_TRACE)
    operators = [Operator(f"theirs_{n}", "conv", 64, 0.1, then=each) for n, each in enumerate(then)]
    case = replace(
        result.cases[0], waits_per_frame=changes.pop("waits", 1), habits=changes.pop("habits", {})
    )
    results.save(replace(result, operators=operators, cases=[case], **changes), "trace.json")
    return "trace.json"


@pytest.mark.parametrize(
    ("engine", "strategy", "calls"),
    [
        ("native", "finish", "KKLKFKFRKKFR"),
        ("native", "poll", "KKLKMLWKMLrLWKKMLrLW"),
        ("pyopencl", "poll", "KKLKMLWKMLrLWKKMLrLW"),
        ("native", "finish+flush=4", "KKKFKLFRKKFR"),
    ],
)
def test_a_trace_s_stand_in_keeps_its_flushes_waits_and_reads(known, engine, strategy, calls):
    ledger = known()
    trace = saved_trace(["flush", "wait", "read", "read"])
    result = clprobe.run(workload=trace, engine=engine, strategy=strategy, **QUICK)
    assert last_frame(ledger).startswith(calls)
    assert (result.cases[0].output_verified, result.cases[0].waits_per_frame) == (True, 3)
    assert not any("theirs" in each.name + each.type for each in result.operators)


@pytest.mark.parametrize("engine", ENGINES)
def test_costly_flushes_are_as_costly_in_the_stand_in_and_get_the_blame(known, engine):
    known(flush_us=400)
    trace = saved_trace(["flush"] * 10 + ["read"])
    result = clprobe.run(
        workload=trace, engine=engine, strategy="blocking", size=8, rounds=1, frames=20
    )
    (case,) = result.cases
    costliest = case.calls[0]
    assert (costliest.name, costliest.calls, costliest.cpu_ms) == ("clFlush", 10, near(4.0))
    assert (case.cpu_ms.other_calls, case.cpu_ms.enqueue > costliest.cpu_ms) == (0, True)
    in_calls = case.cpu_ms.upload + case.cpu_ms.enqueue + case.cpu_ms.wait + case.cpu_ms.readback
    assert sum(each.cpu_ms for each in case.calls) == pytest.approx(in_calls)
    assert [each.cause for each in result.findings if each.id == "enqueue-bound"] == ["clFlush"]


@pytest.mark.parametrize("events", [0, 4])
def test_a_trace_s_stand_in_has_its_events(known, monkeypatch, tmp_path, events):
    known()
    trace = saved_trace([None] * 4, habits={"launches-with-events": events})
    monkeypatch.setenv("LD_PRELOAD", str(LIBRARY))
    monkeypatch.setenv("CLPROBE_CAPTURE", str(tmp_path))
    clprobe.run(workload=trace, engine="native", strategy="blocking", **QUICK)
    captures = [read(path.read_bytes()) for path in tmp_path.glob("*.clcap")]
    launches = sum(each.spans["kernels"].sum() for each in captures)
    with_events = sum(totals(each)["launches-with-events"] for each in captures)
    # Some launches are made to time each kernel, and those always have events.
    assert (with_events > 0.8 * launches) == bool(events)


def test_every_option_gives_the_reference_output_across_waits_in_mid_frame(known):
    known(extensions=1)
    options = "", "+map", "+pipeline", "+map+pipeline", "+replay", "+throttle"
    strategies = [wait + option for wait in ("blocking", "event", "predict") for option in options]
    trace = saved_trace(["read", "flush", "wait", "flush"])
    result = clprobe.run(workload=trace, engine="native", strategy=strategies, **QUICK)
    assert [case.name for case in result.cases if case.output_verified] == strategies


def test_a_trace_of_the_first_release_has_its_flushes_and_waits_spread_evenly():
    totals = ("kernel", "conv", 600), ("api", "clFlush", 300)
    events = [Event(kind, name, 1, calls, 0, 0, 0, 0, 0) for kind, name, calls in totals]
    path = Path(saved_trace([None] * 6, waits=2, events=events))
    saved = json.loads(path.read_text())
    del saved["loops"]
    path.write_text(json.dumps({**saved, "version": 1}))
    shape = find_source(path).shape
    assert [op.then for op in shape.ops] == [None, "flush", "wait", "flush", None, None]
