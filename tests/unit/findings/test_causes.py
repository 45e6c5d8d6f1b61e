"""Causes that look alike in the parts of the CPU, and need different changes."""

import re
from dataclasses import replace

import pytest

from clprobe.findings.obstacles import CHANGES
from clprobe.findings.verdict import main_cause
from clprobe.result import (
    Call,
    Conditions,
    Cure,
    Event,
    Ioctl,
    Obstacle,
    Spread,
    Thread,
    Workload,
)
from tests.support import ROOT, finding_ids
from tests.unit.findings.invented import LAUNCH, MALI, case, first, result

CHANGING = "an argument changes from frame to frame"
RECORDING = [Event("api", name, 1, 9, 1, 1, 0, 1, 1) for name in (LAUNCH, "clNewRecordingQCOM")]
UPLOADS = {"async-uploads": 1, "async-upload-bytes": 4e6}


def with_thread(thread, **given):
    threads = [Thread(1, "main", "caller", 1, ready_ms=given.pop("ready_ms", 0.1)), thread]
    return case(driver_threads=thread.cpu_ms, threads=threads, **given)


def test_unmeasured_advice_names_the_wait_that_cannot_do_harm_and_how_to_measure_it():
    found = first(case(wait=39))
    assert found.strategy == "poll"
    assert (
        found.command == "clprobe trace --strategy original,poll,predict -- ./detect 'my model.mnn'"
    )
    assert "allback" not in found.text


def test_a_callback_is_only_ever_offered_for_measuring():
    found = first(case(wait=39), case("poll", 1.0, wait=39), case("predict", 1.0, wait=39))
    assert found.strategy is None
    assert "--strategy original,callback " in found.command
    assert "costs more than it saves" in found.text
    assert "clSetEventCallback" not in found.text


def test_a_wait_that_saved_cpu_but_cost_time_is_advised_with_its_price():
    slow = [case("poll", 0.4, latency=1.3), case("predict", 0.5, latency=1.2)]
    assert (
        "`poll` saved 60% of the CPU, but slowed the frames by 30%. If you can spare that time, "
        "before the wait, flush and poll"
    ) in first(case(wait=39), *slow).text


@pytest.mark.parametrize(
    ("call", "habits"),
    [("clGetEventInfo", {"polled": 1}), ("clEnqueueReleaseGLObjects", {"hidden-waits": 1})],
)
def test_a_wait_that_only_the_program_can_change_is_told_to_nap(call, habits):
    spinning = case(wait=39, habits=habits, calls=[Call(call, 1, 39, 40, 39, 40)])
    found = first(spinning, libraries=["libLiteRt.so"])
    assert (found.id, found.cause, found.strategy) == ("spinning-wait", call, None)
    assert found.command.startswith("clprobe trace")
    assert not re.search("allback|kPassive", found.text)


@pytest.mark.parametrize(("latency", "id"), [(5, "idle-spin"), (49, "driver-threads")])
def test_a_thread_that_is_busy_while_the_device_idles_spins(latency, id):
    busy = with_thread(Thread(2, "worker", "driver", 49, sleeps=3), frame_ms=Spread(*[latency] * 4))
    found = first(busy)
    assert (found.id, found.cause) == (id, "worker")
    assert ("Record" in found.text) == (id == "driver-threads")


def test_a_thread_that_only_polls_with_an_ioctl_spins_though_the_device_is_busy():
    polls = Ioctl("0x4b0c", "AMDKFD_IOC_WAIT_EVENTS", 90_000, 30, "wait", {"2": 30})
    thread = Thread(2, "worker", "driver", 49, system_ms=30, sleeps=0)
    spin, system = result(with_thread(thread, ioctls=[polls])).findings[:2]
    assert (spin.id, system.id) == ("idle-spin", "system-time")
    assert "Wait less often" not in system.text


