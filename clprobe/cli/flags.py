"""Flags that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

Serial = Annotated[
    str | None, typer.Option(metavar="S", help="The board to use, as `adb devices` names it.")
]
Soc = Annotated[
    str | None, typer.Option(metavar="NAME", help="The SoC, for KDMIPS: sa8155p, for example.")
]
Kdmips = Annotated[
    float | None, typer.Option(metavar="TOTAL", help="The KDMIPS of all cores, instead of --soc.")
]
Stacks = Annotated[
    bool, typer.Option("--stacks", help="Sample Python and native stacks, for a flame graph.")
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="RESULT.json", help="Default: a new file in results/."),
]
