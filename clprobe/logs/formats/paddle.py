"""PaddlePaddle's Profiling Report: a banner, settings and summaries, then the events.

    Event             Calls   Total   Min.   Max.   Ave.   Ratio.
    thread0::conv2d   20      30      1.2    1.9    1.5    0.75

With a GPU, "CPU Time (Ratio)" and "GPU Time (Ratio)" follow Total. Old versions lack Ratio.
With several threads, a merged report without the thread tags comes first.
"""

import functools
import heapq
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from clprobe.logs.formats import nesting
from clprobe.logs.formats.nesting import EventRow
from clprobe.logs.formats.rows import (
    END,
    HEADLESS_REACH,
    INTEGER,
    NAN,
    NUMBER,
    RowForm,
    check_sum,
    number,
    optional_number,
    scan,
)
from clprobe.logs.table import Activity, LogFormat, LogOp, LogTable, by_type, pair

FORMAT = LogFormat(
    "paddle",
    "PaddlePaddle's Profiling Report",
    "PaddlePaddle",
    "Paddle's times are wall time, added up over threads, and cannot show whether a thread was on "
    'the CPU. Its "CPU Time" column is only wall time less GPU time.',
    {
        Activity.WAITING: re.compile(
            r".*(barrier|(?<![a-z])wait|Wait|listen_and_serv|sync_\w{1,10}_stream).*"
        ),
        Activity.START_UP: re.compile(r"load|load_combine"),
        Activity.TRANSFER: re.compile(r".*(GpuMemcpy|MemoryCopy).*|memcpy\w*|[Ff]etch(_v2)?"),
        Activity.CONTAINER: re.compile(
            r"(.*/)?((while|conditional_block|recurrent|parallel_do|run_program)(_grad|_infer)?"
            r"|(tensorrt|lite)_engine|\w*Executor(::[Rr]un\w*)?|ProfileStep.*)"
        ),
    },
    per_frame=False,
)

_BANNER = re.compile(r"Profiling\s+Report\s*<-")
_HEADING = re.compile(
    r"Event\s+Calls\s+Total\s+(?P<gpu>CPU\s+Time\s*\(Ratio\)\s+GPU\s+Time\s*\(Ratio\)\s+)?"
    r"Min\.?\s+Max\.?\s+Ave\.?(?P<ratio>\s+Ratio\.?)?"
)
_UNIT = re.compile(r"Time\s+unit:\s*(ms|us|ns|s)")
_UNIT_MS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
_BY_TOTAL = re.compile(r"Sorted\s+by\s+total")
_EVENT_SUMMARY = re.compile(r"Event\s+Summary")
_SUMMARY = re.compile(
    rf"Total\s+time:\s*({NUMBER})\s*Computation\s+time.{{1,200}}?overhead\s+Total:\s*({NUMBER})?",
    re.DOTALL,
)
_COPIES = re.compile(rf"GpuMemcpy\s+Calls:\s*\d+\s+Total:\s*({NUMBER})")
_THREAD = re.compile(r"thread(\d{1,9})::")
_PART = rf"\s*\((?:{NUMBER}|{NAN})\)\s*"
_GPU_CELLS = rf"-?{NUMBER}{_PART}({NUMBER}){_PART}"
_ANOTHER_CELL = re.compile(r"[ \t]+\d")


@dataclass(frozen=True)
class _Section:
    settings: str  # from the banner to the heading
    start: int
    end: int
    form: RowForm | None  # None: no row is left to tell the columns by
    headed: bool


def read(text: str) -> Iterator[LogTable]:
    merged = None
    for section in _sections(text):
        for table in _read_section(text, section):
            threaded = bool(table.ops) and table.ops[0].thread is not None
            if merged and threaded:
                _pair_if_same(merged, table)
            merged = None if threaded else table
            yield table


@functools.cache
def _form(gpu: bool, ratio: bool) -> RowForm:
    figures = (
        rf"\s({INTEGER})\s+({NUMBER})\s+{_GPU_CELLS if gpu else '()'}"
        rf"{NUMBER}\s+({NUMBER})\s+({NUMBER})" + (rf"\s+({NUMBER}|{NAN})" if ratio else "()")
    )
    return RowForm(re.compile(figures + END), 5 + 4 * gpu + ratio, _THREAD, _THREAD)


