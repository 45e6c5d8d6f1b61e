"""Choosing where to run, and on which device."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from clprobe.bench.engines.launch import choose_engine, list_devices
from clprobe.errors import ClprobeError, UsageError
from clprobe.formats.capture.runtimes import is_pocl
from clprobe.result import Device
from clprobe.target import adb
from clprobe.target.board import Board
from clprobe.target.local import Local


class Choice(NamedTuple):
    target: Local | Board
    engine: str
    device: Device


def matches(spec: str, device: Device) -> bool:
    spec = spec.strip().lower()
    if spec in ("gpu", "cpu"):
        return device.type == spec
    if re.fullmatch(r"[0-9]{1,2}(:[0-9]+)?", spec):
        return device.index in (spec, f"{spec}:0")
    platform = f"{device.platform} {'pocl' if is_pocl(device) else ''}".lower()
    names = device.name, device.model, device.vendor, platform, device.version
    if any(_bare(spec) in _bare(name) for name in names):
        return True
    name = f"{device.name} {device.model}"
    parts = zip(spec.split(":"), device.index.split(":"), (platform, name), strict=False)
    return spec.count(":") == 1 and all(
        part == number if part.isdecimal() else part in text.lower() for part, number, text in parts
    )


def _bare(name: str) -> str:
    """So that adreno640 finds an Adreno(TM) 640."""
    return re.sub(r"\((tm|r)\)|[ -]", "", name.lower())


def survey(
    stack: ExitStack, serial: str | None, engine: str | None
) -> Iterator[tuple[list[Choice], list[ClprobeError]]]:
    """Devices and obstacles: first this machine's, then, only if asked for, the boards'."""
    if serial is None:
        yield _look(stack, [Local()], engine)
    try:
        boards = adb.attached(serial)
    except ClprobeError as error:
        yield [], [error]
        return
    ready = [Board(board.serial) for board in boards if not board.problem]
    found, obstacles = _look(stack, ready, engine)
    yield found, obstacles + [ClprobeError(board.problem) for board in boards if board.problem]


def _look(
    stack: ExitStack, targets: Sequence[Local | Board], engine: str | None = None
) -> tuple[list[Choice], list[ClprobeError]]:
    found, obstacles = [], []
    for target in targets:
        stack.enter_context(closing(target))
        try:
            chosen = choose_engine(engine, target)
            found += [Choice(target, chosen, each) for each in list_devices(target, chosen)]
        except ClprobeError as error:
            obstacles.append(error)
    return found, obstacles


@contextmanager
def open_device(
    spec: str | None, serial: str | None, engine: str | None, any_match: bool = False
) -> Iterator[Choice]:
    """A match on this machine wins. Without a spec: the first GPU, or else the first device."""
    if spec is None and serial is None:
        spec = _default_spec()
    seen: list[Choice] = []
    obstacles: list[ClprobeError] = []
    with ExitStack() as stack:
        for found, met in survey(stack, serial, engine):
            if candidates := [each for each in found if not spec or matches(spec, each.device)]:
                yield _only(candidates, None if any_match else spec)
                return
            seen += found
            obstacles += met
    if not seen and len(obstacles) == 1:
        raise obstacles[0]
    lines = [str(obstacle) for obstacle in obstacles]
    if not seen:
        raise ClprobeError("\n".join(lines))
    others = f"Give --device a name or an index from:{_listing(seen)}"
    raise UsageError("\n".join([f"No device matches {spec!r}.", *lines, others]))


@contextmanager
def open_target(spec: str | None, serial: str | None) -> Iterator[Local | Board]:
    """For commands that need a place but no device: a program picks its own."""
    if spec is not None:
        with open_device(spec, serial, None, any_match=True) as choice:
            yield choice.target
        return
    if serial is not None and (problem := adb.attached(serial)[0].problem):
        raise ClprobeError(problem)
    with closing(Local() if serial is None else Board(serial)) as target:
        yield target


@contextmanager
def open_board(spec: str | None, serial: str | None) -> Iterator[Board]:
    """For what only a board can have, such as an app. With one attached, no flag is needed."""
    boards = adb.attached(serial)
    if spec is not None:
        with ExitStack() as stack:
            found, _ = _look(stack, [Board(each.serial) for each in boards if not each.problem])
        serials = {each.target.serial for each in found if matches(spec, each.device)}
        if not (boards := [each for each in boards if each.serial in serials]):
            raise UsageError(f"No board has a device that matches {spec!r}. Give --serial instead.")
    if len(boards) > 1:
        listing = "".join(f"\n  --serial {shlex.quote(each.serial)}" for each in boards)
        raise UsageError(f"Several boards are attached. Choose one:{listing}")
    if boards[0].problem:
        raise ClprobeError(boards[0].problem)
    with closing(Board(boards[0].serial)) as board:
        yield board


def overlooked_boards(choice: Choice, spec: str | None, command: Sequence[str]) -> list[str]:
    """A warning for each board that is attached while this machine's CPU was taken by default."""
    if spec or _default_spec() or choice.target.serial or choice.device.type != "cpu":
        return []
    try:
        boards = adb.attached(None)
    except ClprobeError:
        return []
    return [
        f"This measures this machine's CPU device, although board {board.serial} is attached. "
        f"{board.problem + ' ' if board.problem else ''}"
        f"For its GPU: {shlex.join([*command, '--serial', board.serial])}"
        for board in boards
    ]


def _default_spec() -> str | None:
    return os.environ.get("PYOPENCL_CTX") or None


def _only(candidates: list[Choice], spec: str | None) -> Choice:
    if len({each.target.serial for each in candidates}) > 1:
        raise UsageError(f"Several boards match. Choose one with --serial:{_listing(candidates)}")
    if spec and len(candidates) > 1:
        raise UsageError(
            f"Several devices match {spec!r}. Give --device an index:{_listing(candidates)}"
        )
    return min(candidates, key=lambda each: each.device.type != "gpu")


def _listing(choices: list[Choice]) -> str:
    return "".join(f"\n  {selector(each.device)}  {describe(each.device)}" for each in choices)


def selector(device: Device) -> str:
    """The flags that choose this device."""
    board = f"--serial {shlex.quote(device.serial)} " if device.serial else ""
    return f"{board}--device {device.index}"


def describe(device: Device) -> str:
    return f"{device.label} ({device.type}; {device.platform} {device.driver})"
