"""The arithmetic of windows, the names of requests, and the script that finds the sensors."""

import subprocess

import numpy as np
import pytest

from clprobe.analysis.attribution.usage import WINDOW
from clprobe.analysis.inside.growth import growth_of
from clprobe.analysis.inside.process import read_process
from clprobe.analysis.inside.requests import describe_request
from clprobe.analysis.inside.threads import detailed
from clprobe.formats.capture import write
from clprobe.formats.capture.inside import InsideKind, read_totals, totals_payload
from clprobe.formats.capture.read import read
from clprobe.result import Thread
from clprobe.target.facts import SCRIPT, parse_facts


def capture_of(kind, by_time):
    records = (write.record(kind, totals_payload(kind, *each)) for each in by_time.items())
    return read(write.HEADER + write.sample(0, 0, (0, 0), {7: 0}) + b"".join(records))


def windows(*stretches):
    return np.array([(*each, 0, 0) for each in stretches], WINDOW)


def test_growth_is_spread_over_the_time_since_the_record_before():
    rows = {100: [(7, 50, 0)], 200: [], 300: [(7, 60, 0), (8, 4, 0)], 400: [(7, 160, 0)]}
    totals = read_totals(capture_of(InsideKind.TICKS, rows), InsideKind.TICKS)
    growth = growth_of(totals, ["tid"], ["user"])

    def user(*stretches):
        return growth.shares(windows(*stretches)) @ growth.entries["user"]

    assert user((0, 200)) == 0  # what came before the first record is no growth
    assert user((200, 300)) == 14
    assert user((250, 310), (390, 500)) == pytest.approx(7 + 10 + 10)


def test_far_apart_records_let_no_start_up_into_the_steady_state():
    rows = {0: [(7, 0, 0)], 100: [(7, 9000, 0)], 200: [(7, 9010, 0)], 300: [(7, 9999, 0)]}
    totals = read_totals(capture_of(InsideKind.TICKS, rows), InsideKind.TICKS)
    growth = growth_of(totals, ["tid"], ["user"])
    assert growth.estimates(windows((50, 250)), True) @ growth.entries["user"] == 20
    assert growth.estimates(windows((50, 150)), True) is None


def test_cores_and_frequency_are_weighted_by_cpu():
    rows = {
        0: [(7, 0, 0, 0, 0, 0, 300_000)],
        100: [(7, 10, 4, 1, 1_000_000, 0, 1_000_000)],
        200: [(7, 40, 8, 2, 3_000_000, 4, 2_000_000)],
    }
    process = read_process(capture_of(InsideKind.SCHEDULING, rows))
    # The records cover half of the window, and so two of its four frames.
    (thread,) = detailed([Thread(7, "", "driver", 1.0)], [(process, windows((0, 400)))], 4, False)
    assert (thread.cores, thread.mhz) == ({"0": 0.25, "4": 0.75}, 1750)
    assert (thread.page_faults, thread.sleeps, thread.ready_ms) == (4, 1, 1.5)
    assert thread.system_ms is None


@pytest.mark.parametrize(
    ("request_", "drivers", "known"),
    [
        (0x0945, [], ("IOCTL_KGSL_GPUOBJ_ALLOC", "allocate")),
        (0x8002, [], ("KBASE_IOCTL_JOB_SUBMIT", "submit")),
        (0x800F, [], ("KBASE_IOCTL_MEM_SYNC", "sync caches")),
        (0x64C3, [], ("DRM_IOCTL_SYNCOBJ_WAIT", "wait")),
        (0x6446, ["msm"], ("DRM_IOCTL_MSM_GEM_SUBMIT", "submit")),
        (0x6446, ["amdgpu", "vgem"], ("DRM_IOCTL_AMDGPU_GEM_METADATA", None)),
        (0x6446, ["amdgpu", "msm"], None),
        (0x6446, [], None),
    ],
)
def test_a_request_is_named_only_where_its_meaning_is_sure(request_, drivers, known):
    assert describe_request(request_, drivers) == known


def test_the_gpu_s_frequency_and_kernel_threads_are_told_from_their_namesakes(tmp_path):
    files = {
        "sys/class/devfreq/soc:qcom,gpubw/cur_freq": "7980",
        "sys/class/devfreq/soc:qcom,gpu-busmon/cur_freq": "7980",
        "sys/class/devfreq/fb000000.gpu/cur_freq": "585000000",
        **{f"proc/{pid}/schedstat": "1 2 3" for pid in (5, 6, 7)},
        "proc/5/comm": "kgsl_worker_thr",
        "proc/6/comm": "kworker/0:1",
        "proc/7/comm": "mali-demo",
        "proc/7/cmdline": "./mali-demo",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    script = SCRIPT.replace(" /sys/", " sys/").replace(" /proc/", " proc/")
    assert parse_facts(subprocess.getoutput(script)).sensors == {
        "sys/class/devfreq/fb000000.gpu/cur_freq": "GPU frequency",
        "proc/5/schedstat": "kgsl_worker_thr thread",
    }
