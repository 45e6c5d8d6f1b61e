"""Text that comes from outside: names of kernels, threads, devices and operators."""


def printable(text: str) -> str:
    """One line that cannot move a terminal's cursor, recolour it or reverse its direction."""
    return "".join(char if char.isprintable() else "\N{REPLACEMENT CHARACTER}" for char in text)
