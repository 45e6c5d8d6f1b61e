"""Checking that clprobe can be trusted on a device.

A check takes the `DeviceUnderTest`, and returns its evidence, or raises `Failure` or `Skip`.
One fault should fail one check, so a check is skipped when something that it rests on has failed.
"""

import tempfile
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path

from clprobe.bench.choose import describe, open_device
from clprobe.doctor import callbacks, instruments, outputs, tracing
from clprobe.doctor.character import character, measurement
from clprobe.doctor.device_under_test import REPORT_IT, DeviceUnderTest, Failure, Skip, Test
from clprobe.errors import ClprobeError, UsageError
from clprobe.formats.checkup import Callbacks, Check, Checkup
from clprobe.options.doctor import DoctorOptions
from clprobe.result import Device, Result, Workload
from clprobe.target import adb, measuring
from clprobe.target.board import Board
from clprobe.target.facts import Facts

_TESTS: dict[str, Test] = {**outputs.TESTS, **tracing.TESTS, **instruments.TESTS}
_AGAIN = "Put that right, and run `clprobe doctor` again."


def examine(options: DoctorOptions, progress: measuring.Progress = measuring.silent) -> Checkup:
    progress("Looking for the device", None)
    with ExitStack() as stack:
        try:
            choice = stack.enter_context(open_device(options.device, options.serial, "native"))
        except UsageError:
            raise
        except ClprobeError as error:
            return _without_a_device(error)
        tested = DeviceUnderTest(choice)
        tested.checks["library"] = Check("library", "passed", describe(choice.device))
        interrupted = _run_all(tested, progress)

        measured = tested.if_done(measurement)
        result = measured if isinstance(measured, Result) else tested.draft()
        checks = list(tested.checks.values())
        timed = tested.if_done(callbacks.measurement)
        timed = timed if isinstance(timed, Callbacks) else None
        traits = character(result, tested.checks["replay"], timed) if result.cases else None
        private = _private_text(choice.target if isinstance(choice.target, Board) else None)
        return Checkup(checks, traits, result, private, interrupted)


def _run_all(tested: DeviceUnderTest, progress: measuring.Progress) -> bool:
    """Returns whether Ctrl-C cut it short."""
    interrupted = False
    try:
        for number, (name, test) in enumerate(_TESTS.items()):
            progress(f"Checking {name}", number / len(_TESTS))
            tested.checks[name] = _run(name, test, tested)
            if tested.has("failed", name) and (lost := _lost_connection(tested)):
                tested.checks[name] = Check(name, "failed", lost, _AGAIN)
                break
    except KeyboardInterrupt:
        interrupted = True
    for name in _TESTS:
        tested.checks.setdefault(name, Check(name, "skipped", "It was not reached."))
    return interrupted


def _lost_connection(tested: DeviceUnderTest) -> str | None:
    """A pulled cable must not pass for a fault of the driver's, once for every check."""
    try:
        if isinstance(board := tested.choice.target, Board):
            board.shell(":")
    except ClprobeError as error:
        return str(error)
    return None


def _run(name: str, test: Test, tested: DeviceUnderTest) -> Check:
    try:
        return Check(name, "passed", test(tested))
    except Skip as skip:
        return Check(name, "skipped", str(skip))
    except Failure as failure:
        return Check(name, "failed", str(failure), failure.next_step)
    except ClprobeError as error:
        return Check(name, "failed", str(error), _AGAIN)
    except Exception as error:  # a driver's odd figures may break the analysis: worth a report too
        place = traceback.extract_tb(error.__traceback__)[-1]
        detail = f"clprobe's own error: {error!r} at {Path(place.filename).name}:{place.lineno}."
        return Check(name, "failed", detail, REPORT_IT)


def _without_a_device(error: ClprobeError) -> Checkup:
    checks = [
        Check("library", "failed", str(error), _AGAIN),
        *(Check(name, "skipped", "It needs a device.") for name in _TESTS),
    ]
    conditions, _ = measuring.conditions(Facts("", "", 1), "native", None, None)
    result = Result("run", False, "", Device("no device"), Workload("none"), conditions, [], [])
    return Checkup(checks, None, result, _private_text(None, every_board=True))


def _private_text(board: Board | None, every_board: bool = False) -> dict[str, str]:
    """Folders are named here too because one with a space in it does not look like a path."""
    folders = [Path(tempfile.gettempdir()), Path(__file__).parents[1]]
    with suppress(OSError, RuntimeError):
        folders += [Path.cwd(), Path.home()]
    private = {str(folder): "..." for folder in folders if folder.name}
    serials = [board.serial] if board else []
    if every_board:  # the message of a failed search may name any of them
        with suppress(ClprobeError):
            serials = [each.serial for each in adb.parse_devices(adb.call("devices")[1])]
    return private | {serial: "SERIAL" for serial in serials if serial}
