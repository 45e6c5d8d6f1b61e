"""Figures and lists, as they are written in sentences."""

from collections.abc import Sequence


def milliseconds(value: float) -> str:
    return f"{value:.2f} ms" if abs(value) < 1 else f"{value:,.1f} ms"


def duration(ms: float) -> str:
    return milliseconds(ms) if abs(ms) < 1000 else f"{ms / 1000:,.1f} s"


def percentage(value: float) -> str:
    return f"{rounded(value)}%"


def rounded(value: float) -> str:
    """Two significant digits, or the whole number if that has more."""
    return f"{value:,.{0 if abs(value) >= 9.95 else 1 if abs(value) >= 0.995 else 2}f}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def uncapitalised(sentence: str) -> str:
    """To go on from other words. A name such as OpenCL keeps its capitals."""
    first, space, rest = sentence.partition(" ")
    return (first.lower() if first.istitle() else first) + space + rest
