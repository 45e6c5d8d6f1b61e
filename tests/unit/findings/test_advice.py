"""Advice on invented results: it fits the measurement, the device and the framework."""

import re
import shlex
from dataclasses import replace

import pytest

from clprobe import load
from clprobe.findings.advice import advise
from clprobe.findings.frameworks import FRAMEWORKS
from clprobe.findings.rules.submitting import flush_interval
from clprobe.result import (
    HOST_PARTS,
    Call,
    Conditions,
    Coverage,
    CpuMs,
    Cure,
    Device,
    Event,
    Ioctl,
    Operator,
    Round,
    Skipped,
    Thread,
    ThreadLoad,
    Timeline,
    Workload,
)
from tests.support import ROOT, finding_ids
from tests.unit.findings.invented import ADRENO, LAUNCH, MALI, OLD_ADRENO, case, first, result


@pytest.mark.parametrize("part", HOST_PARTS)
@pytest.mark.parametrize("frames", [0, 100])
def test_whatever_takes_a_quarter_has_a_finding(part, frames):
    other = "upload" if part == "app" else "app"
    found = result(case(frames=frames, **{part: 3, other: 8})).findings
    assert [round(each.cpu_ms) for each in found if each.cpu_ms] == [8, 3]
    assert all(each.title and each.text for each in found)


def test_short_waits_that_come_very_often_are_not_a_spin():
    assert first(case(wait=0.15, period_ms=0.5)).id == "wait-bound"


def test_a_cure_that_failed_is_not_advised_again():
    found = first(case(enqueue=8), case("replay", 1.0, enqueue=8), libraries=["libMNN.so"])
    assert (found.id, found.strategy, found.command) == ("enqueue-bound", None, None)
    assert "RECORD_BATCH" not in found.text
    assert "fuse operators" in found.text


def test_a_cure_that_wins_only_beside_another_is_not_the_winner():
    found = result(case(enqueue=16, wait=33), case("callback+replay", 0.3, enqueue=16)).findings
    assert [(each.id, each.strategy) for each in found[:2]] == [
        ("spinning-wait", "callback+replay"),
        ("enqueue-bound", None),
    ]


def test_the_headline_s_strategy_is_named_wherever_it_helped():
    made = result(case(wait=39), case("replay", 0.1), case("callback+replay", 0.1))
    assert made.findings[0].strategy == made.recommended == "replay"


def test_a_spin_is_not_sleep_where_the_time_spent_waiting_for_a_core_is_unknown():
    threads = [Thread(1, "main", "caller", 7), Thread(2, "camera", "app", 28)]
    found = result(case(wait=7, app=28, threads=threads)).findings
    assert [each.id for each in found] == ["spinning-wait", "busy-app-thread"]


def test_the_waits_that_are_left_are_tried_next():
    found = first(case(wait=39), case("callback", 1.0, driver_threads=39))
    assert found.strategy == "poll"
    assert "--strategy original,poll,predict " in found.command
    assert "only moved the CPU" in found.text


def test_a_saving_that_slows_the_frames_is_not_called_the_winner():
    found = first(case(enqueue=8), case("replay", 0.5, latency=2, enqueue=4))
    assert found.strategy is None
    assert "slowed the frames" in found.text


def test_a_skipped_cure_is_not_advised():
    assert first(case(enqueue=8), skipped=[Skipped("replay", "refused")]).strategy is None


def test_a_program_that_never_flushes_is_not_told_to_flush_less():
    busy = case(driver_threads=8)
    flushing = replace(busy, calls=[*busy.calls, Call("clFlush", 40, 0, 0)])
    assert "flush" not in first(busy).text.lower()
    assert (first(busy).strategy, first(flushing).strategy) == ("replay", "flush=10")


@pytest.mark.parametrize(("flushes", "interval"), [(0, None), (2, None), (8, 40), (80, 10)])
def test_the_flush_interval_thins_out_the_program_s_own(flushes, interval):
    calls = [Call(LAUNCH, 80, 1, 1), Call("clFlush", flushes, 1, 1)]
    assert flush_interval(case(calls=calls)) == interval


@pytest.mark.parametrize(
    ("device", "strategy", "has_switch"),
    [(ADRENO, "replay", True), (MALI, "replay", False), (OLD_ADRENO, None, False)],
)
def test_replay_is_advised_only_where_the_device_has_it(device, strategy, has_switch):
    found = first(case(enqueue=8), device=device, libraries=["libMNN.so"])
    assert found.strategy == strategy
    assert ("MNN_GPU_RECORD_BATCH" in found.text) == has_switch


