"""Batches, launches and turns for a capture of version 1, which had only spans.

In version 1 a span with kernels stood for a batch. Its signature covered the kernels' names and
local sizes together, and a SEQUENCE record listed the launches of each signature. Queues were not
recorded, and each span carried the turn in which it ended.
"""

import struct
import zlib
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clprobe.formats.records import (
    BATCH,
    GROWTH,
    GROWTH_ROW,
    LAUNCH_ENTRY,
    TALLY,
    TURN,
    BatchFlag,
    Flag,
    Phase,
    TallyKind,
)

_Records = NDArray[Any]
_WAIT_APPLIED = "wait/applied"


def spans(old: _Records) -> _Records:
    """A span had its signature where these two fields now are."""
    made = old.copy()
    made["under_way"] = made["more_waits"] = 0
    return made


def replaced_waits(
    old: _Records, variants: list[str], place: int
) -> tuple[str, _Records, _Records]:
    """The count of replaced waits: its name, its tally for this place, and its growth.

    Version 1 counted nothing. Its only cures were waits, which replaced each wait in their turns.
    """
    cured = [variant for variant, name in enumerate(variants) if name != "original"]
    old = old[np.isin(old["variant"], cured) & (old["flags"] & Flag.WAITED.value > 0)]
    tally, growth = np.zeros(1, TALLY), np.zeros(len(old), GROWTH_ROW)
    tally["kind"], tally["calls"] = TallyKind.COUNT, len(old)
    growth[list(GROWTH.names or ())] = old[list(GROWTH.names or ())]
    growth["tally"], growth["calls"] = place, 1
    return _WAIT_APPLIED, tally, growth


def batches(spans: _Records, sequences: list[bytes]) -> tuple[_Records, dict[int, _Records]]:
    """The batches, and the launches of the first one of each signature."""
    made = _batches(spans[spans["end"] > 0])
    by_signature = dict(map(_sequence, sequences))
    names = {old: zlib.crc32(each["key"].tobytes()) for old, each in by_signature.items()}
    made["signature"] = [names.get(old, old) for old in made["sizes"].tolist()]
    olds, firsts = np.unique(made["sizes"], return_index=True)
    pairs = zip(firsts.tolist(), olds.tolist(), strict=True)
    return made, {number: by_signature[old] for number, old in pairs if old in by_signature}


def turns(spans: _Records) -> _Records:
    """A turn began when the last span of the turn before it ended."""
    spans = spans[spans["end"] > 0]
    spans = spans[np.argsort(spans["end"], kind="stable")]
    turn = spans[["variant", "round"]]
    firsts = np.sort(np.unique(turn, return_index=True)[1])
    made = np.zeros(len(firsts), TURN)
    made[["variant", "round"]] = turn[firsts]
    made["start"][1:] = spans["end"][firsts[1:] - 1]
    return made


def _sequence(payload: bytes) -> tuple[int, _Records]:
    keys, work_items = np.frombuffer(payload[8:], "<u8").reshape(-1, 2).T
    launches = np.zeros(len(keys), LAUNCH_ENTRY)
    launches["key"], launches["work_items"] = keys, work_items
    return struct.unpack_from("<Q", payload)[0], launches


def _batches(spans: _Records) -> _Records:
    """Replays the spans in order. Each thread that launches stands for a queue of its own."""
    has_kernels = spans["kernels"] > 0
    begins = np.where(spans["submitted"] > 0, spans["submitted"], spans["start"])
    order = np.argsort(np.where(has_kernels, begins, spans["end"]), kind="stable")
    made = np.zeros(np.count_nonzero(has_kernels), BATCH)
    pending: dict[int, list[Any]] = defaultdict(list)  # by thread: not known to have finished
    latest: dict[int, Any] = {}  # by thread
    inputs: dict[int, tuple[int, int]] = {}  # by thread: when its next batch began, and its bytes
    count = 0

    for span, begin in zip(spans[order], begins[order].tolist(), strict=True):
        tid, uploaded = int(span["tid"]), int(span["uploaded"])
        if uploaded or span["kernels"]:
            began, earlier = inputs.get(tid, (begin, 0))
            inputs[tid] = began, earlier + uploaded
        if span["kernels"]:
            latest[tid] = made[count]
            _open(latest[tid], count, span, *inputs.pop(tid))
            pending[tid].append(latest[tid])
            count += 1
        if count:
            # A thread that only collects outputs does so for whichever thread launched last.
            batch = latest.get(tid, made[count - 1])
            _follow(batch, span, pending[int(batch["tid"])])
    return made


def _signature(span: Any) -> int:
    return int.from_bytes(span["under_way"].tobytes() + span["more_waits"].tobytes(), "little")


def _open(batch: Any, number: int, span: Any, begin: int, uploaded: int) -> None:
    calls = span["wall"][[Phase.UPLOAD, Phase.ENQUEUE, Phase.OTHER_CALLS]].sum()
    batch["number"], batch["tid"], batch["kernels"] = number, span["tid"], span["kernels"]
    batch["sizes"], batch["uploaded"] = _signature(span), uploaded
    batch["flags"] = BatchFlag.UPLOAD if uploaded else 0
    batch["begin"], batch["end"] = begin, min(max(begin, span["submitted"]) + calls, span["end"])


def _follow(batch: Any, span: Any, pending: list[Any]) -> None:
    """Adds a span's output and wait to the batch that they belong to."""
    if span["downloaded"]:
        batch["flags"] |= BatchFlag.OUTPUT.value
        batch["downloaded"] += span["downloaded"]
        pending[:] = pending or [batch]  # it is done only when this output is
    if not span["flags"] & Flag.WAITED.value:
        return
    is_bare_wait = not span["kernels"] and not span["downloaded"]
    if is_bare_wait and len(pending) > 1:  # double buffering: it waits for the oldest
        pending.pop(0)["done"] = span["end"]
    elif pending:
        batch["flags"] |= BatchFlag.WAITED.value
        for each in pending:
            each["done"] = span["end"]
        pending.clear()
