"""Making the library, or the AAR, that carries a cure into a release build."""

import shlex
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from clprobe.errors import UsageError
from clprobe.formats import results
from clprobe.ship.archive import MODULE, make_archive
from clprobe.ship.cure import Cure, proved, unproved
from clprobe.ship.library import make_library
from clprobe.storage.files import write_atomically
from clprobe.target.binaries import CURE_HEADER
from clprobe.target.local import Local
from clprobe.target.packages import ANDROID_ABIS
from clprobe.words import listed

_LINUX_ABIS = ("linux-arm64", "linux-x86_64")


def ship(
    source: Path | None, strategy: str | None, abis: Sequence[str], any_device: bool, output: Path
) -> list[str]:
    """Returns lines that say what was made, what it rests on, and how to use it."""
    if output.suffix not in (".so", ".aar"):
        raise UsageError(
            "The name after -o must end in .aar, for an app, or in .so, for a program: "
            "-o cure.aar or -o libcure.so."
        )
    if source is not None and strategy is None:
        result = results.load(source)
        cure, measured_abi = proved(result, any_device), result.conditions.abi
    elif strategy is not None and source is None:
        cure, measured_abi = unproved(strategy), ""
    else:
        raise UsageError("Give either a result of `clprobe trace` or --strategy, but not both.")

    abis = list(dict.fromkeys(map(_known_abi, abis)))
    if output.suffix == ".aar":
        abis = abis or list(ANDROID_ABIS)
        usage = _write_archive(cure, abis, output)
    else:
        abis = abis or [measured_abi or _this_machine_s_abi()]
        usage = _write_library(cure, abis, output)
    made = f"Made {output}, with {cure.strategy} built in, for {listed(abis)}."
    return [made, *_where_it_acts(cure, measured_abi, abis), *cure.evidence.split("\n"), "", *usage]


def _known_abi(name: str) -> str:
    """Android's own names will do too, such as arm64-v8a."""
    for abi in *ANDROID_ABIS, *_LINUX_ABIS:
        if name in (abi, ANDROID_ABIS.get(abi)):
            return abi
    raise UsageError(
        f"--abi takes one of {', '.join([*ANDROID_ABIS, *_LINUX_ABIS])}, not {name!r}."
    )


def _write_archive(cure: Cure, abis: Sequence[str], output: Path) -> list[str]:
    if others := [abi for abi in abis if abi not in ANDROID_ABIS]:
        raise UsageError(
            f"An AAR cannot hold a library for {others[0]}. Give --abi one of "
            f"{', '.join(ANDROID_ABIS)}, or make a library with -o libcure.so."
        )
    write_atomically(output, make_archive(cure, abis))
    return [
        "Add it to the app's dependencies, and load it before the framework's library:",
        f'  System.loadLibrary("{MODULE}");',
    ]


def _write_library(cure: Cure, abis: Sequence[str], output: Path) -> list[str]:
    if len(abis) > 1:
        raise UsageError("A library is for one ABI. Give one --abi, or make an AAR: -o cure.aar.")
    write_atomically(output, make_library(cure, abis[0], output.name))
    write_atomically(header := output.with_name(CURE_HEADER.name), CURE_HEADER.read_bytes())
    path = shlex.quote(str(output.absolute()))
    return [
        "Link it into the program, before OpenCL and the framework, or preload it:",
        f"  -L{shlex.quote(str(output.parent))} -Wl,--no-as-needed -l:{shlex.quote(output.name)}",
        f"  LD_PRELOAD={path if abis[0] == _this_machine_s_abi() else shlex.quote(output.name)}",
        f"{header} gives its state and counts, and a switch to turn it off.",
    ]


def _where_it_acts(cure: Cure, measured_abi: str, abis: Sequence[str]) -> list[str]:
    if not (device := cure.device):
        return ["It acts on any device and driver."]
    lines = [
        f"It acts only on {device.label} with driver {device.driver}. Elsewhere it passes every "
        "call on."
    ]
    systems = {abi.partition("-")[0] for abi in abis}
    if measured_abi and measured_abi.partition("-")[0] not in systems:
        lines.append(
            f"That was measured on {measured_abi}, so this library will not meet it. Trace on the "
            "device that it is for, or give --any-device."
        )
    return lines


def _this_machine_s_abi() -> str:
    with closing(Local()) as here:
        return here.facts.abi
