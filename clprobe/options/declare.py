"""How an option is declared, and the options that several commands have."""

import inspect
import os
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from clprobe.errors import UsageError

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Option:
    """Annotates a field of an options class. A field that is not keyword-only is an argument."""

    metavar: str | None = None  # what stands for the value in --help; a bool has none
    help: str | None = None
    within: tuple[float, float] | None = None  # the least and the most that it may be
    choices: tuple[str, ...] = ()
    spelled: tuple[str, ...] = ()  # only where the flag is not just the field's name

    def check(self, name: str, value: Any) -> None:
        if value is None:
            return
        if self.choices and value not in self.choices:
            raise UsageError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}.")
        if self.within and not self.within[0] <= value <= self.within[1]:
            least, most = self.within
            raise UsageError(f"{name} must be from {least:,} to {most:,}, not {value}.")


class Options:
    """The base of the options classes. It holds every value against its flag."""

    def __post_init__(self) -> None:
        for parameter, flag in declared(type(self)):
            flag.check(spellings(parameter, flag)[0], getattr(self, parameter.name))


def declared(options: Any) -> Iterator[tuple[inspect.Parameter, Option]]:
    """Each field of an options class: as a parameter with its plain type, and its flag."""
    for parameter in inspect.signature(options).parameters.values():
        plain_type, flag = get_args(parameter.annotation)
        yield parameter.replace(annotation=plain_type), flag


def spellings(parameter: inspect.Parameter, flag: Option) -> tuple[str, ...]:
    return flag.spelled or ("--" + parameter.name.replace("_", "-"),)


def flags_given(options: Options, apart_from: Container[str]) -> list[str]:
    """The words that would set these options again: those that are not at their default."""
    words = []
    for parameter, flag in declared(type(options)):
        value = getattr(options, parameter.name)
        if parameter.name not in apart_from and value != parameter.default:
            words += [spellings(parameter, flag)[0], *([] if value is True else [_word(value)])]
    return words


def _word(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


Serial = Annotated[str | None, Option("S", "The board to use, as `adb devices` names it.")]
Soc = Annotated[str | None, Option("NAME", "The SoC, for KDMIPS: sa8155p, for example.")]
Kdmips = Annotated[
    float | None,
    Option("TOTAL", "The KDMIPS of all cores, instead of --soc.", within=(0.1, 100_000)),
]
Stacks = Annotated[bool, Option(help="Sample stacks, for a flame graph and the CPU by library.")]
Output = Annotated[
    StrPath | None,
    Option("RESULT.json", "Default: a new file in results/.", spelled=("--output", "-o")),
]
