"""Expected failures. Each message names the cause and the next step."""


class ClprobeError(Exception):
    """Something went wrong that the user can act on."""


class UsageError(ClprobeError):
    """A bad argument or input file."""
