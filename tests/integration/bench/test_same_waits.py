"""A wait means the same in `run`, with either engine, and in `trace`."""

import pytest

import clprobe
from clprobe.strategies.strategy import SLEEPING_WAITS

pytestmark = pytest.mark.alone


def waiting(case):
    """With a read that always blocks, the spin is in the readback."""
    return case.cpu_ms.wait + case.cpu_ms.readback


@pytest.mark.parametrize("way", ["pyopencl", "native", "trace"])
def test_each_wait_sleeps_on_a_driver_whose_reads_always_block(known, client, way):
    known(spin=1, sync_read=1, device_us=15_000)
    if way == "trace":
        strategies = ["original", *SLEEPING_WAITS]
        result = clprobe.trace([client, "frames=1000"], strategy=strategies, rounds=1)
    else:
        strategies = ["blocking", *SLEEPING_WAITS, "poll+pipeline"]
        result = clprobe.run(engine=way, size=8, strategy=strategies, rounds=1, frames=3)
    spinning, *sleeping = result.cases
    assert [case.name for case in result.cases] == strategies
    for case in sleeping:
        assert waiting(case) < waiting(spinning) / 4, case.name


def test_predict_learns_each_wait_of_a_frame_apart(known, client):
    known(kernel_us=3000)  # a wait of 30 ms, and then one of 3 ms
    program = [client, "frames=1000", "kernels=11", "finish_every=10"]
    results = [clprobe.trace(program, strategy="poll,predict", rounds=1, output="trace.json")]
    results += [
        clprobe.run(
            workload="trace.json",
            engine=engine,
            size=8,
            strategy="poll,predict",
            rounds=1,
            frames=2,
        )
        for engine in ("pyopencl", "native")
    ]
    for result in results:
        polling, predicting = (case.context_switches["voluntary"] for case in result.cases)
        # With one history, the long wait would be polled for from its third millisecond on.
        assert polling - predicting > 20, result.conditions.engine
