"""A wait means the same in `run`, with either engine, and in `trace`."""

import pytest

import clprobe
from clprobe.strategies.strategy import SLEEPING_WAITS
from tests.driver import read_ledger

pytestmark = pytest.mark.alone


def waiting(case):
    """With a read that always blocks, the spin is in the readback."""
    return case.cpu_ms.wait + case.cpu_ms.readback


@pytest.fixture(params=["pyopencl", "native", "trace"])
def measure(request, client):
    """Call it with the strategies. The first may be "plain": the wait that the driver gives."""

    def cases(first, *others):
        if request.param == "trace":
            names = [first.replace("plain", "original"), *others]
            program = [client, f"frames={1000 if others else 8}"]
            return clprobe.trace(program, strategy=names, rounds=1 if others else None).cases
        names = [first.replace("plain", "blocking"), *others]
        return clprobe.run(engine=request.param, size=8, strategy=names, rounds=1, frames=3).cases

    return cases


def test_each_wait_sleeps_on_a_driver_whose_reads_always_block(known, measure):
    known(spin=1, sync_read=1, device_us=15_000)
    spinning, *sleeping = measure("plain", *SLEEPING_WAITS)
    assert [case.name for case in sleeping] == list(SLEEPING_WAITS)
    for case in sleeping:
        assert waiting(case) < waiting(spinning) / 4, case.name


def test_predict_learns_each_wait_of_a_frame_apart(known, measure):
    """With one history for the kernels and the copy, it would poll from the first millisecond."""
    ledger = known(device_us=50_000, dma_us=400, count_looks=1)
    measure("predict")
    frames = "".join(call for call, _ in read_ledger(ledger)).split("U")
    looks = min(frame.count("l") for frame in frames[-4:-1])
    assert 50 / 4 <= looks < 42  # polling takes 50 or more
