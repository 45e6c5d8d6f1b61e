"""Text that comes from outside: files, and names of kernels, threads, devices and operators."""

import math
import unicodedata

# What logs and results are saved as. Latin-1 accepts any bytes and keeps their ASCII, so a file
# with a damaged character still gives its figures.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb18030", "latin_1"]


def decode(data: bytes) -> str:
    """Every byte must fit the encoding. A table is not prose, so its looks are not judged."""
    from charset_normalizer import from_bytes  # here, so that --help does not wait for it

    return str(
        from_bytes(data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS).best()
    )


def printable(text: str) -> str:
    """One line that cannot move a terminal's cursor, recolour it or reverse its direction."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _stand_in(char) for char in text)


def _stand_in(char: str) -> str:
    is_blank = char in "\t\n\r" or unicodedata.category(char).startswith("Z")
    return " " if is_blank else "\N{REPLACEMENT CHARACTER}"
