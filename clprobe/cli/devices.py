"""clprobe devices: what there is to measure, here and on attached boards."""

import json
import sys
from contextlib import ExitStack
from dataclasses import asdict
from typing import Annotated

import typer

from clprobe.errors import ClprobeError
from clprobe.storage.text import printable


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """List the OpenCL devices of this machine and of attached boards."""
    from clprobe.bench.choose import describe, selector, survey

    with ExitStack() as stack:
        places = list(survey(stack, serial=None, engine=None))
    devices = [choice.device for found, _ in places for choice in found]
    obstacles = "\n".join(str(obstacle) for _, met in places for obstacle in met)

    if as_json:
        print(json.dumps([asdict(device) for device in devices], indent=2))
    else:
        for device in devices:
            print(printable(f"{selector(device)}  {describe(device)}"))
    if not devices:
        raise ClprobeError(obstacles)
    for line in obstacles.splitlines():
        print(printable(line), file=sys.stderr)
