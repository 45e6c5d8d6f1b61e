"""When things go wrong: one clear message, the right exit code, and nothing lost."""

import json
import os
import signal
from pathlib import Path

import pytest

from clprobe import ClprobeError, load, run
from clprobe.errors import UsageError
from tests.driver import SYSTEM_POCL
from tests.support import clprobe, interrupt_at

pytestmark = pytest.mark.untimed

QUICK = ("--engine=native", "--size=8", "--strategy=finish", "--rounds=1", "--frames=1")
ENGINES = ["pyopencl", "native"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"strategy": "map"}, "must start with a wait"),
        ({"strategy": "poll+flush=0"}, "flush=N"),
        ({"rounds": 0}, "--rounds must be from 1"),
        ({"fps": float("nan")}, "--fps must be from"),
        ({"size": 32, "frame_ms": 5}, "not both"),
        ({"soc": "z80"}, "--kdmips"),
        ({"cpus": "3-1"}, "not a list of cores"),
        ({"cpus": "1000"}, "the cores there are"),
        ({"engine": "cuda"}, "pyopencl, native"),
        ({"workload": "resnet"}, "detector, mobilenet, segmenter"),
        ({"device": "voodoo"}, "No device matches 'voodoo'"),
        ({"output": "/proc/nowhere/out.json"}, "Cannot write"),
        ({"output": "."}, "is a folder"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(options, words, monkeypatch):
    monkeypatch.delattr("clprobe.bench.job.Job.model")
    with pytest.raises(UsageError, match=words):
        run(**{"engine": "native", **options})


@pytest.mark.parametrize("engine", ENGINES)
def test_no_device(monkeypatch, engine):
    monkeypatch.setenv("OCL_ICD_VENDORS", "/nowhere.icd")
    with pytest.raises(ClprobeError, match="No OpenCL device on this machine"):
        run(engine=engine)


def test_several_matches_are_listed_with_the_flag_that_decides(system_pocl, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(SYSTEM_POCL))
    monkeypatch.setenv("POCL_DEVICES", "pthread basic")
    done = clprobe("run", "--engine=native", "--device", "PoCL")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--device 0:0" in done.stderr
    assert "--device 0:1" in done.stderr
    listed = json.loads(clprobe("devices", "--json").stdout)
    assert [each["index"] for each in listed] == ["0:0", "0:1"]


def test_both_engines_find_the_pocl_wheel_with_no_driver_installed(monkeypatch, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    quick = {"size": 8, "strategy": "finish", "rounds": 1, "frames": 1}
    first, second = (run(engine=engine, **quick) for engine in ENGINES)
    assert first.device.version == second.device.version
    assert first.cases[0].output_crc32 == second.cases[0].output_crc32


def test_a_missing_linker(monkeypatch, tmp_path):
    (vendors := tmp_path / "vendors").mkdir()  # leaves only the PoCL wheel
    for name, value in (
        ("OCL_ICD_VENDORS", vendors),
        ("PATH", vendors),
        ("POCL_CACHE_DIR", tmp_path),
    ):
        monkeypatch.setenv(name, str(value))
    with pytest.raises(ClprobeError, match="apt install binutils"):
        run(engine="native", size=8)


def test_too_little_device_memory(monkeypatch):
    monkeypatch.setenv("POCL_MEMORY_LIMIT", "1")
    with pytest.raises(ClprobeError, match="--size"):
        run(engine="native", device="0:0", workload="segmenter", size=4096)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_build_failure_shows_the_log(known, engine):
    known(fault="build")
    with pytest.raises(ClprobeError, match=r"(?s)could not build.*error: .*turns"):
        run(engine=engine, size=8)


@pytest.mark.parametrize(
    ("engine", "fault", "words"),
    [
        *((each, "-5", "clEnqueueReadBuffer failed with CL_OUT_OF_RESOURCES") for each in ENGINES),
        ("pyopencl", "crash", "crashed with SIGSEGV"),
        pytest.param("native", "hang", "Timed out", marks=pytest.mark.alone),
    ],
)
def test_a_failing_driver_leaves_the_finished_rounds(known, engine, fault, words):
    known(fault=fault, fault_at=3 + 2 * 3 + 2)  # after the warm-up and two rounds
    options = {"size": 8, "strategy": "event", "rounds": 5, "frames": 2, "output": "out.json"}
    with pytest.raises(ClprobeError, match=words) as stopped:
        run(engine=engine, timeout=1 if fault == "hang" else 45, **options)
    assert "measuring event in round 3" in str(stopped.value)
    result = load("out.json")
    assert (result.complete, result.cases[0].frames) == (False, 4)


def test_ctrl_c_keeps_the_finished_rounds(known):
    known(device_us=10_000)
    flags = [
        "run",
        "--engine=native",
        "--size=8",
        "--strategy=blocking,poll",
        "--rounds=20",
        "--frames=2",
        "-o",
        "out.json",
    ]
    code, _ = interrupt_at(flags, "Measuring", lambda each: os.killpg(each.pid, signal.SIGINT))
    result = load("out.json")
    assert (code, result.complete) == (130, False)
    assert 0 < result.cases[0].frames == result.cases[1].frames < 40


def test_a_default_name_never_replaces_an_earlier_result(known):
    known(name="Test (TM) GPU")
    Path("results").mkdir()
    (earlier := Path("results/test-gpu-1.json")).write_text("kept")
    assert "results/test-gpu-2.json" in clprobe("run", *QUICK).stdout
    assert earlier.read_text() == "kept"
    assert load("results/test-gpu-2.json").complete
