"""What differs in a capture of version 2, whose records are laid out as today's.

It has no records of calls or of launches' costs. It needs none, because its library told waits from
work as it went.
"""

# `args` is right to keep an argument that has changed, but version 2 counted that against it.
_RENAMED = {"args/declined/the argument had changed": "args/kept"}


def tally_names(old: list[str]) -> list[str]:
    return [_RENAMED.get(name, name) for name in old]
