"""Writing a cure into a copy of the cure library. No compiler is needed: the room is there."""

import hashlib
import io

from elftools.elf.elffile import ELFFile

from clprobe.errors import UsageError
from clprobe.ship.cure import Cure
from clprobe.target.binaries import CURE, binary_path

# native/tracer/shipped/ lays these out. Each text ends with at least one zero byte.
_BLOCK_MARK = b"CLPROBE-CURE-V1\0"
_STRATEGY_BYTES, _DEVICE_TEXT_BYTES, _SONAME_BYTES = 64, 256, 64
_NOTE_HEAD_BYTES = 16  # three numbers and "GNU"


def make_library(cure: Cure, abi: str, file_name: str) -> bytes:
    """A program that links the library will look for it under `file_name`."""
    device = cure.device
    texts = (device.name, device.version, device.driver) if device else ("", "", "")
    block = _padded(cure.strategy, _STRATEGY_BYTES, "Give fewer cures.")
    block += b"".join(_padded(text, _DEVICE_TEXT_BYTES, "Give --any-device.") for text in texts)

    image = bytearray(binary_path(CURE, abi).read_bytes())
    _overwrite(image, image.index(_BLOCK_MARK) + len(_BLOCK_MARK), block)
    soname = _padded(file_name, _SONAME_BYTES, "Give -o a shorter name.")
    _overwrite(image, image.index(CURE.encode().ljust(_SONAME_BYTES, b"\0")), soname)
    _renew_build_id(image)
    return bytes(image)


def _padded(text: str, size: int, advice: str) -> bytes:
    data = text.encode(errors="surrogateescape")
    if len(data) >= size or 0 in data:
        raise UsageError(f"{text!r} does not fit the library's {size - 1} bytes of text. {advice}")
    return data.ljust(size, b"\0")


def _overwrite(image: bytearray, offset: int, data: bytes) -> None:
    image[offset : offset + len(data)] = data


def _renew_build_id(image: bytearray) -> None:
    """So that a crash report tells apart two libraries that differ only in their cure."""
    segments = ELFFile(io.BytesIO(image)).iter_segments("PT_NOTE")
    notes = [note for segment in segments for note in segment.iter_notes()]  # type: ignore[attr-defined]
    [note] = [note for note in notes if note["n_type"] == "NT_GNU_BUILD_ID"]
    digest = hashlib.sha256(image).digest()[: note["n_descsz"]]
    _overwrite(image, note["n_offset"] + _NOTE_HEAD_BYTES, digest)
