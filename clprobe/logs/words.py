"""Figures and names as they appear in sentences."""

from rich.cells import cell_len, set_cell_size


def ms(value: float) -> str:
    """About three digits, and never an exponent."""
    if value >= 1000:
        return f"{value:,.0f}"
    places = 1 if value >= 10 else 2 if value >= 1 else 4
    return f"{value:.{places}f}".rstrip("0").rstrip(".")


def percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.1f}%" if whole else "-"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def short(name: str, width: int = 60) -> str:
    """Cut from the middle, since names tend to differ at their ends."""
    if cell_len(name) <= width:
        return name
    tail = name[-(width // 4) :]
    return f"{set_cell_size(name, width - 3 - cell_len(tail))}...{tail}"
