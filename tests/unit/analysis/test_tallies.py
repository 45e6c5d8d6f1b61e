"""What the library's counts say about cures and habits."""

import numpy as np

from clprobe.analysis.attribution import tallies
from clprobe.formats import records
from clprobe.formats.capture import write
from clprobe.formats.capture.read import read
from clprobe.formats.records import Kind, TallyKind
from clprobe.result import Cure, Obstacle

CHANGES, SHORT = "an argument changes", "too few launches repeat"


def counted(*rows):
    """Each row is a tally's kind, name, calls and sum."""
    made = [write.HEADER]
    for kind, name, *figures in rows:
        tally = np.zeros(1, records.TALLY)
        tally[["kind", "calls", "cpu"]] = (kind, *figures, 0)[:3]
        made.append(write.record(Kind.TALLY, tally.tobytes() + name.encode()))
    return [tallies.in_all(read(b"".join(made)))]


def test_a_cure_names_the_kernels_and_arguments_in_its_way():
    totals = counted(
        (TallyKind.COUNT, "replay/applied", 90),
        (TallyKind.COUNT, f"replay/declined/{SHORT}", 3),
        (TallyKind.COUNT, f"replay/declined/{CHANGES}", 7),
        (TallyKind.OBSTACLE, f"replay/declined/{SHORT}\nsoftmax\n-1", 3),
        (TallyKind.OBSTACLE, f"replay/declined/{CHANGES}\nrope\n0", 7),
        (TallyKind.OBSTACLE, f"unreplayable/{CHANGES}\nother\n2", 50),
    )
    obstacles = [Obstacle(CHANGES, "rope", 0, 7), Obstacle(SHORT, "softmax", None, 3)]
    assert tallies.cures(totals, "replay") == {"replay": Cure(90, 10, CHANGES, obstacles)}
    assert tallies.obstacles(totals, "unreplayable/") == [Obstacle(CHANGES, "other", 2, 50)]


def test_only_what_a_cure_declined_counts_against_it():
    totals = counted((TallyKind.COUNT, "args/applied", 798), (TallyKind.COUNT, "args/kept", 2000))
    assert tallies.cures(totals, "args")["args"].acted


def test_a_sum_is_a_habit_in_its_own_unit():
    totals = counted(
        (TallyKind.SUM, "async-upload-bytes", 2, 4096),
        (TallyKind.SUM, "read-mapped-cpu", 1, 2_500_000),
        (TallyKind.COUNT, "check/same", 1),
    )
    expected = {"async-uploads": 2, "async-upload-bytes": 4096, "read-mapped-cpu-ms": 2.5}
    assert tallies.habits(totals) == expected
