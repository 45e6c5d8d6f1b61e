"""`python -m benchmarks [NAME...]` measures the targets, and exits with 1 if one is missed.

`python -m benchmarks --publish` also makes everything in results/reference/ again.
"""

import importlib
import os
import platform
import re
import sys
from pathlib import Path

import clprobe
from benchmarks.figure import Figure
from clprobe.formats.results import save

_ALL = [path.stem for path in sorted(Path(__file__).parent.glob("[!_]*.py"))]
_ALL.remove("figure")
_REFERENCE = Path(__file__).parents[1] / "results" / "reference"


def _row(figure: Figure) -> str:
    limits = ("at most", figure.at_most), ("at least", figure.at_least)
    target = "".join(f"{words} {limit:g}" for words, limit in limits if limit is not None)
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 100 else f"{figure.value:.2f}"
    return f"| {figure.name} | {value} {figure.unit} | {target}{'' if figure.met else ': MISSED'} |"


def _publish(sections: list[str]) -> None:
    for engine in "pyopencl", "native":
        device = (result := clprobe.run(engine=engine)).device
        words = re.findall(r"[a-z0-9.]+", re.sub(r"\((r|tm)\)", "", device.name.lower()))
        save(result, _REFERENCE / f"{'-'.join(words)}.{engine}.json")
    machine = (
        f"Made by `python -m benchmarks --publish` on {os.cpu_count()} cores of {device.name}, "
        f"with {device.platform} {device.driver} and Python {platform.python_version()}."
    )
    (_REFERENCE / "benchmarks.md").write_text(
        "\n\n".join(["# Benchmarks", machine, *sections]) + "\n"
    )


def main(arguments: list[str]) -> int:
    names = [each for each in arguments if each != "--publish"] or _ALL
    if not set(names) <= set(_ALL):
        sys.exit(f"{__doc__}\nNames: {', '.join(_ALL)}")
    sections, figures = [], []
    for name in names:
        module = importlib.import_module(f"benchmarks.{name}")
        figures += (measured := module.measure())
        table = ["| what | measured | target |", "|---|---|---|", *map(_row, measured)]
        about = (module.__doc__ or "").strip()
        sections.append("\n".join([f"## {name}", "", about, "", *table]))
        print(sections[-1], end="\n\n", flush=True)
    if "--publish" in arguments:
        _publish(sections)
    return not all(figure.met for figure in figures)


sys.exit(main(sys.argv[1:]))
