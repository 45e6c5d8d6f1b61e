"""Which cure a shipped library gets, and on which device it may act."""

from dataclasses import dataclass

from clprobe.errors import ClprobeError, UsageError
from clprobe.findings import commands
from clprobe.result import Case, Device, Result
from clprobe.strategies import cures
from clprobe.strategies.strategy import ORIGINAL, split

_UNPROVED = (
    "Nothing was proved: this strategy was not measured on your program, and its outputs were not "
    "checked. `clprobe trace --strategy auto` does both."
)


@dataclass(frozen=True)
class Cure:
    strategy: str
    device: Device | None  # None for any
    evidence: str  # what was proved, and what was not


def unproved(strategy: str) -> Cure:
    if "," in strategy or split(strategy) == ["auto"]:
        raise UsageError(
            "A library carries one strategy, such as callback+replay. To have clprobe choose it, "
            "run `clprobe trace --strategy auto`, and give ship the result."
        )
    name = cures.parse(strategy).name
    if not _cures_in(name):
        raise UsageError(f"{ORIGINAL} changes nothing. Name a cure, as in --strategy replay.")
    return Cure(name, None, _UNPROVED)


def proved(result: Result, any_device: bool) -> Cure:
    """The strategy that the result recommends."""
    if result.command != "trace":
        raise UsageError(
            f"This is a result of `clprobe {result.command}`, which tries no cure on your program. "
            "Give ship a result of `clprobe trace --strategy auto`, or --strategy without a result."
        )
    case = next((case for case in result.cases if case.name == result.recommended), None)
    name = cures.parse(case.name.partition(" (")[0]).name if case else ORIGINAL
    _refuse_harm(result, _cures_in(name))
    if not case or not _cures_in(name):
        again = commands.trace_again(result, "--strategy", "auto")
        raise ClprobeError(
            "This result recommends no cure, so there is nothing to ship."
            + (f" To try them all:\n  {again}" if again else " Trace with --strategy auto.")
        )
    device = result.device
    if not any_device and not (device.name and device.version and device.driver):
        raise ClprobeError(
            "This result does not say which device and driver it was measured on. Trace again, or "
            "give --any-device."
        )
    return Cure(name, None if any_device else device, _evidence(result, case))


def _cures_in(strategy: str) -> set[str]:
    return set(split(strategy)) - {ORIGINAL}


def _refuse_harm(result: Result, chosen: set[str]) -> None:
    """Harm counts if all of its cures would be shipped, or if it is why none is recommended."""
    for case in result.cases:
        tried = _cures_in(case.name.partition(" (")[0])
        if not tried or (chosen and not tried <= chosen):
            continue
        if case.output_verified is False:
            raise ClprobeError(
                f"{case.name} changed the program's outputs, so it must not be shipped. Trace with "
                "other strategies, or change the program as the report's findings say."
            )
        if case.failure and chosen:
            raise ClprobeError(
                f"With {case.name} the program {case.failure}, so it must not be shipped. Trace "
                "with other strategies."
            )


def _evidence(result: Result, case: Case) -> str:
    why = f": {case.output_check}." if case.output_check else "."
    if case.output_verified:
        return f"Its outputs were checked{why}"
    check = commands.trace_again(result, *commands.auto_among([case.name]))
    advice = f" To check them:\n  {check}" if check and not case.output_check else ""
    return f"Its outputs were not checked{why}{advice}"
