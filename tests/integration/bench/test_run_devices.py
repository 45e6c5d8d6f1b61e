"""Choosing the device."""

import shlex
from pathlib import Path

import pytest

from clprobe import load, run
from clprobe.target import adb
from tests.support import clprobe

pytestmark = pytest.mark.untimed

QUICK = {"size": 8, "strategy": "finish", "rounds": 1, "frames": 1, "engine": "native"}
FLAGS = [f"--{name}={value}" for name, value in QUICK.items()]


def test_the_model_is_in_the_listing_the_headline_and_the_file_s_name(known):
    known(name="QUALCOMM Adreno(TM)", version="OpenCL 2.0 Adreno(TM) 640")
    assert "Adreno 640 (gpu" in clprobe("devices").stdout
    assert clprobe("run", "--device", "adreno 640", *FLAGS).stdout.startswith("Adreno 640")
    assert Path("results/adreno-640-1.json").exists()


def test_taking_the_cpu_beside_an_attached_board_is_said_before_measuring(monkeypatch, tmp_path):
    (fake := tmp_path / "adb").write_text("#!/bin/sh\nprintf 'List\\nR58M 12\\tdevice\\n'\n")
    fake.chmod(0o700)
    monkeypatch.setenv("ADB", str(fake))
    before, _, _ = clprobe("run", *FLAGS, "-o", "out.json").stderr.partition("Building")
    assert "CPU device" in before
    suggested = shlex.split(before.partition("For its GPU: ")[2].splitlines()[0])
    assert suggested[:4] + suggested[-2:] == [
        "clprobe",
        "run",
        "--size",
        "8",
        "--serial",
        "R58M 12",
    ]
    assert "R58M 12" in load("out.json").notes[0]


@pytest.mark.parametrize("knobs", [{}, {"name": "Simulated GPU"}], ids=["chosen-cpu", "gpu"])
def test_adb_is_left_alone_when_the_device_is_the_one_meant(known, monkeypatch, knobs):
    known(**knobs)
    monkeypatch.setattr(adb, "attached", lambda serial: pytest.fail("adb was asked"))
    assert run(device=None if knobs else "cpu", **QUICK).complete
