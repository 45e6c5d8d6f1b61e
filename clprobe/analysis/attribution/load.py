"""Load as cockpit teams state it: of one core, of all cores, and in KDMIPS."""

from typing import NamedTuple

from clprobe.errors import UsageError
from clprobe.result import Conditions, LoadFigure


class Soc(NamedTuple):
    kdmips: float  # of all cores; from secondary sources, as vendors publish none
    cores: int


SOCS = {
    "sa8155p": Soc(105, 8),
    "sa8195p": Soc(150, 8),
    "sa8295p": Soc(220, 8),
    "rk3588m": Soc(100, 8),
}


def known_soc(name: str) -> str:
    if name.lower() not in SOCS:
        raise UsageError(
            f"The SoC {name!r} is unknown. Give --soc one of {', '.join(SOCS)}, "
            "or give its total with --kdmips."
        )
    return name.lower()


def detect_soc(description: str) -> str | None:
    # Parts report themselves with or without the final letter.
    return next((name for name in SOCS if name.rstrip("mp") in description.lower()), None)


def load_figure(single_core_pct: float, conditions: Conditions) -> LoadFigure:
    multi = single_core_pct / max(conditions.cores, 1)
    total = conditions.kdmips_total
    return LoadFigure(single_core_pct, multi, multi / 100 * total if total else None)


def load_notes(conditions: Conditions) -> list[str]:
    soc = SOCS.get(conditions.soc or "")
    if not soc or soc.cores == conditions.cores:
        return []
    return [
        f"KDMIPS shares the {conditions.soc}'s total among the {conditions.cores} cores seen here, "
        f"but that SoC has {soc.cores}. Give these cores' own total with --kdmips."
    ]
