"""Text that comes from outside: names of kernels, threads, devices and operators."""

import unicodedata


def printable(text: str) -> str:
    """One line that cannot move a terminal's cursor, recolour it or reverse its direction."""
    return "".join(char if char.isprintable() else _stand_in(char) for char in text)


def _stand_in(char: str) -> str:
    return " " if unicodedata.category(char) == "Zs" else "\N{REPLACEMENT CHARACTER}"
