"""Text that comes from outside: files, and names of kernels, threads, devices and operators."""

import math
import unicodedata

# What logs and results are saved as. Latin-1 accepts any bytes and keeps their ASCII, so a file
# with a damaged character still gives its figures.
_ENCODINGS = [
    *("utf_8", "gb18030", "latin_1"),
    *("utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"),
]
# The library takes a terminal's escape, bell and backspace for signs of a wrong encoding.
_HIDDEN = bytes.maketrans(b"\x1b\a\b", b"   ")
# Every byte must fit an encoding, but only these are judged for tidiness. A result opens with as
# much ASCII, so a stray symbol further on can never count against UTF-8.
_SAMPLE_BYTES = 80


def decode(data: bytes) -> str:
    """The text in the likeliest encoding."""
    import charset_normalizer  # here, so that --help does not wait for it

    # A table is not prose, so no encoding is ruled out as untidy, or preferred for a language.
    matches = charset_normalizer.from_bytes(
        data.translate(_HIDDEN),
        steps=1,
        chunk_size=_SAMPLE_BYTES,
        threshold=math.inf,
        language_threshold=1,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    return data.decode(matches[0].encoding, "replace").removeprefix("\N{BYTE ORDER MARK}")


def printable(text: str) -> str:
    """One line that cannot move a terminal's cursor, recolour it or reverse its direction."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _stand_in(char) for char in text)


def _stand_in(char: str) -> str:
    is_blank = char in "\t\n\r" or unicodedata.category(char).startswith("Z")
    return " " if is_blank else "\N{REPLACEMENT CHARACTER}"
