"""Which rows of a Paddle table lie inside others, and so must not be added again.

Paddle shows this by indentation, which pasting often destroys. The figures can restore it:
the ratios of a thread's top-level rows add up to one.
"""

import itertools
from collections import deque
from collections.abc import Iterator

import msgspec

from clprobe.logs.table import LogOp

_INDENT = 2
_TRIALS_A_ROW = 20  # keeps the search for nested rows linear


class EventRow(msgspec.Struct, gc=False):
    op: LogOp
    ratio: float | None
    indent: int  # or, with no line break before the row, the blanks before it
    starts_line: bool
    follows_text: bool  # or an empty line
    nested: bool = False


def mark_evident(rows: list[EventRow]) -> None:
    """Mark the rows that indentation or their names give away."""
    margin = min((row.indent for row in rows if row.starts_line), default=0)
    thread = None
    seen = set()
    for row in rows:
        op = row.op
        untagged = op.thread is None and thread is not None
        if untagged:
            op.thread = thread
        thread = op.thread
        indented = row.starts_line and row.indent >= margin + _INDENT
        row.nested = indented or untagged or op.name.rpartition("/")[0] in seen
        seen.add(op.name)


def mark_by_figures(rows: list[EventRow], slack: float, by_total: bool, layout_lost: bool) -> None:
    """Mark the rows without which one thread's ratios add up. `rows` are those not yet marked."""
    if abs(_ratios(rows) - 1) <= slack or (_ratios(rows) < 1 and not layout_lost):
        return
    out_of_order = _out_of_order(rows) if by_total else set()
    copies = {index for index, row in enumerate(rows) if index and "GpuMemcpy" in row.op.name}
    excess = _ratios(rows) - 1
    for guess in _guesses(rows, out_of_order, copies, excess, slack):
        if abs(_ratios([rows[index] for index in guess]) - excess) <= slack:
            break
    else:
        # Nothing adds up, so the table is cut as well. The order and the names still hold.
        guess = out_of_order | copies if layout_lost else set()
    for index in guess:
        rows[index].nested = True


def _guesses(
    rows: list[EventRow], out_of_order: set[int], copies: set[int], excess: float, slack: float
) -> Iterator[set[int]]:
    """Sets of rows that may be the nested ones, the likeliest first."""
    # Line breaks that became spaces leave the indentation behind as a wider gap.
    gap = min((row.indent for row in rows[1:]), default=0)
    yield {index for index, row in enumerate(rows) if index and row.indent >= gap + _INDENT}
    yield out_of_order | copies
    yield copies
    yield out_of_order

    rest = excess - _ratios([rows[index] for index in out_of_order])
    ratios = {
        index: row.ratio
        for index, row in enumerate(rows)
        if index and index not in out_of_order and row.ratio and row.ratio <= rest + slack
    }
    yield out_of_order | _run_adding_up(ratios, rest, slack)
    choices = itertools.chain.from_iterable(
        itertools.combinations(ratios, size) for size in range(1, 7)
    )
    for choice in itertools.islice(choices, min(_TRIALS_A_ROW * len(rows), 20_000)):
        if abs(sum(ratios[index] for index in choice) - rest) <= slack:
            yield out_of_order | set(choice)
            return


def _run_adding_up(ratios: dict[int, float], target: float, slack: float) -> set[int]:
    """The parts of one event are neighbours, however many there are."""
    run: deque[int] = deque()
    total = 0.0
    for index, ratio in ratios.items():
        run.append(index)
        total += ratio
        while run and total > target + slack:
            total -= ratios[run.popleft()]
        if total >= target - slack:
            return set(run)
    return set()


def _out_of_order(rows: list[EventRow]) -> set[int]:
    """Top-level rows descend and outweigh their parts, so none is smaller than a later row."""
    found = set()
    largest_later = 0.0
    for index in range(len(rows) - 1, 0, -1):
        total = rows[index].op.total_ms
        if total < largest_later:
            found.add(index)
        else:
            largest_later = total
    return found


def _ratios(rows: list[EventRow]) -> float:
    return sum(row.ratio or 0.0 for row in rows)
