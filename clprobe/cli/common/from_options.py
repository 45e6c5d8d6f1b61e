"""Turns an options class into a command's flags and arguments."""

import inspect
from collections.abc import Callable, Sequence
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

import typer

from clprobe.options.declare import Option, Options, declared, spellings

Handler = Callable[..., None]


def from_options(options: type[Options]) -> Callable[[Handler], Handler]:
    """The decorated function gets the filled options as its first argument.

    Any further parameters of its own are flags that only the command line has, such as --json.
    """

    def decorate(function: Handler) -> Handler:
        shared = [_for_typer(parameter, flag) for parameter, flag in declared(options)]
        _, *own = inspect.signature(function).parameters.values()

        def command(**values: Any) -> None:
            function(options(**{each.name: values.pop(each.name) for each in shared}), **values)

        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*shared, *own)]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__doc__ = function.__doc__
        return command

    return decorate


def _for_typer(parameter: inspect.Parameter, flag: Option) -> inspect.Parameter:
    metavar = flag.metavar or "|".join(flag.choices) or None
    if parameter.kind is parameter.KEYWORD_ONLY:
        declaration = typer.Option(*spellings(parameter, flag), metavar=metavar, help=flag.help)
    else:
        declaration = typer.Argument(metavar=metavar, help=flag.help)
    return parameter.replace(annotation=Annotated[_as_typed(parameter.annotation), declaration])


def _as_typed(python_type: Any) -> Any:
    """Python callers may have a choice of types. The command line gives the first."""
    if isinstance(python_type, UnionType):
        return _as_typed(get_args(python_type)[0])
    return list[str] if get_origin(python_type) is Sequence else python_type
