"""Finding passwords, tokens and keys in a command line, by the names and shapes that they have."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

PLACEHOLDER = "FILL_IN_"

# A name is a secret's by how it ends: --api-key and PGPASSWORD are, and --token-file is not.
_SECRET_NAME = re.compile(
    r"""(?: pass(?:word|wd|phrase) | secrets? | token | credentials? | authorization | cookie
          | signature | (?:api|access|secret|private|licen[sc]e|auth|app)key | secret_key_base
          | (?<![a-z]) (?: key | pass | pw | auth | sig | pin | pat | bearer | jwt )
          | _pwd | ^pwd ) $""",
    re.VERBOSE,
)
_USER_FLAGS = ("-u", "--user", "--proxy-user")  # these take user:password
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|<>()])+""", re.DOTALL)
# As in --token=…, TOKEN=…, "token": "…" and X-Api-Key: …. The value follows the match.
_NAMED = re.compile(r"""(?<![\w.-])([\w.-]+)\\?["']?[ ]*[=:][ ]*(?:(?i:bearer|basic|token)[ ]+)?""")
_VALUE = re.compile(r"""'([^']*)'|\\?"((?:\\[^"]|[^"\\])*)|([^\s'"&;#]+)""")
_SHAPES = {
    "password": re.compile(r"://[^\s/:@]*:([^\s/]+)@"),
    "token": re.compile(
        r"""://([^\s/:@]{16,})@ | \b[Bb]earer[ ]+([\w.~+/=-]{8,})
          | \b( (?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|sk_live_|xox[a-z]-|AIza)[\w-]{16,}
              | A[KS]IA[A-Z0-9]{16} | eyJ[\w-]+\.[\w-]+\.[\w-]+ )""",
        re.VERBOSE,
    ),
}
# No secret is a small number, a switch's setting, another flag or a variable still to be expanded.
_HARMLESS = re.compile(
    rf"\d{{0,3}}|(?i:true|false|none|on|off|yes|no)|--.*|\$\w+|\$[({{].*|{PLACEHOLDER}\w+"
)


@dataclass(frozen=True)
class Secret:
    value: str
    name: str  # what it was given as, such as api_key
    before: str  # the text that comes just before it, apart from quotes and spaces


def in_words(words: Sequence[str]) -> Iterator[Secret]:
    """A word may be a whole script, as after `sh -c`."""
    for secret in _candidates(words):
        if not _HARMLESS.fullmatch(secret.value):
            yield secret
    for word in words:
        if len(inner := _split(word)) > 1:
            yield from in_words(inner)


def _candidates(words: Sequence[str]) -> Iterator[Secret]:
    for flag, value in pairwise(words):
        if re.fullmatch(r"-[\w.-]+", flag) and (name := _secret_name(flag)):
            yield Secret(value, name, flag)
        elif flag in _USER_FLAGS and ":" in value:
            user, _, password = value.partition(":")
            yield Secret(password, "password", f"{user}:")
    for word in words:
        for named in _NAMED.finditer(word):
            if name := _secret_name(named[1]):
                yield Secret(_value_after(named), name, named[0].rstrip())
        for name, shape in _SHAPES.items():
            for found in shape.finditer(word):
                group = found.lastindex or 0
                yield Secret(found[group], name, word[found.start() : found.start(group)].rstrip())


def _value_after(named: re.Match[str]) -> str:
    """In a word of its own, the value is all the rest, whatever characters it has."""
    rest = named.string[named.end() :]
    is_own_word = named.start() == 0 and (named[1].startswith("-") or " " not in rest)
    if is_own_word and not rest.startswith(("'", '"')):
        return rest
    value = _VALUE.match(rest)
    return value[value.lastindex or 0] if value else ""


def _secret_name(name: str) -> str | None:
    if name == "PWD":  # the working folder
        return None
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]+", "_", name).strip("_").lower()
    return words if _SECRET_NAME.search(words) else None


def _split(script: str) -> list[str]:
    """Words as they are spelt, so that they can be found again, less any quotes around them."""
    return [re.sub(r"""(?s)^(['"])(.*)\1$""", r"\2", word) for word in _SHELL_WORD.findall(script)]
