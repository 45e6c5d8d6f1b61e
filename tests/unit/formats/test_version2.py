"""Counts of version 2 are read as they are meant today."""

import numpy as np

from clprobe.analysis.attribution import tallies
from clprobe.formats import records
from clprobe.formats.capture import write
from clprobe.formats.capture.read import read
from clprobe.formats.records import Kind, TallyKind
from clprobe.result import Cure


def test_keeping_a_changed_argument_was_not_declining():
    data = records.MAGIC + bytes([2]) + bytes(8)
    for name, calls in ("args/applied", 798), ("args/declined/the argument had changed", 2000):
        tally = np.zeros(1, records.TALLY)
        tally[["kind", "calls"]] = TallyKind.COUNT, calls
        data += write.record(Kind.TALLY, tally.tobytes() + name.encode())
    assert tallies.cures([tallies.in_all(read(data))], "args") == {"args": Cure(798, 0)}
