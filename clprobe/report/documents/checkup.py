"""The document that `clprobe doctor` prints."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from clprobe.formats.checkup import NEVER_MS, Callbacks, Character, Checkup
from clprobe.report.blocks import Block, Column, Paragraph, Row, Table, Tone
from clprobe.result import Finding
from clprobe.words import counted, duration, milliseconds, percentage, rounded

_TONES: dict[str, Tone] = {"passed": "plain", "failed": "bad", "skipped": "note"}
_COLUMNS = Column("check"), Column("result"), Column("evidence")
# A driver's build log can fill pages. The file has all of it.
_LONGEST_CELL, _LONGEST_TEXT = 140, 1000


def document(checkup: Checkup, saved: Path | None) -> Iterator[Block]:
    device, conditions = checkup.result.device, checkup.result.conditions
    parts = device.label, f"{device.platform} {device.driver}".strip(), conditions.system
    yield Paragraph(" · ".join(filter(None, parts)), "title")
    rows = [
        Row(
            [check.name, check.status, _in_short(check.detail, _LONGEST_CELL)], _TONES[check.status]
        )
        for check in checkup.checks
    ]
    yield Table("", _COLUMNS, rows)
    yield Paragraph(_verdict(checkup), "bad" if checkup.failed else "answer")
    for check in checkup.failed:
        text = f"{_in_short(check.detail, _LONGEST_TEXT)} {check.next_step}"
        yield Finding(check.name, text, title=f"Failed: {check.name}")
    if checkup.character:
        yield Paragraph("This driver's character", "heading")
        yield from map(Paragraph, _traits(checkup.character))
    if saved:
        yield Paragraph(f"Saved {saved}", "note")
        yield Paragraph("It has no serial number or personal path. Send it with any bug.", "note")


def _in_short(detail: str, most: int) -> str:
    text = " ".join(detail.split())
    return text if len(text) <= most else f"{text[:most]}…"


def _verdict(checkup: Checkup) -> str:
    numbers = Counter(check.status for check in checkup.checks)
    tally = f"{numbers['passed']} passed and {numbers['skipped']} skipped."
    if checkup.failed:
        return f"{counted(numbers['failed'], 'check')} failed, {tally}"
    if checkup.interrupted:
        return f"Interrupted, with no failure so far: {tally}"
    return f"clprobe can be trusted on this device: {tally}"


def _traits(character: Character) -> Iterator[str]:
    habit = {
        True: "It spins while it waits",
        False: "It sleeps while it waits",
        None: "Whether it spins cannot be told here",
    }[character.spins]
    cpu, wall = milliseconds(character.wait_cpu_ms), milliseconds(character.wait_ms)
    yield f"{habit}: {cpu} of CPU in a wait of {wall}."
    if character.callbacks:
        yield _of_callbacks(character.callbacks)
    launch, caller = rounded(character.launch_us), rounded(character.launch_caller_us)
    yield f"A launch costs {launch} µs of CPU, {caller} µs of it on the calling thread."
    if character.flush_us:
        yield f"A flush costs {rounded(character.flush_us)} µs of CPU."
    elif character.flush_us == 0:
        yield "A flush costs too little to measure."
    if character.replayed_launch_us is not None:
        yield f"It can replay: a launch then costs {rounded(character.replayed_launch_us)} µs."
    elif character.replays is False:
        yield "It cannot replay."


def _of_callbacks(callbacks: Callbacks) -> str:
    late = f"A callback comes {milliseconds(callbacks.late_ms)} after the work has ended"
    if callbacks.late_ms >= NEVER_MS:
        late = f"A callback does not come within {duration(NEVER_MS)}"
    if not callbacks.afterwards_pct:
        return f"{late}, and costs nothing afterwards."
    lasting = f"{'about' if callbacks.ended else 'more than'} {duration(callbacks.afterwards_ms)}"
    return (
        f"{late}. Afterwards the driver goes on using {percentage(callbacks.afterwards_pct)} of a "
        f"core for {lasting}, so wait with poll or predict here, and not with callback."
    )
