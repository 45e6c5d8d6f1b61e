"""Figures and names as they appear in sentences."""

from rich.cells import cell_len, set_cell_size


def ms(value: float) -> str:
    """About three digits, and never an exponent."""
    if value >= 1000:
        return f"{value:,.0f}"
    places = 1 if value >= 10 else 2 if value >= 1 else 4
    return f"{value:.{places}f}".rstrip("0").rstrip(".")


def percent(part: float, whole: float) -> str:
    share = 100 * part / whole if whole else 0.0
    return "under 0.1%" if 0 < share < 0.05 else f"{share:.1f}%"


def short(name: str, width: int = 60) -> str:
    """Cut from the middle, since names tend to differ at their ends."""
    if cell_len(name) <= width:
        return name
    tail = name[-(width // 4) :]
    return f"{set_cell_size(name, width - 3 - cell_len(tail))}...{tail}"
