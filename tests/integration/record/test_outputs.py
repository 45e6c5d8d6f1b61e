"""A checked start has a digest of each output, as the program saw it."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from clprobe.formats.capture.outputs import outputs_of
from clprobe.formats.capture.read import read
from clprobe.target.binaries import TRACER, binary_path
from clprobe.target.local import Local

WAYS = [
    *["clEnqueueReadBuffer"] * 4,  # blocking; then awaited by clFinish, by polling, in a callback
    "clEnqueueReadBufferRect",
    *["clEnqueueMapBuffer"] * 2,
    *["clEnqueueReadImage", "clEnqueueMapImage", "clEnqueueSVMMemcpy", "clEnqueueSVMMap"],
]


@pytest.fixture
def outputs(known, compiled):
    known(dma_us=1000)
    program = compiled(Path(__file__).parent / "programs" / "transfers.c")

    def of_one_start(changed=0, junk=0, checked="1", strategy="original"):
        folder = tempfile.mkdtemp(dir=".")
        settings = {
            "LD_PRELOAD": str(binary_path(TRACER, Local().facts.abi)),
            "CLPROBE_CAPTURE": folder,
            "CLPROBE_OUTPUTS": checked,
            "CLPROBE_STRATEGY": strategy,
        }
        command = [program, "outputs", str(changed), str(junk)]
        subprocess.run(command, env=os.environ | settings, check=True)
        (path,) = Path(folder).iterdir()
        return outputs_of(read(path.read_bytes())).get(0, [])

    return of_one_start


def test_each_way_of_reading_gives_the_same_digest_of_the_same_bytes(outputs):
    found = outputs()
    assert [(each.function, each.bytes) for each in found] == [(way, 1024) for way in WAYS]
    assert {each.digest for each in found} == {found[0].digest} - {None}


def test_one_bit_changes_that_output_s_digest_alone(outputs):
    usual = outputs()
    for changed in 0b10101010101, 0b01010101010:
        differs = [one != other for one, other in zip(usual, outputs(changed), strict=True)]
        assert differs == [bool(changed >> place & 1) for place in range(len(WAYS))]


@pytest.mark.parametrize("strategy", ["original", "poll"])
def test_what_lies_between_the_rows_or_is_written_later_is_no_part_of_it(outputs, strategy):
    assert outputs(junk=1) == outputs(junk=2, strategy=strategy)


def test_a_measured_start_digests_nothing(outputs):
    assert outputs(checked="") == []
