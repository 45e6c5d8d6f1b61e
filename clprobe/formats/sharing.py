"""Making a result safe to share: it keeps no secret of a command line, and no home folder."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

from clprobe.result import Result
from clprobe.storage import home, secrets

# Nothing that the user typed reaches these, and some are long.
_LEFT_ALONE = frozenset(
    {"device", "events", "steady_events", "operators", "loops", "timeline", "series", "rounds"}
    | {"threads", "calls", "id", "verdict", "format"}
)
# A shorter secret is replaced only after its name, since it may be part of any other text.
_UNMISTAKABLE = 6
_QUOTE = "'\"'\"'"  # a single quote, as it is written between single quotes
_PROMPT = "$ "


def safe_to_share(result: Result) -> Result:
    """Commands still work when pasted, once their placeholders are filled in."""
    placeholders = _placeholders(result)

    def clean(text: str, key: str) -> str:
        for secret, placeholder in placeholders.items():
            text = _without(secret, placeholder, text)
        return _without_home(text, key)

    cleaned: Result = _mapped(result, clean)
    stacks = Counter[str]()
    for stack, samples in result.stacks.items():
        stacks[home.hide(stack)] += samples
    notes = cleaned.notes
    if placeholders:
        listed = ", ".join(sorted(set(placeholders.values())))
        notes = [*notes, f"Secrets are left out. Before you paste a command, fill in {listed}."]
    return replace(cleaned, stacks=dict(stacks), notes=notes)


def _placeholders(result: Result) -> dict[secrets.Secret, str]:
    """Different secrets get different ones, so that commands which differ still do."""
    lines = [result.workload.name, *(case.command or "" for case in result.cases)]
    commands = [result.workload.command, result.conditions.flags]
    commands += [[line] for line in lines[bool(result.workload.command) :]]
    found = [secret for words in commands for secret in secrets.in_words(words)]
    by_value: dict[str, str] = {}
    uses = Counter[str]()
    for secret in found:
        if secret.value not in by_value:
            uses[secret.name] += 1
            number = f"_{uses[secret.name]}" if uses[secret.name] > 1 else ""
            by_value[secret.value] = f"{secrets.PLACEHOLDER}{secret.name.upper()}{number}"
    longest_first = sorted(found, key=lambda secret: -len(secret.value))
    return {secret: by_value[secret.value] for secret in longest_first}


def _without(secret: secrets.Secret, placeholder: str, text: str) -> str:
    if text == secret.value:  # a word of a program's
        return placeholder
    quoted = secret.value.replace("'", _QUOTE)
    spellings = "|".join(map(re.escape, [quoted.replace("'", _QUOTE), quoted, secret.value]))
    before = rf"{re.escape(secret.before)}[\s'\"\\]*" if len(secret.value) < _UNMISTAKABLE else ""
    return re.sub(rf"({before})(?:{spellings})", lambda found: found[1] + placeholder, text)


def _without_home(text: str, key: str) -> str:
    if key in ("command[]", "flags[]"):
        return home.hide(text, home.VARIABLE)
    if key == "command" or text.startswith(_PROMPT):
        return home.hide_in_command(text)
    # In a sentence, a command stands between backticks.
    parts = text.split("`")
    return "`".join(
        home.hide_in_command(part) if place % 2 else home.hide(part)
        for place, part in enumerate(parts)
    )


def _mapped(value: Any, clean: Callable[[str, str], str], key: str = "") -> Any:
    """`clean` gets each text, and its field's name, with [] after it for an item of a list."""
    if isinstance(value, str):
        return clean(value, key)
    if isinstance(value, list) and value and not isinstance(value[0], int | float):
        return [_mapped(item, clean, f"{key}[]") for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in fields(value) if field.name not in _LEFT_ALONE)
        return replace(value, **{n: _mapped(getattr(value, n), clean, n) for n in names})
    return value
