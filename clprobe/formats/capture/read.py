"""Reading a capture, as far as it goes."""

import struct
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clprobe.errors import UsageError
from clprobe.formats import records
from clprobe.formats.migrations import capture1, capture2
from clprobe.formats.records import GROWTH_ROW, Kind

Records = NDArray[Any]  # a structured array of one of the record types
Integers = NDArray[np.int64]


# A long capture has a million of these, so they go straight into one array for each kind.
_FIXED: dict[int, np.dtype[Any]] = {
    Kind.SPAN: records.SPAN,
    Kind.BLOCK: records.BLOCK,
    Kind.TIMING: records.TIMING,
    Kind.BATCH: records.BATCH,
    Kind.TURN: records.TURN,
    Kind.DEVICE_TIME: records.DEVICE_TIME,
    Kind.CALL: records.CALL,
    Kind.OUTPUT: records.OUTPUT,
}


class Note(NamedTuple):
    time: int
    key: str
    value: str


class LaunchCosts(NamedTuple):
    """What each launch of one batch cost."""

    tid: int
    variant: int
    signature: int
    end: int
    costs: Records


@dataclass(frozen=True)
class Capture:
    notes: list[Note]
    samples: Records
    thread_cpu: dict[int, Integers]  # tid: rows of (sample's index, CPU so far)
    spans: Records
    blocks: Records
    timings: Records
    tallies: Records
    tally_names: list[str]
    growth: Records
    batches: Records
    launches: dict[int, Records]  # by the batch's number; most batches have none
    turns: Records
    device_times: Records
    calls: Records
    launch_costs: list[LaunchCosts]
    outputs: Records
    payloads: dict[int, list[bytes]]  # by kind: the records that have no fixed size
    full: bool  # batches stopped at the size limit; coarser records went on
    cut: bool  # the file lacks its last bytes, or was not written by the tracer
    error: int  # the errno that stopped the recording, or 0

    def values(self, key: str) -> list[str]:
        return [note.value for note in self.notes if note.key == key]

    def under(self, prefix: str) -> dict[str, str]:
        """The latest value of each note whose key starts so, by the rest of its key."""
        return {
            note.key.removeprefix(prefix): note.value
            for note in self.notes
            if note.key.startswith(prefix)
        }


def read(data: bytes, name: str = "The capture") -> Capture:
    if len(data) < records.HEADER.itemsize or not data.startswith(records.MAGIC):
        raise UsageError(
            f"{name} is cut before its first record, or is not clprobe's. Trace again."
        )
    version = data[len(records.MAGIC)]
    if version > records.VERSION:
        raise UsageError(
            f"{name} has format version {version}, which is newer than this clprobe reads "
            f"(version {records.VERSION}). Upgrade clprobe, or trace again with its own library."
        )
    try:
        capture = _assemble(data)
        for migrate in (_from_version_1, _from_version_2)[max(version - 1, 0) :]:
            capture = migrate(capture)
        return capture
    except (ValueError, OverflowError, struct.error) as error:
        raise UsageError(f"{name} is damaged. Copy it again, or trace again.") from error


def _by_kind(data: bytes) -> tuple[dict[int, Records], dict[int, list[bytes]]]:
    """The records of a fixed size as arrays, and the payloads of the others."""
    joined, payloads = {kind: bytearray() for kind in _FIXED}, defaultdict(list)
    at = records.HEADER.itemsize
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<II", data, at)
        start, at = at + 8, at + 8 + size
        if kind == 0 or at > len(data):
            break
        if kind not in joined:
            payloads[kind].append(data[start:at])
        elif size == _FIXED[kind].itemsize:
            joined[kind] += data[start:at]
        else:
            raise ValueError("a record of the wrong size")
    return {kind: np.frombuffer(each, _FIXED[kind]) for kind, each in joined.items()}, payloads


