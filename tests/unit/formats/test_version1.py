"""Spans of version 1 become the batches, launches and turns that later versions record."""

import struct

import pytest

from clprobe.analysis.attribution import tallies
from clprobe.errors import UsageError
from clprobe.formats import records
from clprobe.formats.capture import write
from clprobe.formats.capture.read import read
from clprobe.formats.records import BatchFlag, Flag, Kind
from clprobe.result import Cure

WAITED, OUTPUT, UPLOAD = BatchFlag.WAITED, BatchFlag.OUTPUT, BatchFlag.UPLOAD
LAUNCH, WAIT = {"kernels": 2, "under_way": 7}, {"flags": Flag.WAITED}
READ, WRITE = {"downloaded": 64}, {"uploaded": 32}


def header(version):
    return records.MAGIC + bytes([version]) + bytes(8)


def migrated(spans, sequences=()):
    """Each span lasts ten nanoseconds, from 10 on."""
    made = [
        write.fixed(Kind.SPAN, records.SPAN, **{"start": 10 * n, "end": 10 * n + 10, **fields})
        for n, fields in enumerate(spans, 1)
    ]
    made += [write.record(Kind.SEQUENCE, struct.pack(f"<{len(s)}Q", *s)) for s in sequences]
    return read(header(1) + b"".join(made))


@pytest.mark.parametrize(
    ("spans", "batches"),
    [
        ([LAUNCH | READ | WAIT] * 2, [(WAITED | OUTPUT, 10, 20), (WAITED | OUTPUT, 20, 30)]),
        ([WRITE | WAIT, LAUNCH | WAIT, READ | WAIT], [(UPLOAD | WAITED | OUTPUT, 10, 40)]),
        ([LAUNCH | READ, LAUNCH | READ, WAIT, WAIT], [(OUTPUT, 10, 40), (WAITED | OUTPUT, 20, 50)]),
        ([LAUNCH, READ | WAIT | {"tid": 2}], [(WAITED | OUTPUT, 10, 30)]),
        ([LAUNCH | READ | WAIT, WAIT], [(WAITED | OUTPUT, 10, 20)]),
        ([LAUNCH | {"end": 0}], []),
    ],
    ids=["blocking", "in steps", "double buffering", "handed over", "a last clFinish", "killed"],
)
def test_batches(spans, batches):
    assert migrated(spans).batches[["flags", "begin", "done"]].tolist() == batches


def test_a_signature_is_of_the_names_alone():
    spans = [LAUNCH | WAIT | {"under_way": old} for old in (1, 2, 3)]
    capture = migrated(spans, [(1, 50, 64, 51, 64), (2, 50, 128, 51, 64), (3, 51, 64, 50, 64)])
    first, resized, other = capture.batches
    assert first["signature"] == resized["signature"] != other["signature"]
    assert first["sizes"] != resized["sizes"]
    assert capture.launches[1][["key", "work_items"]].tolist() == [(50, 128), (51, 64)]


def test_turns():
    turns = [(0, 0), (0, 0), (1, 0), (1, 1), (1, 1), (0, 1)]
    capture = migrated([LAUNCH | {"variant": v, "round": r} for v, r in turns])
    assert capture.turns.tolist() == [(0, 0, 0), (1, 0, 30), (1, 1, 40), (0, 1, 60)]


def test_a_newer_version_is_refused():
    with pytest.raises(UsageError, match=r"newer than this clprobe reads.*Upgrade"):
        read(header(records.VERSION + 1))


def test_each_wait_under_a_strategy_was_replaced():
    names = write.note("variant", "original") + write.note("variant", "poll")
    spans = [
        write.fixed(Kind.SPAN, records.SPAN, start=n, end=n + 1, variant=n % 2, **LAUNCH, **WAIT)
        for n in range(1, 6)
    ]
    counted = tallies.between(read(header(1) + names + b"".join(spans)), 0, 10, variant=1)
    assert tallies.cures([counted], "poll") == {"poll": Cure(applied=3, declined=0)}
