import dataclasses
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"


def require(condition, reason):
    """Skip for a user who lacks a system part; fail in CI, which must have them all."""
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def clprobe(*arguments, under=(), **options):
    """Runs the command as a user would. No message of its own may be a traceback."""
    done = subprocess.run(
        [*under, *command(*arguments)], capture_output=True, text=True, timeout=180, **options
    )
    assert "Traceback" not in done.stderr
    return done


def command(*arguments):
    return [sys.executable, "-m", "clprobe", *map(str, arguments)]


def near(truth):
    """The attribution's promise: within 10% or 0.15 ms a frame."""
    return pytest.approx(truth, rel=0.1, abs=0.15)


def finding_ids(result):
    return {finding.id for finding in result.findings}


def assert_parts_add_up(case):
    parts = dataclasses.asdict(case.cpu_ms)
    host_total = parts.pop("host_total")
    assert sum(parts.values()) == pytest.approx(case.process_cpu_ms, rel=0.03)
    assert host_total == pytest.approx(
        sum(parts.values()) - parts["probe"] - parts["device_workers"]
    )


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def interrupt_at(arguments, words, action):
    """Runs the command until it prints `words`, does `action` to it, and lets it end."""
    # Started with a shell's `&`, we ignore Ctrl-C, and the command would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        command(*arguments), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        stdin=subprocess.DEVNULL, start_new_session=True,
    )  # fmt: skip
    seen = ""
    for line in process.stdout:
        seen += line
        if words in line:
            action(process)
            break
    try:
        seen += process.communicate(timeout=60)[0]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    assert words in seen
    assert "Traceback" not in seen
    return process.returncode, seen
