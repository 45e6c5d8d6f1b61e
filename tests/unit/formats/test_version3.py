"""A capture that this version wrote: 20 frames of 12 launches on the known-cost driver.

Its waits spin, its queue holds 4 kernels of 0.4 ms, a launch costs 50 µs and a read 0.5 ms.
"""

import clprobe
from clprobe.formats.capture.outputs import outputs_of
from clprobe.formats.capture.read import read
from tests.support import FIXTURES, finding_ids, near

CAPTURE = FIXTURES / "version-3.clcap"


def test_it_opens_whole():
    result = clprobe.load(CAPTURE)
    case = result.cases[0]
    assert result.complete
    assert (case.frames + result.start_up.frames, case.kernels_per_frame) == (20, 12)
    assert (case.cpu_ms.enqueue, case.cpu_ms.readback) == (near(0.6), near(0.5))
    assert "queue-full" in finding_ids(result)
    assert case.habits["async-upload-bytes"] == near(1024)


def test_its_outputs_have_digests():
    (outputs,) = outputs_of(read(CAPTURE.read_bytes())).values()
    assert len({each.digest for each in outputs}) == len(outputs) == 20
