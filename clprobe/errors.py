"""Expected failures. Each message names the cause and the next step."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # --help does not need it
    from clprobe.result import Result


class ClprobeError(Exception):
    """Something went wrong that the user can act on."""


class UsageError(ClprobeError):
    """A bad argument or input file."""


class IncompleteError(ClprobeError):
    """A measurement broke off. `result` holds what had been finished."""

    def __init__(self, message: str, result: "Result") -> None:
        super().__init__(message)
        self.result = result


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a measurement. `result` holds what had been finished."""

    def __init__(self, result: "Result") -> None:
        super().__init__()
        self.result = result
