"""Keeping the home folder's path, which names its owner, out of text and commands."""

import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

# Stands for the folder in a program's words.
VARIABLE = "${HOME}"

# A shell's line, in stretches that are in single quotes, in double quotes or in neither.
_STRETCH = re.compile(r"""'[^']*'?|"(?:\\.|[^"\\])*"?|(?:\\.?|[^'"\\])+""", re.DOTALL)


def hide(text: str, replacement: str = "~") -> str:
    """Only as a whole path: not in /mnt/home/me, nor in /home/merlin."""
    with suppress(RuntimeError):  # there is no home folder
        home = Path.home()
        for folder in sorted({str(home), str(home.resolve())} - {home.anchor}, key=len)[::-1]:
            whole = rf"(?:(?<![\w.~}}])|(?<=-[A-Za-z])){re.escape(folder)}(?![\w.-])"
            text = re.sub(whole, lambda _: replacement, text)
    return text


def hide_in_command(line: str) -> str:
    """The line means the same to a shell afterwards."""
    return _expandable(line, hide)


def pasteable(words: Iterable[str]) -> str:
    """A command line, in which the shell will put the home folder back where it was hidden."""
    return _expandable(shlex.join(words), lambda text, home: text.replace(VARIABLE, home))


def _expandable(line: str, replace: Callable[[str, str], str]) -> str:
    spellings = {"'": "'\"$HOME\"'", '"': VARIABLE}

    def within(stretch: re.Match[str]) -> str:
        text = stretch[0]
        replaced = replace(text, spellings.get(text[0], '"$HOME"'))
        return replaced.removeprefix("''") if text != "''" else replaced

    return _STRETCH.sub(within, line)
