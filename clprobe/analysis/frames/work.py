"""What the passes work on: batches, and inferences that are made of them."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clprobe.formats.capture.read import Capture, Integers, Records
from clprobe.formats.records import BATCH, LAUNCH_ENTRY, BatchFlag

Mask = NDArray[np.bool_]

NO_LOOP = -1
LEAST_REPEATS = 3  # work that comes fewer times is not said to recur
MANY = 10  # one in this many is seldom, and this many in a row are no accident
SLOW = 3  # times as long as usual
NEARLY_ALWAYS = 0.96  # a share that allows for a program's first and last frames, and its hiccups
FEW_KERNELS = 4  # a batch of no more, without an output, is a step of a model and not a model
PAUSE = 2_000_000  # nanoseconds without work on a queue; the library uses the same figure
# No pipeline has more frames than this in flight. A batch whose end was seen later than that was
# not waited for: the program learned of it in passing.
DEEPEST_PIPELINE = 8

# `launch` numbers a batch's first launch among all of the process's, queue by queue.
NUMBERED_BATCH = np.dtype([*BATCH.descr, ("launch", "<i8")])
# One pass through a model. A lane is one thread's use of one queue, and an inference is `batches`
# neighbours in a lane, from the batch at `first` on. It finishes at `done`, if that was seen.
INFERENCE = np.dtype(
    [
        *BATCH.descr,
        *((name, "<i8") for name in ("lane", "first", "batches", "finish", "loop")),
        ("unmixed", "?"),  # none of its batches launches two different kernels
    ]
)


@dataclass(frozen=True)
class Work:
    batches: Records
    # The launches of a batch of each signature, and of each pair of signature and sizes.
    examples: dict[int | tuple[int, int], Records]

    def batches_of(self, inference: Records) -> Records:
        return self.batches[inference["first"] : inference["first"] + inference["batches"]]

    def launches_of(self, batch: Records) -> Records:
        """Empty if no batch like it was recorded with its launches."""
        signature = int(batch["signature"])
        similar = self.examples.get(signature, np.zeros(0, LAUNCH_ENTRY))
        return self.examples.get((signature, int(batch["sizes"])), similar)

    def keys_of(self, inference: Records) -> list[int]:
        """The kernels that an inference launches, in order."""
        return [
            key for b in self.batches_of(inference) for key in self.launches_of(b)["key"].tolist()
        ]


def signature_of(launches: Records) -> int:
    return zlib.crc32(launches["key"].tobytes())


def has(batches: Records, flag: BatchFlag) -> Mask:
    return np.asarray(batches["flags"] & flag.value > 0)


def finishes(batches: Records) -> Integers:
    """When each was done; or if nobody saw that, when it was handed over."""
    return np.asarray(np.maximum(batches["done"], batches["end"]))


def ordered(rows: Records, *fields: str) -> Records:
    """Sorted by these fields. NumPy's own sort by field is many times slower."""
    return rows[np.lexsort([rows[field] for field in reversed(fields)])]


def groups(labels: Records) -> Iterator[Integers]:
    """The places of each label, in order."""
    order = np.argsort(labels, kind="stable")
    if len(order):
        yield from np.split(order, np.flatnonzero(labels[order][1:] != labels[order][:-1]) + 1)


def loops_in(inferences: Records) -> list[Records]:
    """The inferences of each loop."""
    members = (inferences[places] for places in groups(inferences["loop"]))
    return [each for each in members if each["loop"][0] != NO_LOOP]


def occurrences(labels: Records) -> Integers:
    """For each place, how often its label occurs in all."""
    _, inverse, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return counts[inverse]


def numbered_batches(capture: Capture) -> Records:
    """The capture's batches, queue by queue."""
    recorded = ordered(capture.batches[capture.batches["kernels"] > 0], "queue", "number")
    batches = np.zeros(len(recorded), NUMBERED_BATCH)
    batches[list(BATCH.names or ())] = recorded
    batches["launch"] = np.cumsum(batches["kernels"]) - batches["kernels"]
    return batches


def work_of(capture: Capture) -> Work:
    batches = numbered_batches(capture)
    # Signatures are made afresh, so that the pieces of a divided batch get comparable ones.
    examples: dict[int | tuple[int, int], Records] = {}
    renamed = {}
    for number, old, sizes in batches[["number", "signature", "sizes"]].tolist():
        if (launches := capture.launches.get(number)) is not None:
            renamed[old] = signature = signature_of(launches)
            examples[signature] = examples[signature, sizes] = launches
    batches["signature"] = [renamed.get(old, old) for old in batches["signature"].tolist()]
    return Work(batches, examples)


def in_lanes(batches: Records) -> Records:
    """By queue, then by thread in the order in which each began, then by time.

    That is the time of their ends: an upload on a queue of its own may begin any later stage.
    """
    batches = ordered(batches, "end")
    batches["queue"] = _as_one_queue(batches)
    lanes = batches["queue"].astype(np.int64) << 32 | batches["tid"]
    _, firsts, lane = np.unique(lanes, return_index=True, return_inverse=True)
    return batches[np.lexsort([firsts[lane], batches["queue"]])]


def _as_one_queue(batches: Records) -> Integers:
    """A thread that gives each stage a queue of its own runs them as it would on one.

    Queues that get the same work stay apart: each holds a frame of its own.
    """
    queue = batches["queue"].copy()
    sharing: dict[int, list[tuple[int, set[int]]]] = defaultdict(list)  # by thread
    for places in groups(batches["queue"]):
        own = batches[places]
        tid, signature = (own[by][occurrences(own[by]).argmax()] for by in ("tid", "signature"))
        others = (each for each in sharing[tid] if signature not in each[1])
        if (shared := next(others, None)) is None:
            sharing[tid].append(shared := (own["queue"][0], set()))
        shared[1].add(signature)
        queue[places] = shared[0]
    return np.asarray(queue)


def inferences_of(work: Work) -> Records:
    """An inference for each batch, to begin with. The batches must be in lanes."""
    batches, names = work.batches, list(BATCH.names or ())
    inferences = np.zeros(len(batches), INFERENCE)
    inferences[names] = batches[names]
    lanes = batches[["queue", "tid"]]
    inferences["lane"][1:] = np.cumsum(lanes[1:] != lanes[:-1])
    inferences["first"], inferences["batches"] = np.arange(len(inferences)), 1
    _, firsts, kind = np.unique(batches["signature"], return_index=True, return_inverse=True)
    keys = (work.launches_of(batch)["key"] for batch in batches[firsts])
    inferences["unmixed"] = np.array([(each == each[:1]).all() for each in keys], bool)[kind]

    early, later = inferences[:-DEEPEST_PIPELINE], inferences[DEEPEST_PIPELINE:]
    early["done"][(early["lane"] == later["lane"]) & (early["done"] > later["begin"])] = 0
    inferences["finish"] = finishes(inferences)
    return inferences
