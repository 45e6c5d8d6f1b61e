"""Finding when the load stepped or crept, and what it was on either side.

The steady state is cut into blocks of equal time. A change is looked for in the blocks' load, then
in their CPU a frame, and then in their period, since any of these can change without the others.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.attribution.usage import WINDOW, Usage
from clprobe.analysis.clocks import Curve, Floats, in_windows
from clprobe.analysis.story.trends import Shift, find_shift, place_of_step
from clprobe.formats.capture.read import Integers, Records
from clprobe.result import HOST_PARTS, PHASES, Level, LoadChange, Sensor

_MOST_BLOCKS = 96
_LEAST_PIECES = 3  # in a block
_SHORTEST_LEVEL = 3, 250 * MS  # in blocks, and in time
_RATIO = 1.25  # of the higher level to the lower
_SPELL_RATIO = 1.5
_LEAST_LOAD = 0.02  # of a core: less than this comes and goes with the state of the caches
# Frames that get lighter this early, as a share and in time, are caches and allocators warming up.
_SETTLING = 0.2, 3000 * MS
_MOST_PLACES = 4000  # at which a step's exact place is looked for

# The columns of a table that has a row for each stretch of time.
_LENGTH, _FRAMES, _READY = range(3)
_CPU = slice(3, 3 + len(HOST_PARTS))
_WALL = slice(_CPU.stop, _CPU.stop + len(PHASES))

Quantity = Callable[[Floats], Floats]  # of each row of such a table


@dataclass(frozen=True)
class Course:
    """A process's steady state, in the smallest pieces that can be measured."""

    pieces: Records  # windows, in order. What is not the baseline's usual work is in none.
    frame_ends: Integers  # of all frames. Pieces after the last have frames that are not known.
    measure: Callable[[Records], Usage]
    ready: Curve


