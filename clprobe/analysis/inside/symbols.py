"""Naming the functions at addresses in a program's libraries."""

import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from clprobe.analysis.inside.process import file_name
from clprobe.formats.capture.inside import FINGERPRINT_SIZE, CodeMapping, fingerprint
from clprobe.formats.capture.read import Records

# Gives a local copy of one of the target's files, or None.
Fetch = Callable[[str], Path | None]


def fetch_here(path: str) -> Path:
    """A capture has `~` in place of the home folder."""
    return Path(path).expanduser()


# pyelftools would take seconds over each large library's symbols, so NumPy reads those.
_SYMBOL = {
    32: np.dtype([("name", "<u4"), ("value", "<u4"), ("size", "<u4"), ("info", "u1"), ("", "V3")]),
    64: np.dtype([("name", "<u4"), ("info", "u1"), ("", "V3"), ("value", "<u8"), ("size", "<u8")]),
}
_FUNCTION = 2  # a symbol's type, in the low four bits of its info


@dataclass(frozen=True)
class _SymbolTable:
    functions: Records
    strings: bytes

    def names_at(self, address: int) -> Iterator[str]:
        starts, sizes = self.functions["value"], self.functions["size"]
        for at in self.functions["name"][(starts <= address) & (address < starts + sizes)]:
            yield self.strings[at : self.strings.find(0, at)].decode(errors="replace")


class Symbols:
    """Fetches and reads each library once, when a frame first needs it."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._tables: dict[tuple[str, int], list[_SymbolTable]] = {}
        self._names: dict[tuple[CodeMapping, int], str] = {}
        self.unread: list[str] = []  # libraries whose file was missing, or is another by now

    def name(self, mapping: CodeMapping, address: int) -> str:
        """`function (library)`, or `library+offset` where there is no symbol."""
        if (mapping, address) not in self._names:
            library, offset = file_name(mapping.path), address - mapping.bias
            names = [name for table in self._tables_of(mapping) for name in table.names_at(offset)]
            # Of several names for one function, the shortest is as a rule the public one.
            self._names[mapping, address] = (
                f"{_demangled(min(names, key=len))} ({library})"
                if names
                else f"{library}+{offset:#x}"
            )
        return self._names[mapping, address]

    def _tables_of(self, mapping: CodeMapping) -> list[_SymbolTable]:
        key = mapping.path, mapping.fingerprint
        if key not in self._tables:
            is_library = mapping.path.startswith(("/", "~/")) and mapping.fingerprint
            self._tables[key] = self._read(mapping) if is_library else []
        return self._tables[key]

    def _read(self, mapping: CodeMapping) -> list[_SymbolTable]:
        path = self._fetch(mapping.path)
        from elftools.common.exceptions import ELFError  # slow to load, and only for --stacks

        with suppress(OSError, ELFError, lzma.LZMAError, ValueError):
            if path and path.is_file():
                with path.open("rb") as file:
                    if fingerprint(file.read(FINGERPRINT_SIZE)) == mapping.fingerprint:
                        return list(_symbol_tables(file))
        self.unread.append(file_name(mapping.path))
        return []


def _symbol_tables(file: BinaryIO) -> Iterator[_SymbolTable]:
    from elftools.elf.elffile import ELFFile

    elf = ELFFile(file)
    for section in elf.iter_sections():
        if section["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM"):
            symbols = np.frombuffer(section.data(), _SYMBOL[elf.elfclass])
            functions = symbols[symbols["info"] & 15 == _FUNCTION]
            if elf["e_machine"] == "EM_ARM":  # the lowest bit marks Thumb code
                functions["value"] -= functions["value"] % 2
            yield _SymbolTable(functions, elf.get_section(section["sh_link"]).data())
        elif section.name == ".gnu_debugdata":  # where Android keeps a stripped library's symbols
            yield from _symbol_tables(io.BytesIO(lzma.decompress(section.data())))


def _demangled(name: str) -> str:
    # pycxxfilt has no build for Termux or Python 3.10. Names stay mangled there.
    with suppress(ImportError, ValueError):
        from pycxxfilt import demangle

        return demangle(name) or name
    return name
