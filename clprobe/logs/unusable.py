"""What to do next with a file that is not a profiler's log."""

import re
import shlex
from pathlib import Path

from clprobe.errors import UsageError
from clprobe.formats import results
from clprobe.logs.formats import READERS, fallbacks, mnn
from clprobe.logs.table import LogTable
from clprobe.storage.text import decode

_OPENING_BYTES = 256
_TFLITE_IDENTIFIER = b"TFL3"  # follows four bytes of offset
_TRACE_MNN = f"clprobe trace -- {mnn.ON_OPENCL.replace('MODEL', '{}')}"
# The heading of top, htop, ps or pidstat, on Linux or Android.
_TOP = re.compile(r"\b[PT]ID\b[^\n]{0,120}?(?:%CPU|CPU%)")
_TOP_REACH = 65_536
_ON_A_BOARD = (
    "For a board, push the benchmark and the model there, add --device adreno (or mali) before "
    "the --, and give their paths on the board."
)


def refuse_other_kinds(data: bytes, path: Path | None) -> None:
    """Models, and clprobe's own files, each have a command of their own."""
    name = str(path) if path else "FILE"
    what = str(path) if path else "Standard input"
    file = shlex.quote(f"./{name}" if name.startswith("-") else name)
    suffix = Path(name).suffix.lower()
    if suffix == ".clcap" or results.SIGNATURE.search(decode(data[:_OPENING_BYTES])):
        raise UsageError(
            f"{what} is from clprobe, not a log. Read it with:\n  clprobe report {file}"
        )
    if step := _trace_model(".tflite" if data[4:8] == _TFLITE_IDENTIFIER else suffix, file):
        raise UsageError(f"{what} is a model, not a profiler's log. {step}\n{_ON_A_BOARD}")


def _trace_model(suffix: str, file: str) -> str | None:
    match suffix:
        case ".mnn":
            return f"Trace MNN's own benchmark on it:\n  {_TRACE_MNN.format(file)}"
        case ".tflite":
            return (
                "Trace TFLite's own benchmark on it:\n"
                f"  clprobe trace -- ./benchmark_model --graph={file} --use_gpu=true"
            )
        case ".onnx":
            return (
                "ONNX Runtime has no general OpenCL backend, so convert it for MNN, and trace "
                "MNN's own benchmark on it:\n"
                f"  ./MNNConvert -f ONNX --modelFile {file} --MNNModel {file}.mnn && "
                + _TRACE_MNN.format(f"{file}.mnn")
            )
    return None


def nothing_found(data: bytes, tables: list[LogTable]) -> UsageError:
    if _TOP.search(decode(data[:_TOP_REACH])):
        return UsageError(
            "This is the output of top, not a profiler's log. To see which threads of a running "
            "process use the CPU, and which of them are the driver's, give its name or its id to:"
            "\n  clprobe watch NAME"
        )
    names = [*(known.name for known in (*READERS, fallbacks.FORMAT)), 'a "CPU Load Analysis" block']
    return UsageError(
        "\n  ".join([f"{_problem(data, tables)}\nThe known formats are:", *names])
        + "\nTo measure a program that uses OpenCL, no log is needed:\n  clprobe trace -- PROGRAM"
    )


def _problem(data: bytes, tables: list[LogTable]) -> str:
    if tables:
        unreadable = sum(table.unreadable_rows for table in tables)
        return (
            f"The log has a table from {tables[0].format.name}, but no row that can be read "
            f"({unreadable:,} unreadable). Copy it again, whole."
        )
    text = decode(data)
    if not text or text.isspace():
        return "The log is empty. Some tools print to standard error: add 2>&1 when saving it."
    if "\0" in text[:_OPENING_BYTES]:
        return "This is a binary file, not a log. If it is an archive, unpack it."
    return "No profiler's table was found in the log."
