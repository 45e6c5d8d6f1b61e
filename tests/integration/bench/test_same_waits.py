"""A wait means the same in `run`, with either engine, and in `trace`."""

import pytest

import clprobe
from clprobe.strategies.strategy import SLEEPING_WAITS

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
            return clprobe.trace([client, "frames=1000"], strategy=names, rounds=1).cases
        names = [first.replace("plain", "blocking"), *others]
        return clprobe.run(engine=request.param, size=8, strategy=names, rounds=1, frames=5).cases

    return cases


def test_each_wait_sleeps_on_a_driver_whose_reads_always_block(known, measure):
    known(spin=1, sync_read=1, device_us=15_000)
    spinning, *sleeping = measure("plain", *SLEEPING_WAITS)
    assert [case.name for case in sleeping] == list(SLEEPING_WAITS)
    for case in sleeping:
        assert waiting(case) < waiting(spinning) / 4, case.name


def test_predict_learns_each_wait_of_a_frame_apart(known, measure):
    """With one history for the kernels and the copy, it would poll from the first millisecond."""
    known(device_us=50_000, dma_us=400)
    # The cheapest frame is the least disturbed. A trace's last one may have been cut short.
    polling, predicting = (min(c.series.cpu_ms["wait"][:-1]) for c in measure("poll", "predict"))
    assert predicting < 0.75 * polling
