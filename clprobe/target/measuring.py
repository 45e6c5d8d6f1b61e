"""What the measuring commands share: progress, checks of arguments, and a result's conditions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timezone
from importlib import metadata

from clprobe.analysis.attribution.load import SOCS, detect_soc, known_soc, load_notes
from clprobe.errors import ClprobeError, IncompleteError, Interrupted, UsageError
from clprobe.formats.capture.cores import UNKNOWN_CORES
from clprobe.result import Conditions, Result
from clprobe.target.facts import Facts

# What is under way, and how much of the whole is done if that is known.
Progress = Callable[[str, float | None], None]


def silent(what: str, done: float | None) -> None:
    """The progress of callers who want none."""


@contextmanager
def keeping(finished: Callable[[], Result | None]) -> Iterator[None]:
    """Ctrl-C or an error inside the block carries the finished part with it, if there is one."""
    try:
        yield
    except KeyboardInterrupt as stop:
        if (result := finished()) is None:
            raise
        raise Interrupted(result) from stop
    except ClprobeError as error:
        if (result := finished()) is None:
            raise
        raise IncompleteError(str(error), result) from error


def check_soc(soc: str | None, kdmips: float | None) -> None:
    if soc is not None and kdmips is not None:
        raise UsageError("Give either --soc or --kdmips, not both.")
    if soc is not None:
        known_soc(soc)


def names(listed: str | Sequence[str]) -> list[str]:
    """From a list, or from the command line's A,B,..."""
    items = listed.split(",") if isinstance(listed, str) else listed
    if not items:
        raise UsageError("--strategy needs at least one name.")
    return [item.strip().lower() for item in items]


def conditions(
    facts: Facts, engine: str, soc: str | None, kdmips: float | None
) -> tuple[Conditions, list[str]]:
    """With any notes that they call for."""
    soc = known_soc(soc) if soc else None if kdmips else detect_soc(facts.soc)
    made = Conditions(
        date=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        clprobe=metadata.version("clprobe"),
        engine=engine,
        system=facts.system,
        cores=facts.cores or 1,
        soc=soc,
        kdmips_total=SOCS[soc].kdmips if soc else kdmips,
    )
    unknown = [] if facts.cores else [UNKNOWN_CORES]
    return made, [*unknown, *load_notes(made)]
