"""A reader for each profiler. Each module has `read`, and a FORMAT that says what rows mean."""

from collections.abc import Callable, Iterator

from clprobe.logs.formats import (
    kerneltime,
    mnnbenchmark,
    modulebasic,
    paddle,
    paddlelite,
    tflite,
    timeprofile,
    v2basic,
)
from clprobe.logs.table import LogFormat, LogTable

READERS: dict[LogFormat, Callable[[str], Iterator[LogTable]]] = {
    module.FORMAT: module.read
    for module in (
        mnnbenchmark,
        v2basic,
        timeprofile,
        modulebasic,
        kerneltime,
        tflite,
        paddlelite,
        paddle,
    )
}
