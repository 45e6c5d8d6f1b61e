"""Finding the OpenCL C sources."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def read_kernels(name: str) -> str:
    """The text of one file of kernels, named with or without its `.cl`."""
    installed = _PACKAGE / "kernels"
    folder = installed if installed.is_dir() else _PACKAGE.parent / "kernels"
    return (folder / name).with_suffix(".cl").read_text(encoding="utf-8")