def _sections(text: str) -> Iterator[_Section]:
    marks = heapq.merge(_BANNER.finditer(text), _HEADING.finditer(text), key=re.Match.start)
    settings = ""
    for mark, following in itertools.pairwise(itertools.chain([None], marks, [None])):
        start = mark.end() if mark else 0
        end = following.start() if following else len(text)
        if mark and mark.re is _HEADING:
            form = _form(bool(mark["gpu"]), bool(mark["ratio"]))
            yield _Section(settings, start, end, form, headed=True)
            settings = ""
        elif bare := _guess_form(text, start, min(end, start + HEADLESS_REACH)):
            yield _Section("", start, end, bare, headed=False)
        elif following and following.re is _HEADING:
            settings = text[max(start, end - HEADLESS_REACH) : end]
        elif mark:
            yield _Section("", start, end, None, headed=False)


def _guess_form(text: str, start: int, end: int) -> RowForm | None:
    """Rows without a heading are known by their arithmetic: two in which it holds."""
    for gpu, ratio in itertools.product((True, False), repeat=2):
        form = _form(gpu, ratio)
        rows = itertools.islice(form.figures.finditer(text, start, end), 8)
        if sum(map(_is_surely_a_row, rows)) >= 2:
            return form
    return None


def _is_surely_a_row(row: re.Match[str]) -> bool:
    """Zeros, whole numbers and other tools' percentages can add up by chance."""
    total, average = number(row[2]), row[5]
    if not total or average.isdigit() or row.string.startswith("%", row.end()):
        return False
    return _adds_up(int(row[1]), total, number(average))


def _adds_up(calls: int, total: float, average: float) -> bool:
    return abs(calls * average - total) <= 0.01 * total + 1e-6 * calls


def _read_section(text: str, section: _Section) -> Iterator[LogTable]:
    table = LogTable(FORMAT, "PaddlePaddle", section.start)
    rows, slack = _read_rows(text, section, table)
    if not section.headed:
        table.gaps.append("its heading is missing")
    if not rows:
        table.gaps.append("it has no rows")

    nesting.mark_evident(rows)
    if (end := _end_of_whole(rows, slack)) < len(rows):
        rest = LogTable(FORMAT, table.title, table.offset, gaps=["its heading is missing"])
        yield _fill(table, rows[:end], slack, text, section)
        table, rows, section = rest, rows[end:], replace(section, settings="", headed=False)
    first_tagged = next((at for at, row in enumerate(rows) if row.op.thread is not None), 0)
    if section.headed and first_tagged > 1:
        # An elision took the end of a merged report and the heading of its twin.
        twin = LogTable(FORMAT, table.title, table.offset, gaps=["its heading is missing"])
        yield _fill(table, rows[:first_tagged], slack, text, section)
        table, rows = twin, rows[first_tagged:]
    yield _fill(table, rows, slack, text, section)


def _end_of_whole(rows: list[EventRow], slack: float) -> int:
    """After a thread's ratios add up, and other text, more rows of it are another report's."""
    sums: dict[int | None, float] = defaultdict(float)
    for place, row in enumerate(rows):
        if not row.nested and row.ratio:
            if row.follows_text and abs(sums[row.op.thread] - 1) <= slack < row.ratio:
                return place
            sums[row.op.thread] += row.ratio
    return len(rows)


def _read_rows(text: str, section: _Section, table: LogTable) -> tuple[list[EventRow], float]:
    """The rows, and how far rounding can take the sum of their ratios from one."""
    if not section.form:
        return [], 0.0
    scale = _unit_ms(section)
    rows = []
    unsound = widest = 0
    found = scan(text, section.start, section.end, section.form, table, headed=section.headed)
    for label, gap, match in found:
        count, total, gpu, longest, average, ratio = match.groups()
        calls, total_time = int(count), number(total)
        sound = _adds_up(calls, total_time, number(average))
        # A cell too many or too few shifts the others, and then the figures mean nothing.
        if not label or not (sound or _stands_alone(label, gap, match)):
            table.unreadable_rows += 1
            continue
        unsound += not sound
        if len(ratio) > widest:
            widest = len(ratio)

        tag = _THREAD.search(label)
        name = label[tag.end() :] if tag else label
        op = LogOp(name, name, int(tag[1]) if tag else None, calls, total_time * scale)
        op.max_ms = number(longest) * scale
        if gpu:
            op.gpu_ms = number(gpu) * scale
        follows_text = gap.strip() != label or "\n\n" in gap
        rows.append(EventRow(op, optional_number(ratio), *_layout(gap), follows_text))

    if unsound:
        table.doubts.append(f"Total is not Calls times Ave. in {unsound:,} of its rows")
    return rows, 6e-6 + min(len(rows), 100) * 0.5 * 10 ** -max(widest - 2, 4)