@pytest.mark.parametrize(
    ("ready", "callers_ready", "id"),
    [(38, 0.1, "contended"), (2, 0.1, "driver-threads"), (38, 30, "driver-threads")],
)
def test_a_driver_s_thread_that_waits_for_its_core_starves_the_device(ready, callers_ready, id):
    thread = Thread(2, "worker", "driver", 10, ready_ms=ready, cores={"0": 1.0}, sleeps=1)
    made = result(with_thread(thread, ready_ms=callers_ready))
    assert (main_cause(made).id, made.findings[0].id, made.findings[0].cause) == (id, id, "worker")
    assert "driver-threads" in finding_ids(made)


def test_a_held_up_thread_starves_nothing_if_the_program_hardly_waits():
    thread = Thread(2, "worker", "driver", 10, ready_ms=38, sleeps=1)
    assert first(with_thread(thread, wall_ms={"wait": 2})).id == "driver-threads"


@pytest.mark.parametrize(
    ("thread", "habits", "copies"),
    [
        (Thread(2, "cuda-EvtHandlr", "driver", 3, sleeps=0.9), UPLOADS, True),
        (Thread(2, "staging", "driver", 12, sleeps=1), UPLOADS, True),
        (Thread(2, "worker", "driver", 3, sleeps=1), {}, False),
        (Thread(2, "worker", "driver", 3, sleeps=80), UPLOADS, False),
        (Thread(2, "worker", "driver", 3, sleeps=1), UPLOADS | {"async-upload-bytes": 999}, False),
        (Thread(2, "mali-cmar-backe", "driver", 3, sleeps=1), UPLOADS, False),
    ],
)
def test_a_thread_that_copies_a_non_blocking_upload_is_named_as_that(thread, habits, copies):
    found = first(with_thread(thread, habits=habits))
    assert (found.id, found.cause) == ("driver-threads", thread.name)
    assert found.strategy == (None if copies else "replay")
    assert ("pinned memory" in found.text) == copies


def test_a_slow_thread_beside_an_upload_gets_both_explanations_until_replay_relieves_it():
    busy = with_thread(Thread(2, "worker", "driver", 12, sleeps=1), habits=UPLOADS)
    assert first(busy).strategy == "replay"
    assert "pinned" in first(busy).text
    assert "pinned" not in first(busy, case("replay", 0.1, driver_threads=0.5)).text


@pytest.mark.parametrize(("framework", "copies"), [(None, True), ("MNN", False)])
def test_run_s_own_upload_does_not_block_unless_it_stands_in_for_mnn(framework, copies):
    busy = with_thread(Thread(2, "worker", "driver", 3, sleeps=1), name="blocking")
    workload = Workload("detector", upload_bytes=4_000_000, framework=framework)
    assert ("copies the upload" in first(busy, command="run", workload=workload).title) == copies


@pytest.mark.parametrize("habit", ["read-mapped-cpu-ms", "write-mapped-cpu-ms"])
def test_time_between_a_map_and_its_unmap_is_told_to_try_a_copy(habit):
    calls = [Call(LAUNCH, 80, 0, 0), Call("clEnqueueMapBuffer", 1, 0.1, 40, 0, 40)]
    mapped, rest = result(case(app=14, habits={habit: 9}, calls=calls)).findings[:2]
    assert (mapped.cpu_ms, mapped.cause, rest.cpu_ms) == (9, "clEnqueueMapBuffer", 5)
    assert "try a copy" in mapped.text.lower()
    assert "No change to OpenCL" not in mapped.text


@pytest.mark.parametrize("fetching", [0, 1])
def test_a_map_that_fetches_the_old_contents_has_a_flag_for_its_cure(fetching):
    calls = [Call(LAUNCH, 80, 0, 0), Call("clEnqueueMapBuffer", 1, 6, 6)]
    found = first(case(upload=6, habits={"fetching-maps": fetching}, calls=calls))
    assert (found.id, found.cause) == ("upload-bound", "clEnqueueMapBuffer")
    assert ("CL_MAP_WRITE_INVALIDATE_REGION" in found.text) == fetching
    assert ("8 bits" in found.text) != fetching