def _assemble(data: bytes) -> Capture:
    header = np.frombuffer(data, records.HEADER, 1)[0]
    tables, payloads = _by_kind(data)

    def heads(kind: Kind, dtype: np.dtype[Any]) -> Records:
        if any(len(payload) < dtype.itemsize for payload in payloads[kind]):
            raise ValueError("a short record")
        return np.frombuffer(b"".join(each[: dtype.itemsize] for each in payloads[kind]), dtype)

    return Capture(
        notes=[_note(payload) for payload in payloads[Kind.NOTE]],
        samples=heads(Kind.SAMPLE, records.SAMPLE),
        thread_cpu=_thread_cpu(payloads[Kind.SAMPLE]),
        spans=tables[Kind.SPAN],
        blocks=tables[Kind.BLOCK],
        timings=tables[Kind.TIMING],
        tallies=heads(Kind.TALLY, records.TALLY),
        tally_names=[_text(each[records.TALLY.itemsize :]) for each in payloads[Kind.TALLY]],
        growth=_growth(heads(Kind.GROWTH, records.GROWTH), payloads[Kind.GROWTH]),
        batches=tables[Kind.BATCH],
        launches={
            struct.unpack_from("<q", each)[0]: np.frombuffer(each[8:], records.LAUNCH_ENTRY)
            for each in payloads[Kind.LAUNCHES]
        },
        turns=tables[Kind.TURN],
        device_times=tables[Kind.DEVICE_TIME],
        calls=tables[Kind.CALL],
        launch_costs=_launch_costs(
            heads(Kind.LAUNCH_COSTS, records.LAUNCH_COSTS), payloads[Kind.LAUNCH_COSTS]
        ),
        outputs=tables[Kind.OUTPUT],
        payloads=payloads,
        full=bool(header["full"]),
        cut=len(data) % records.FILE_STEP > 0,
        error=int(header["error"]),
    )


def _launch_costs(heads: Records, payloads: list[bytes]) -> list[LaunchCosts]:
    size = records.LAUNCH_COSTS.itemsize
    return [
        LaunchCosts._make([*head, np.frombuffer(payload[size:], records.LAUNCH_COST)])
        for head, payload in zip(heads.tolist(), payloads, strict=True)
        if len(payload) > size
    ]


def _from_version_1(capture: Capture) -> Capture:
    batches, launches = capture1.batches(capture.spans, capture.payloads[Kind.SEQUENCE])
    name, tally, growth = capture1.replaced_waits(
        capture.spans, capture.values("variant"), len(capture.tallies)
    )
    return replace(
        capture,
        spans=capture1.spans(capture.spans),
        batches=batches,
        launches=launches,
        turns=capture1.turns(capture.spans),
        tallies=np.concatenate([capture.tallies, tally]),
        tally_names=[*capture.tally_names, name],
        growth=growth,
    )


def _from_version_2(capture: Capture) -> Capture:
    return replace(capture, tally_names=capture2.tally_names(capture.tally_names))


def _growth(heads: Records, payloads: list[bytes]) -> Records:
    tails = [each[records.GROWTH.itemsize :] for each in payloads]
    entries = np.frombuffer(b"".join(tails), records.GROWTH_ENTRY)
    heads = np.repeat(heads, [len(tail) // records.GROWTH_ENTRY.itemsize for tail in tails])
    rows = np.zeros(len(entries), GROWTH_ROW)
    for source in heads, entries:
        rows[list(source.dtype.names or ())] = source
    return rows


def _text(data: bytes) -> str:
    return data.rstrip(b"\0").decode(errors="replace")


def _note(payload: bytes) -> Note:
    key, _, value = payload[8:].partition(b"\0")
    return Note(struct.unpack_from("<q", payload)[0], _text(key), _text(value))


def _thread_cpu(samples: list[bytes]) -> dict[int, Integers]:
    tails = [sample[records.SAMPLE.itemsize :] for sample in samples]
    tid, cpu = np.frombuffer(b"".join(tails), "<i8").reshape(-1, 2).T
    index = np.repeat(np.arange(len(tails)), [len(tail) // 16 for tail in tails])
    order = np.argsort(tid, kind="stable")
    tids, firsts = np.unique(tid[order], return_index=True)
    rows = np.split(np.column_stack([index, cpu])[order], firsts)[1:]
    return dict(zip(tids.tolist(), rows, strict=True))
