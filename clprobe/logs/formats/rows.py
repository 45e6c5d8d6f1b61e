"""Finding rows in text whose line breaks cannot be trusted.

A row is found by its figures. What lies between two rows' figures is the second row's name,
and before that anything else: an ellipsis, other output, or a row too damaged to match.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from clprobe.errors import UsageError
from clprobe.logs.table import LogTable
from clprobe.storage.text import printable

MAX_ROWS = 2_000_000

# Bounded, so that matching stays linear and no figure overflows.
INTEGER = r"\d{1,15}"
DECIMAL = r"\d{1,15}[.,]\d{1,20}"
NUMBER = r"\d{1,15}(?:[.,]\d{1,20})?(?:[eE][-+]?\d{1,2})?"
NAN = r"-?(?:nan(?:\(ind\))?|inf)"  # a share of a total that is zero
END = r"(?![.,]?\d)"

# How far into a log to look for a table whose heading was cut off.
HEADLESS_REACH = 65_536

_LONGEST_NAME = 2000
_MOST_WORDS = 6
_LONGEST_MESSAGE = 300
_WORDS_A_FIGURE = 3
_FIGURE = re.compile(rf"(?<![^\s(]){NUMBER}(?![^\s,)%])")
_ELLIPSIS = re.compile(r"(?<!\S)[\[(<]?(?:\.{3,40}|[…⋮⋯]{1,20}|。{3,20}|snip(?=[\])>]))")
_DIGIT = re.compile(r"\d")
_LINE = re.compile(r"\S[^\n]*")
_ROW_START = re.compile(rf"\S+\s+(?:[A-Za-z]\w*\s+{DECIMAL}|{NUMBER}(?:\s+\S?\d|\s*\Z))")


@dataclass(frozen=True)
class RowForm:
    figures: re.Pattern[str]  # all of a row that follows its name
    columns: int  # how many numbers that is
    mark: re.Pattern[str] | None = None  # words that only rows have
    name_start: re.Pattern[str] | None = None  # how names begin, where they have a tag
    long_names: bool = False  # names are phrases, and may hold numbers


def number(cell: str) -> float:
    return float(cell.replace(",", "."))


def optional_number(cell: str | None) -> float | None:
    return number(cell) if cell and cell[0].isdigit() else None


def last_match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    found = deque(pattern.finditer(text), maxlen=1)
    return found[0] if found else None


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise UsageError(f"The log has over {MAX_ROWS:,} rows. Cut out the part that matters.")


def scan(
    text: str, start: int, end: int, form: RowForm, table: LogTable, *, headed: bool
) -> Iterator[tuple[str, str, re.Match[str]]]:
    """Yield each row's name, the text since the last row, and its figures. Note the losses."""
    position = start
    for count, match in enumerate(form.figures.finditer(text, start, end)):
        if count >= MAX_ROWS:
            check_row_count(count + 1)
        gap = text[position : match.start()]
        name = gap.strip()
        if " " in name or not name.isprintable() or len(name) > _LONGEST_NAME:
            among_prose = count == 0 and not headed
            rest, name = _split_name(name, form, among_prose)
            if not among_prose:
                _note_losses(rest, form, table)
        yield name, gap, match
        position = match.end()
    _note_last_losses(text, position, end, form, table)


def _split_name(gap: str, form: RowForm, among_prose: bool) -> tuple[str, str]:
    """Names may hold spaces, so take the whole last line unless part of it is something else."""
    line = gap[-_LONGEST_NAME:].rpartition("\n")[2].lstrip()
    tags = list(form.name_start.finditer(line)) if form.name_start else []
    if tags:
        name = line[tags[-1].start() :]
    elif among_prose or not _is_one_name(line, form):
        name = line.split()[-1]
    else:
        name = line
    return gap[: len(gap) - len(name)], printable(" ".join(name.split()))


def _is_one_name(line: str, form: RowForm) -> bool:
    if form.long_names and form.mark:
        return not (form.mark.search(line) or _ELLIPSIS.search(line))
    words = line.split()
    prefixed = any(word.endswith(":") for word in words[:-1])
    return not (
        len(words) > _MOST_WORDS or prefixed or _ELLIPSIS.search(line) or _is_debris(line, form)
    )


def _is_debris(line: str, form: RowForm) -> bool:
    if form.mark and form.mark.search(line):
        return True
    first = _FIGURE.search(line)
    return bool(first and _FIGURE.search(line, first.end())) and not _is_message(line)


def _is_message(line: str) -> bool:
    """Other output may have numbers too, but among many more words than a row has."""
    if len(line) > _LONGEST_MESSAGE:
        return False
    return len(line.split()) > _WORDS_A_FIGURE * len(_FIGURE.findall(line))


def _note_losses(between: str, form: RowForm, table: LogTable) -> None:
    if _ELLIPSIS.search(between):
        _note_ellipsis(table)
    if not (_DIGIT.search(between) or (form.mark and form.mark.search(between))):
        return
    for match in _LINE.finditer(between):
        line = match[0]
        if _is_debris(line, form) or _ROW_START.match(line):
            table.unreadable_rows += _rows_in(line, form)


def _note_last_losses(text: str, start: int, end: int, form: RowForm, table: LogTable) -> None:
    """Prose may follow a table, so only what begins like a row counts, up to the first prose."""
    for match in _LINE.finditer(text, start, end):
        if _ELLIPSIS.match(match[0]):
            _note_ellipsis(table)
        elif _begins_like_row(match[0], form, is_last=end - match.end() <= 1):
            table.unreadable_rows += _rows_in(match[0], form)
        else:
            return


def _begins_like_row(line: str, form: RowForm, is_last: bool) -> bool:
    words = line[:_LONGEST_NAME].split()[: form.columns + 2]
    opening = " ".join(words)
    if len(_FIGURE.findall(opening)) > form.columns // 2:
        return True
    if form.name_start and form.name_start.match(opening):
        return len(words) == 1 or words[1][0].isdigit()  # prose may begin with a name too
    if form.mark and not form.name_start and form.mark.search(opening):
        return True
    return is_last and bool(_ROW_START.match(opening))


def _rows_in(line: str, form: RowForm) -> int:
    """Without line breaks, only the number of figures tells how many rows were damaged."""
    if len(line) < 6 * form.columns:
        return 1
    return max(1, round(sum(1 for _ in _FIGURE.finditer(line)) / form.columns))


def _note_ellipsis(table: LogTable) -> None:
    gap = "rows are elided"
    if gap not in table.gaps:
        table.gaps.append(gap)


def check_sum(table: LogTable, found: float, stated: float, slack: float, what: str) -> None:
    """Hold the rows against a total that the log states. Only so do cleanly cut rows show."""
    if stated > 0 and abs(found - stated) > slack:
        share = 100 * found / stated
        digits = 1 if min(share, abs(share - 100)) > 0.1 else 3
        clause = f"the rows read make up {share:.{digits}f}% of {what}"
        (table.gaps if found < stated else table.doubts).append(clause)


def check_shares(table: LogTable, shares: float, step: float, drift: float = 0.0) -> None:
    """Hold the rows against their own percentages, which are rounded to `step`."""
    if shares:
        table.stated_ms = 100 * table.read_ms / shares
        check_sum(table, shares, 100, 0.005 + step / 2 * len(table.ops) + drift, "the total time")
