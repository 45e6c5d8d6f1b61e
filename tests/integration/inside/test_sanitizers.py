"""The stack sampler and the ioctl hook under AddressSanitizer, UBSan and ThreadSanitizer."""

import os
import subprocess
from pathlib import Path

import pytest

from clprobe.formats.capture.inside import InsideKind, read_stack_samples, read_stacks, read_totals
from clprobe.formats.capture.read import read
from tests.integration.inside import HERE, SOURCES

# The recorder's threads are still at work when the program ends.
AT_EXIT = {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "report_thread_leaks=0"}


@pytest.mark.untimed
@pytest.mark.parametrize("checks", ["address,undefined", "thread"])
def test_looking_inside_is_clean(launcher, checks):
    flags = ["-O0", "-pthread", f"-fsanitize={checks}", "-fno-sanitize-recover=all"]
    parts = [HERE / "planted.c", HERE / "recorder.c", *SOURCES]
    subprocess.run(["cc", *flags, *parts, "-o", "checked"], check=True)
    settings = {"CLPROBE_STACKS": "1", "CLPROBE_SENSORS": "/proc/uptime a b;/absent c"}
    # Sanitizers cannot lay out their memory under the widest address randomisation.
    done = subprocess.run(
        ["setarch", "-R", "./checked", launcher[1], "100"],
        env=os.environ | settings | AT_EXIT,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")

    capture = read(Path("capture").read_bytes())
    assert read_totals(capture, InsideKind.IOCTLS).entries["calls"].max() > 50
    assert read_stack_samples(capture)["cpu"].sum() > 100 * 5e6 / 2
    assert max(map(len, read_stacks(capture).values())) > 3
    assert capture.values("sensor//proc/uptime")
