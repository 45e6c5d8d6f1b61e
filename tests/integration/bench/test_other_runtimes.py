"""What reports say of Mesa's drivers, and of a CPU runtime that clprobe does not know."""

import pytest

from clprobe import load, run
from tests.support import assert_parts_add_up, clprobe, finding_ids


def text_of(result, finding):
    return next(each.text for each in result.findings if each.id == finding)


def measured(under, *arguments):
    done = clprobe(arguments[0], "-o", "out.json", *arguments[1:], under=under)
    return done, load("out.json")


@pytest.mark.parametrize("command", ["run", "trace"])
def test_llvmpipe_s_pool_computes_and_its_queue_s_thread_is_overhead(mesa, client, command):
    arguments = {
        "run": ["--size=64", "--engine=native", "--strategy=finish", "--rounds=2", "--frames=3"],
        "trace": ["--", client, "frames=60"],
    }
    done, result = measured(mesa("llvmpipe"), command, *arguments[command])
    assert done.returncode == 0, done.stderr
    case = result.cases[0]
    queue = max((t for t in case.threads if "rusticl queue" in t.name), key=lambda t: t.cpu_ms)
    assert queue.role == "driver"
    assert case.cpu_ms.driver_threads == pytest.approx(queue.cpu_ms, rel=0.05)
    assert case.cpu_ms.device_workers > 0
    assert case.cpu_ms.wait > 0  # it is a wait, and is not moved to the device
    assert "inside the wait" not in text_of(result, "cpu-device")
    assert_parts_add_up(case)


def test_cures_keep_the_output_on_llvmpipe(mesa, client):
    sums = []
    for strategy in "original", "callback+args+flush=3":
        done, _ = measured(mesa("llvmpipe"), "trace", "--strategy", strategy, "--", client)
        sums += [line for line in done.stdout.splitlines() if line.startswith("sum ")]
    assert sums == [sums[0]] * 2


def test_a_whole_gpu_driver_is_attributed_and_its_output_is_not_believed(mesa):
    done, result = measured(mesa("radeonsi"), "run", "--size=8", "--strategy=finish", "--frames=30")
    case = result.cases[0]
    assert (done.returncode, result.device.type, case.output_verified) == (1, "gpu", False)
    assert "wrong-output" in finding_ids(result)
    assert case.cpu_ms.device_workers == 0
    assert case.cpu_ms.driver_threads > case.cpu_ms.wait
    assert_parts_add_up(case)


def test_an_unknown_cpu_runtime_is_said_to_be_unknown_and_is_accused_of_nothing(known):
    known(platform="Another", version="OpenCL 3.0", spin=1)
    result = run(engine="native", size=128, strategy="finish", rounds=2, frames=3)
    assert "does not know" in text_of(result, "cpu-device")
    assert not finding_ids(result) & {"spinning-wait", "sleeping-wait", "driver-threads"}
    assert result.cases[0].cpu_ms.device_workers > 3 * result.cases[0].cpu_ms.host_total
