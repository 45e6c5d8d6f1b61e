"""Checking that clprobe can be trusted on a device.

A check is a function of the `Patient`. It returns its evidence, or raises `Failure` or `Skip`. One
fault should fail one check, so a check is skipped when something that it rests on has failed.
"""

import tempfile
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path

from clprobe.commands import common
from clprobe.commands.choose import describe, open_device
from clprobe.commands.doctor import instruments, outputs, tracing
from clprobe.commands.doctor.character import character, measurement
from clprobe.commands.doctor.patient import REPORT_IT, Failure, Patient, Skip, Test
from clprobe.errors import ClprobeError, UsageError
from clprobe.options.doctor import DoctorOptions
from clprobe.result import Device, Result, Workload
from clprobe.storage.checkup import Check, Checkup
from clprobe.target import adb
from clprobe.target.board import Board
from clprobe.target.facts import Facts

_TESTS: dict[str, Test] = {**outputs.TESTS, **tracing.TESTS, **instruments.TESTS}
_AGAIN = "Put that right, and run `clprobe doctor` again."


def examine(options: DoctorOptions, progress: common.Progress = common.silent) -> Checkup:
    progress("Looking for the device", None)
    with ExitStack() as stack:
        try:
            choice = stack.enter_context(open_device(options.device, options.serial, "native"))
        except UsageError:
            raise
        except ClprobeError as error:
            return _without_a_device(error)
        patient = Patient(choice)
        patient.checks["library"] = Check("library", "passed", describe(choice.device))
        interrupted = _run_all(patient, progress)

        measured = patient.if_done(measurement)
        result = measured if isinstance(measured, Result) else patient.draft()
        checks = list(patient.checks.values())
        traits = character(result, patient.checks["replay"]) if result.cases else None
        private = _private_text(choice.target if isinstance(choice.target, Board) else None)
        return Checkup(checks, traits, result, private, interrupted)


def _run_all(patient: Patient, progress: common.Progress) -> bool:
    """Returns whether Ctrl-C cut it short."""
    interrupted = False
    try:
        for number, (name, test) in enumerate(_TESTS.items()):
            progress(f"Checking {name}", number / len(_TESTS))
            patient.checks[name] = _run(name, test, patient)
            if patient.has("failed", name) and (lost := _lost_connection(patient)):
                patient.checks[name] = Check(name, "failed", lost, _AGAIN)
                break
    except KeyboardInterrupt:
        interrupted = True
    for name in _TESTS:
        patient.checks.setdefault(name, Check(name, "skipped", "It was not reached."))
    return interrupted


def _lost_connection(patient: Patient) -> str | None:
    """A pulled cable must not pass for a fault of the driver's, once for every check."""
    try:
        if isinstance(board := patient.choice.target, Board):
            board.shell(":")
    except ClprobeError as error:
        return str(error)
    return None


def _run(name: str, test: Test, patient: Patient) -> Check:
    try:
        return Check(name, "passed", test(patient))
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
    conditions, _ = common.conditions(Facts("", "", 1), "native", None, None)
    result = Result("run", False, "", Device("no device"), Workload("none"), conditions, [], [])
    return Checkup(checks, None, result, _private_text(None, every_board=True))


def _private_text(board: Board | None, every_board: bool = False) -> dict[str, str]:
    """Folders are named here too because one with a space in it does not look like a path."""
    folders = [Path(tempfile.gettempdir()), Path(__file__).parents[2]]
    with suppress(OSError, RuntimeError):
        folders += [Path.cwd(), Path.home()]
    private = {str(folder): "..." for folder in folders if folder.name}
    serials = [board.serial] if board else []
    if every_board:  # the message of a failed search may name any of them
        with suppress(ClprobeError):
            serials = [each.serial for each in adb.parse_devices(adb.call("devices")[1])]
    return private | {serial: "SERIAL" for serial in serials if serial}