@pytest.mark.parametrize(("replayable", "strategy"), [(70, "replay"), (10, None)])
def test_replay_is_not_advised_for_a_program_that_it_could_not_take(replayable, strategy):
    obstacles = [
        Obstacle("too few launches repeat in a row", "relu", None, 900),
        Obstacle(CHANGING, "rope", 4, 500),
    ]
    habits = {"replayable-launches": replayable, "launches-with-events": 80}
    found = first(case(enqueue=8, habits=habits, obstacles=obstacles))
    assert found.strategy == strategy
    advice = f"In the kernel rope (argument 4), {CHANGING}. Pass the value in a small buffer"
    assert (advice in found.text) == (strategy is None)


@pytest.mark.parametrize(
    ("applied", "versus", "id"),
    [(0, 1.0, "cure-not-applied"), (2000, 0.5, "replay-limited"), (90_000, 0.1, None)],
)
def test_when_replay_declines_the_report_says_what_to_change(applied, versus, id):
    cure = Cure(applied, 1000, "x", [Obstacle("an argument is a sampler", "resize", 2, 1000)])
    made = result(case(enqueue=8), case("replay", versus, cures={"replay": cure}))
    advice = "In the kernel resize (argument 2), an argument is a sampler. Declare the sampler"
    assert [each.id for each in made.findings if advice in each.text] == ([id] if id else [])


def test_every_reason_for_which_replay_declines_has_its_change():
    counts = (ROOT / "native" / "tracer" / "counts.h").read_text()
    reasons = re.findall(r'(?:, name "|"replay/declined/|#define UNSEEN ")([^"]+)"', counts)
    assert set(reasons) == set(CHANGES)


@pytest.mark.parametrize(
    ("given", "is_advised"),
    [
        ({}, True),
        ({"device": MALI}, False),
        ({"events": RECORDING}, False),
        ({"line": "./MNNV2Basic.out a.mnn 100 0 3 516"}, False),
        ({"line": "./MNNV2Basic.out a.mnn 512 0 3 4"}, True),
    ],
)
def test_mnn_s_recordings_are_advised_only_where_they_could_change_something(given, is_advised):
    given = dict(given)
    workload = Workload("x", command=given.pop("line", "x").split(), libraries=["libMNN.so"])
    made = result(case(enqueue=8), case("replay", 0.2), workload=workload, **given)
    unmeasured = first(case(enqueue=8), workload=workload, **given)
    assert ("RECORD_BATCH" in " ".join(made.keep)) == is_advised
    assert ("RECORD_BATCH" in unmeasured.text) == is_advised


def test_a_program_that_replays_already_is_not_told_to_start():
    replays = case(enqueue=8, calls=[Call("clEnqueueRecordingQCOM", 8, 8, 8)])
    found = first(replays, libraries=["libMNN.so"])
    assert "OP_ENCODER_NUMBER_FOR_COMMIT" in found.text
    assert "RECORD_BATCH" not in found.text


@pytest.mark.parametrize(
    ("abi", "library"), [("linux-arm64", "libcure.so"), ("android-arm64", "cure.aar")]
)
def test_the_winner_is_kept_by_shipping_it(abi, library):
    made = result(case(wait=39), case("poll", 0.1), conditions=Conditions(abi=abi))
    assert made.keep[0].startswith("Keep it")
    assert made.keep[1] == f"$ clprobe ship RESULT.json -o {library}"


def test_an_app_s_commands_name_the_app_and_no_preload():
    app = {"conditions": Conditions(flags=["--app", "com.example.eyes"], abi="android-arm64")}
    app["workload"] = Workload("com.example.eyes")
    command = "clprobe trace --app com.example.eyes --strategy original,poll,predict"
    assert first(case(wait=39), **app).command == command
    assert "LD_PRELOAD" not in " ".join(result(case(wait=39), case("poll", 0.1), **app).keep)


def test_a_cure_that_changes_outputs_is_named_and_cures_nothing():
    wrong = replace(case("replay", 0.1), output_verified=False)
    made = result(case(enqueue=8, wait=30), wrong, case("poll", 0.3, enqueue=8))
    assert (made.findings[0].id, made.findings[0].cause) == ("wrong-output", "replay")
    assert "NumPy" not in made.findings[0].text
    assert "replay" not in [each.strategy for each in made.findings]
