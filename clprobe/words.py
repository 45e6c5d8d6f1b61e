"""Figures and lists, as they are written in sentences."""

from collections import Counter
from collections.abc import Iterable, Sequence

from clprobe.result import Coverage

_NEARLY_WHOLE = 0.05  # a mean within this share of a whole number is given as that number


def milliseconds(value: float) -> str:
    return f"{value:.2f} ms" if abs(value) < 1 else f"{value:,.1f} ms"


def duration(ms: float) -> str:
    return milliseconds(ms) if abs(ms) < 1000 else f"{ms / 1000:,.1f} s"


def percentage(value: float) -> str:
    return f"{rounded(value)}%"


def rounded(value: float) -> str:
    """Two significant digits, or the whole number if that has more."""
    return f"{value:,.{0 if abs(value) >= 9.95 else 1 if abs(value) >= 0.995 else 2}f}"


def counted(number: float, noun: str) -> str:
    """As in "1 flush", "1,200 calls" and "0.25 calls"."""
    is_whole = abs(number - round(number)) <= _NEARLY_WHOLE * number
    text = f"{number:,.0f}" if is_whole else rounded(number)
    plural = "es" if noun.endswith(("ch", "sh")) else "s"
    return f"{text} {noun}{plural * (text != '1')}"


def covered(coverage: Coverage) -> str:
    shares = f"{coverage.cpu:.0%} of the CPU and {coverage.kernels:.0%} of the launches"
    return f"{shares} after start-up"


def told_apart(names: Iterable[str]) -> list[str]:
    """A name that repeats gets a number, as in "poll (2)"."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def capitalised(clause: str) -> str:
    """To begin a sentence. Unlike str.capitalize, it leaves names such as SIGSEGV as they are."""
    return clause[:1].upper() + clause[1:]


def uncapitalised(sentence: str) -> str:
    """To go on from other words. A name such as OpenCL keeps its capitals."""
    first, space, rest = sentence.partition(" ")
    return (first.lower() if first.istitle() else first) + space + rest