def _layout(gap: str) -> tuple[int, bool]:
    """The blanks before a row's name, and whether a line break precedes them."""
    _, newline, line = gap.rstrip().rpartition("\n")
    line = line.expandtabs(2)
    return len(line) - len(line.lstrip()), bool(newline)


def _stands_alone(label: str, gap: str, match: re.Match[str]) -> bool:
    return gap.split() == [label] and not _ANOTHER_CELL.match(match.string, match.end())


def _unit_ms(section: _Section) -> float:
    unit = _UNIT.search(section.settings)
    return _UNIT_MS[unit[1]] if unit else 1.0


def _fill(
    table: LogTable, rows: list[EventRow], slack: float, text: str, section: _Section
) -> LogTable:
    threads: dict[int | None, list[EventRow]] = {}
    for row in rows:
        if not row.nested:
            threads.setdefault(row.op.thread, []).append(row)
    if any(row.ratio is not None and row.op.total_ms for row in rows):
        _check_ratios(table, threads, slack, text, section)

    parent = None
    for row in rows:
        if row.nested:
            row.op.inside = parent
            table.nested.append(row.op)
        else:
            parent = row.op.name
            table.ops.append(row.op)

    if summary := _SUMMARY.search(section.settings):
        scale = _unit_ms(section)
        table.stated_ms = stated = number(summary[1]) * scale
        table.overhead_ms = number(summary[2]) * scale if summary[2] else None
        if table.complete and not table.doubts:
            check_sum(table, table.read_ms, stated, 1e-4 * stated, "the stated total")
    if copies := _COPIES.search(section.settings):
        table.transfer_ms = number(copies[1]) * _unit_ms(section)
    if None in threads:
        table.title += ", threads merged"
    elif len(threads) > 1:
        table.title += f", {len(threads):,} threads"
    return table


def _check_ratios(
    table: LogTable,
    threads: dict[int | None, list[EventRow]],
    slack: float,
    text: str,
    section: _Section,
) -> None:
    by_total = bool(_BY_TOTAL.search(section.settings))
    can_nest = bool(_EVENT_SUMMARY.search(section.settings))
    squeezed = text.find("  ", section.start, section.end) < 0
    table.stated_ms = 0.0
    sums = []
    for rows in threads.values():
        layout_lost = can_nest and (squeezed or not rows[-1].starts_line)
        nesting.mark_by_figures(rows, slack, by_total, layout_lost)
        top = [row for row in rows if not row.nested]
        if read_ms := sum(row.op.total_ms for row in top):
            ratios = sum(row.ratio or 0.0 for row in top)
            table.stated_ms += read_ms / (ratios or 1)
            sums.append(ratios)
    if sums and min(sums) < 1:
        whose = "a thread's time" if len(threads) > 1 else "the total time"
        check_sum(table, min(sums), 1, slack, whose)
    if sums and max(sums) > 1 + slack:
        table.doubts.append(
            f"its ratios add up to {max(sums):.4g}, so nested or repeated rows may count twice"
        )


def _pair_if_same(merged: LogTable, threaded: LogTable) -> None:
    """The two are one profile if the threads' events are the merged ones, or part of them."""
    whole = {op.name: op for op in merged.ops}
    groups = by_type(threaded.ops)
    shared = [(group, whole[group.type]) for group in groups if group.type in whole]
    if not shared or (merged.complete and len(shared) < len(groups) / 2):
        return
    if any(part.calls > op.calls or part.total_ms > 1.001 * op.total_ms for part, op in shared):
        return
    if threaded.complete:
        calls, stated = sum(group.calls for group in groups), sum(op.calls for op in merged.ops)
        check_sum(threaded, min(calls, stated), stated, 0, "the merged report's calls")
    pair(merged, threaded)
