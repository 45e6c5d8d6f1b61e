"""The public functions. Each imports its work when called, so that `import clprobe` is quick."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

from clprobe.errors import ClprobeError
from clprobe.options.declare import StrPath, declared
from clprobe.options.run import RunOptions
from clprobe.options.trace import TraceOptions
from clprobe.options.versus import VersusOptions
from clprobe.result import Case, Finding, Result

__all__ = ["Case", "ClprobeError", "Finding", "Result", "load", "run", "trace", "versus"]

_Fields = ParamSpec("_Fields")
_Options = TypeVar("_Options")


def _takes(
    options: Callable[_Fields, _Options],
) -> Callable[[Callable[[_Options], Result]], Callable[_Fields, Result]]:
    """Callers, `help` and type checkers see the fields of `options` as the function's arguments."""

    def decorate(function: Callable[[_Options], Result]) -> Callable[_Fields, Result]:
        @functools.wraps(function)
        def public(*arguments: _Fields.args, **keywords: _Fields.kwargs) -> Result:
            return function(options(*arguments, **keywords))

        parameters = [parameter for parameter, _ in declared(options)]
        public.__signature__ = inspect.Signature(parameters, return_annotation=Result)  # type: ignore[attr-defined]
        public.__annotations__ = {each.name: each.annotation for each in parameters}
        public.__annotations__["return"] = Result
        return public

    return decorate


@_takes(RunOptions)
def run(options: RunOptions) -> Result:
    """Measure a network under several strategies. The arguments are the flags of `clprobe run`.

    Nothing is printed, and nothing is saved without `output`. If the run breaks off after a whole
    round, the ClprobeError or KeyboardInterrupt has the finished rounds as `result`.
    """
    from clprobe.commands.run import measure

    return _saved_if_asked(lambda: measure(options), options.output)


@_takes(TraceOptions)
def trace(options: TraceOptions) -> Result:
    """Run a program and attribute its CPU. The arguments are the flags of `clprobe trace`.

    The program's failure is no error here: see the result's `exit_code` and `complete`.
    """
    from clprobe.commands.trace import measure

    return _saved_if_asked(lambda: measure(options), options.output)


@_takes(VersusOptions)
def versus(options: VersusOptions) -> Result:
    """Compare shell commands, in turns. The arguments are the flags of `clprobe versus`.

    A command's failure is no error here: see its case's `failure`.
    """
    from clprobe.commands.versus import measure

    return _saved_if_asked(lambda: measure(options), options.output)


def load(path: StrPath) -> Result:
    """Open a saved result, or the tracer's capture. It needs no OpenCL."""
    from clprobe.analysis.of_files import open_result

    return open_result(path)


def _saved_if_asked(measure: Callable[[], Result], output: StrPath | None) -> Result:
    from clprobe.formats.saving import measure_and_finish, measure_and_save

    if output is None:
        return measure_and_finish(measure)
    return measure_and_save(measure, Path(output))