@pytest.mark.parametrize(
    ("framework", "library", "kernel"),
    [
        ("MNN", "libMNN_CL.so", "conv_2d_c4h1w4"),
        ("LiteRT", "libtensorflowlite_gpu_jni.so", "main_function"),
        ("TNN", "libTNN.so.0", "Conv2D1x1_S1_MIX"),
        ("Paddle-Lite", "libpaddle_light_api_shared.so", "conv2d_1x1_h1w4c1"),
        ("llama.cpp", "libggml-opencl.so", "kernel_rms_norm"),
        ("TVM", "libtvm_runtime.so", "tvmgen_default_fused_nn_conv2d_kernel0"),
        ("TVM", "libtvm4j_runtime_packed.so", "fused_matmul_add1_kernel"),
        ("MACE", "libmace.so", "in_out_buffer_to_image"),
        ("OpenCV", "cv2.abi3.so", "ReLUForward"),
        ("tinygrad", None, "r_4_14_14_3_3_3n1"),
        (None, "libc.so.6", "convolution"),
    ],
)
def test_frameworks_are_known_by_their_libraries_or_kernels(framework, library, kernel):
    everything = case(**dict.fromkeys(["app", "enqueue", "readback"], 8))
    by_kernel = result(
        everything, operators=[Operator(kernel, kernel, 1, 0.1)],
        libraries=["libopencv_core.so"] if framework else [],
    )  # fmt: skip
    assert by_kernel.workload.framework == framework
    if library:
        assert result(everything, libraries=[library]).workload.framework == framework
    said = " ".join(each.text for each in by_kernel.findings)
    assert {each.name for each in FRAMEWORKS if each.name in said} <= {framework}


@pytest.mark.parametrize("library", ["libMNN.so", "libc.so.6"])
def test_a_wait_inside_a_framework_s_download_is_explained(library):
    waiting = case(calls=[Call("clWaitForEvents", 1, 0.05, 40, 0.05, 40)])
    workload = Workload("detect", readback_bytes=1024, libraries=[library])
    assert ("copyToHostTensor" in first(waiting, workload=workload).text) == ("MNN" in library)


def test_commands_repeat_the_measurement_on_the_same_board():
    made = result(
        case(enqueue=16, wait=33), case("callback", 0.3, enqueue=16),
        device=replace(ADRENO, serial="car 1"),
        conditions=Conditions(flags=["--serial", "car 1", "--seconds", "5"], abi="android-armv7"),
    )  # fmt: skip
    assert shlex.split(made.findings[1].command) == [
        "clprobe", "trace", "--serial", "car 1", "--seconds", "5",
        "--strategy", "original,replay", "--", "./detect", "my model.mnn",
    ]  # fmt: skip
    ship, push, start = (shlex.split(line)[1:] for line in made.keep if line.startswith("$ "))
    assert ship == ["clprobe", "ship", "RESULT.json", "-o", "cure.aar"]
    assert push[:5] == ["adb", "-s", "car 1", "push", "$(clprobe library android-armv7)"]
    assert shlex.split(start[-1]) == [
        "CLPROBE_STRATEGY=callback", f"LD_PRELOAD={push[-1]}", "./detect", "my model.mnn",
    ]  # fmt: skip


def test_the_framework_s_own_switch_is_a_way_to_keep_the_winner():
    made = result(case(enqueue=8), case("replay", 0.2), libraries=["libMNN.so"])
    assert "MNN_GPU_RECORD_BATCH" in made.keep[-1]
    assert result(case(enqueue=8), case("replay", 1.0, enqueue=8)).keep == []


def test_in_versus_commands_are_not_taken_for_strategies():
    old = case("replay", enqueue=8, command="A=1 ./old")
    made = result(old, case("new", 0.2, command="./new"), command="versus")
    assert made.keep[-1] == "$ ./new"
    assert made.findings[0].strategy == "new"


@pytest.mark.parametrize(
    ("purpose", "advice"),
    [("sync caches", "coherent memory"), ("allocate", "reuse"), ("submit", "replay")],
)
def test_system_time_has_a_remedy_for_each_kind_of_ioctl(purpose, advice):
    threads = [Thread(2, "driver", "driver", 8, system_ms=6, page_faults=3)]
    ioctls = [Ioctl("0x0901", "THIS", 9, 5, purpose), Ioctl("0x0902", "THAT", 99, 0.5, "wait")]
    found = result(case(driver_threads=8, threads=threads, ioctls=ioctls)).findings[1]
    assert (found.id, found.cause) == ("system-time", "THIS")
    assert advice in found.text


@pytest.mark.parametrize(("cost", "id"), [(0.1, "enqueue-bound"), (7, "slow-enqueue")])
def test_a_kernel_that_dominates_the_enqueue_cost_is_named(cost, id):
    launches = [Operator("usual", "", 1, (8 - cost) / 79)] * 79 + [Operator("odd", "", 1, cost)]
    found = result(case(enqueue=8), operators=launches).findings
    assert [each.id for each in found if each.cpu_ms] == [id]


@pytest.mark.parametrize(
    ("sleeps", "load_at_start", "id"),
    [(0, 99, "idle-spin"), (0, 0, "driver-threads"), (80, 99, "driver-threads")],
)
def test_a_driver_thread_with_real_work_is_not_said_to_spin(sleeps, load_at_start, id):
    busy = case(driver_threads=48, threads=[Thread(2, "submit", "driver", 48, sleeps=sleeps)])
    timeline = Timeline([250, 500], [ThreadLoad(2, "submit", "driver", [load_at_start, 99])])
    events = [Event("kernel", "layer", 1, 8000, 1, 1, 0, 1, first_end_ms=300)]
    assert first(busy, timeline=timeline, events=events).id == id