def find_change(course: Course, sensors: Sequence[Sensor], origin: int) -> LoadChange | None:
    pieces = course.pieces
    elapsed = np.cumsum(pieces["end"] - pieces["start"])
    if (count := min(len(pieces) // _LEAST_PIECES, _MOST_BLOCKS)) < 2 * _SHORTEST_LEVEL[0]:
        return None
    _, block = np.unique((elapsed - 1) * count // elapsed[-1], return_inverse=True)
    firsts = np.flatnonzero(np.diff(block, prepend=-1))
    table = _table(course, pieces, block)
    shortest = max(_SHORTEST_LEVEL[0], round(_SHORTEST_LEVEL[1] * len(table) / elapsed[-1]))
    edges = np.r_[pieces["start"][firsts], pieces["end"][-1]]

    for quantity in _load, _cpu_a_frame, _period:
        values = quantity(table)
        if not np.isfinite(values).all() or not (shift := find_shift(values, shortest)):
            continue
        sides = _sides(shift, len(table))
        totals = np.array([table[side].sum(axis=0) for side in sides])
        if not _matters(quantity, totals, _SPELL_RATIO if shift.shape == "spell" else _RATIO):
            continue
        start, end = int(edges[shift.first]), int(edges[shift.stop])
        is_early = end - edges[0] <= min(_SETTLING[0] * (edges[-1] - edges[0]), _SETTLING[1])
        if is_early and _has_eased(totals):
            continue
        if shift.shape != "creep":
            start, end = (_exactly(course, quantity, edges, at) for at in (shift.first, shift.stop))
        before, after = (
            _level(
                row, sensors, (edges[side[0]] - origin) / MS, (edges[side[-1] + 1] - origin) / MS
            )
            for row, side in zip(totals, sides, strict=True)
        )
        frame = int(np.searchsorted(course.frame_ends, start, "right"))
        return LoadChange(
            shift.shape,
            (start - origin) / MS,
            (end - origin) / MS,
            frame if frame < len(course.frame_ends) else None,
            before,
            after,
        )
    return None


def _table(course: Course, pieces: Records, row_of_piece: Integers) -> Floats:
    """Pieces of one row that touch are measured as one window."""
    is_first = np.diff(row_of_piece, prepend=-1) > 0
    is_first[1:] |= pieces["start"][1:] != pieces["end"][:-1]
    windows = np.zeros(np.count_nonzero(is_first), WINDOW)
    windows["start"], windows["end"] = (
        pieces["start"][is_first],
        pieces["end"][np.roll(is_first, -1)],
    )
    usage = course.measure(windows)
    before, upto = (
        np.searchsorted(course.frame_ends, windows[e], "right") for e in ("start", "end")
    )
    is_known = windows["end"] <= course.frame_ends.max(initial=0)
    walls = [usage.walls[phase] for phase in PHASES[1:]]
    columns = [
        usage.lengths,
        np.where(is_known, upto - before, np.nan),
        in_windows(course.ready, windows),
        *(usage.parts[part] for part in HOST_PARTS),
        usage.lengths - sum(walls),  # the program's own time is what the calls leave
        *walls,
    ]
    return np.column_stack([np.bincount(row_of_piece[is_first], each) for each in columns])


def _load(table: Floats) -> Floats:
    return np.asarray(table[:, _CPU].sum(axis=1) / table[:, _LENGTH])


def _period(table: Floats) -> Floats:
    return np.asarray(table[:, _LENGTH] / np.maximum(table[:, _FRAMES], 1))


def _cpu_a_frame(table: Floats) -> Floats:
    return _load(table) * _period(table)


def _sides(shift: Shift, count: int) -> tuple[Integers, Integers]:
    """The blocks at each level. Those next to a step are left out, since one of them holds it."""
    if shift.shape == "creep":
        few = max(count // 24, 2)
        return np.arange(max(shift.first, few)), np.arange(min(shift.stop, count - few), count)
    stop = shift.stop - 1 if shift.shape == "spell" else count
    return np.arange(shift.first - 1), np.arange(shift.first + 1, stop)


def _matters(quantity: Quantity, sides: Floats, least_ratio: float) -> bool:
    """Whether the change is large, and is not just that others took the program's core."""

    def is_large(values: Floats, ratio: float = least_ratio) -> bool:
        return bool(values.max() >= ratio * values.min())

    values, period = quantity(sides), _period(sides)
    share_of_core = np.ptp(values) / (period.max() if quantity is _cpu_a_frame else 1)
    if not is_large(values) or (quantity is not _period and share_of_core < _LEAST_LOAD):
        return False
    # Waiting for a core makes frames longer and takes CPU from a spin, but it adds no work.
    cpu, ready = (sides[:, each].T / sides[:, _LENGTH] for each in (_CPU, _READY))
    work = (cpu.sum(axis=0) - cpu[HOST_PARTS.index("wait")]) * period
    if (
        quantity is not _period
        and is_large(work, _RATIO)
        and np.ptp(work) > _LEAST_LOAD * period[0]
    ):
        return True
    if quantity is _period:
        return not np.diff(ready * period)[0] / np.diff(period)[0] > 0.5
    lost = -np.diff(_load(sides))[0]
    return not (lost * np.diff(ready)[0] > 0 and np.ptp(ready) > abs(lost) / 2)


def _has_eased(sides: Floats) -> bool:
    return not any(
        after > _RATIO * before for before, after in (_period(sides), _cpu_a_frame(sides))
    )


def _exactly(course: Course, quantity: Quantity, edges: Integers, block: int) -> int:
    """When a step came, given the block that it is known to be near the start of."""
    pieces = course.pieces
    start, end = edges[max(block - 2, 0)], edges[min(block + 2, len(edges) - 1)]
    near = pieces[(start <= pieces["start"]) & (pieces["end"] <= end)]
    row = np.arange(len(near)) * min(len(near), _MOST_PLACES) // len(near)
    place = place_of_step(quantity(_table(course, near, row)))
    return int(near["start"][np.searchsorted(row, place)])


def _level(row: Floats, sensors: Sequence[Sensor], start_ms: float, end_ms: float) -> Level:
    shares = np.maximum(100 * row[_CPU] / row[_LENGTH], 0)
    readings = {
        each.name: float(np.interp(np.linspace(start_ms, end_ms), each.time_ms, each.values).mean())
        for each in sensors
        if each.values
    }
    level = Level(float(shares.sum()), dict(zip(HOST_PARTS, shares.tolist(), strict=True)))
    if row[_FRAMES] > 0:  # and so known
        walls = np.maximum(row[_WALL], 0) / row[_FRAMES] / MS
        period = float(row[_LENGTH] / row[_FRAMES] / MS)
        by_phase = dict(zip(PHASES, walls.tolist(), strict=True))
        level = replace(level, period_ms=period, wall_ms=by_phase)
    return replace(level, sensors=readings)