def restless(name="original", versus=None, cpu=48):
    threads = [Thread(2, "submit", "driver", cpu, sleeps=0)]
    return case(name, versus, driver_threads=cpu, threads=threads)


@pytest.mark.parametrize("command", ["run", "watch"])
def test_a_timeline_without_launches_is_no_sign_of_an_idle_spin(command):
    timeline = Timeline([250, 500], [ThreadLoad(2, "submit", "driver", [99, 99])])
    assert first(restless(), timeline=timeline, command=command).id == "driver-threads"


def test_with_several_queues_a_trial_tells_a_spin_from_overload():
    events = [Event("api", name, 1, 16, 1, 1, 0, 1, 1) for name in (LAUNCH, "clCreateCommandQueue")]
    unsure = first(restless(), events=events)
    assert "overloaded" in unsure.text
    assert "--strategy original,replay " in unsure.command
    assert first(restless(), restless("replay", 1.0), events=events).id == "idle-spin"
    relieved = first(restless(), restless("replay", 0.1, cpu=5), events=events)
    assert (relieved.id, relieved.strategy) == ("driver-threads", "replay")


def test_a_finding_that_names_another_strategy_defers_to_the_headline():
    made = result(
        case(wait=30, enqueue=12),
        case("callback", 0.3, enqueue=12),
        case("replay", 0.72, wait=30),
    )
    assert (made.recommended, made.findings[1].strategy) == ("callback", "replay")
    assert "little or nothing over `callback`" in made.findings[1].text


def test_each_change_of_the_winner_is_described_once():
    made = result(case(wait=30, enqueue=12), case("callback+replay+args", 0.1))
    said = " ".join([*(each.text for each in made.findings), *made.keep])
    changes = "clSetEventCallback", "Record the launches", "Set an argument"
    assert [said.count(change) for change in changes] == [1, 1, 1]


@pytest.mark.parametrize(("released", "leaks"), [(0, True), (8000, False)])
def test_events_that_are_released_at_the_end_have_not_leaked(released, leaks):
    totals = [(LAUNCH, 8000), ("clReleaseEvent", released)]
    events = [Event("api", name, 1, calls, 1, 1, 0, 1, 1) for name, calls in totals]
    made = result(case(habits={"events": 80}), events=events)
    assert ("leaked-events" in finding_ids(made)) == leaks


@pytest.mark.parametrize("reads", [0, 160])
def test_a_profiled_queue_is_fine_if_the_times_are_read(reads):
    calls = [Call(LAUNCH, 80, 0, 0), Call("clGetEventProfilingInfo", reads, 0, 0)]
    made = result(case(calls=calls, habits={"profiled-launches": 80}))
    assert ("profiling-queue" in finding_ids(made)) == (not reads)


@pytest.mark.parametrize(
    ("cpu", "kernels", "low"), [(0.95, 1, False), (0.8, 1, True), (1, 0.5, True)]
)
def test_low_coverage_comes_before_any_cause(cpu, kernels, low):
    found = first(case(enqueue=8), coverage=Coverage(cpu, kernels))
    assert found.id == ("low-coverage" if low else "enqueue-bound")


@pytest.mark.parametrize(("applied", "declined", "idle"), [(90, 10, 0), (10, 90, 1), (0, 0, 1)])
def test_a_cure_that_mostly_declined_is_pointed_out(applied, declined, idle):
    tried = case("callback", 1.0, cures={"callback": Cure(applied, declined)})
    assert ("cure-not-applied" in finding_ids(result(case(), tried))) == idle


@pytest.mark.parametrize(("growth", "drifts"), [(1.0, False), (1.03, True)])
def test_drift(growth, drifts):
    rounds = [Round(n, 5, 50 * growth**n + n % 2, CpuMs()) for n in range(12)]
    assert ("drift" in finding_ids(result(case(rounds=rounds)))) == drifts


@pytest.mark.parametrize(("type", "spins"), [("gpu", True), ("cpu", False)])
def test_a_cpu_runtime_that_may_compute_in_the_wait_is_never_said_to_spin(type, spins):
    found = finding_ids(result(case(wait=39), device=Device("made up", type=type)))
    assert ("spinning-wait" in found, "cpu-device" in found) == (spins, not spins)


@pytest.mark.parametrize("command", ["run", "trace", "watch"])
def test_results_of_the_first_release_can_be_advised(command):
    advised = advise(load(ROOT / "tests" / "fixtures" / f"version-1-{command}.json"))
    assert all(each.title for each in advised.findings)
    assert advise(advised) == advised


def test_the_manual_lists_every_finding_and_no_other():
    rules = "".join(path.read_text() for path in ROOT.glob("clprobe/findings/**/*.py"))
    manual = (ROOT / "docs" / "fixing.md").read_text()
    section = manual[manual.index("### Warnings") : manual.index("## Frameworks")]
    listed = set(re.findall(r"^\| `([a-z-]+)`", section, re.MULTILINE))
    assert listed == set(re.findall(r'\bFinding\(\s*"([a-z-]+)"', rules))
