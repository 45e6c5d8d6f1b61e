"""The way from the total to a part, to a call or thread, to a library or ioctl."""

from dataclasses import replace

import pytest

from clprobe.report.sections import breakdown, operators, threads
from clprobe.result import Call, Library, Thread
from tests.invented import factory

CURED = factory.cured()


def outline(case):
    [chart] = breakdown.by_part(CURED, case, in_depth=True)
    return [(bar.depth, bar.label, round(bar.length, 2)) for bar in chart.bars]


def rows(table):
    return [dict(zip([c.name for c in table.columns], r.cells, strict=True)) for r in table.rows]


def test_each_piece_lies_under_what_it_is_part_of():
    assert outline(CURED.cases[0]) == [
        (0, "driver's threads", 6.3),
        (1, "thread submit", 6.3),
        (2, "libdriver.so", 6.2),
        (2, "KGSL_GPU_COMMAND", 3.9),
        (0, "enqueueing", 4.1),
        (1, "clEnqueueNDRangeKernel", 3.3),
        (2, "libdriver.so", 3.1),
        (1, "clFlush", 0.8),
        (0, "your own code", 1.7),
        (1, "2 threads named decode", 1.2),
        (2, "detect", 1.2),
        (1, "between OpenCL calls", 0.5),
        (2, "detect", 0.5),
        (0, "reading back", 0.5),
        (1, "clEnqueueReadBuffer", 0.5),
    ]


def test_the_code_of_a_polling_loop_is_shown_as_waiting():
    case = replace(
        CURED.cases[1],
        cpu_ms=factory.cpu(wait=9.0, app=1.0),
        calls=[Call("clGetEventInfo", 9000, 2.0, 2.0, 2.0, 2.0)],
        habits={"polled": 1.0},
        threads=[Thread(7, "python", "caller", 10.0)],
        libraries=[Library("python3", 8.0, {"7": 8.0})],
        ioctls=[],
    )
    assert outline(case) == [
        (0, "waiting", 9.0),
        (1, "between OpenCL calls", 7.0),
        (2, "python3", 8.0),
        (1, "clGetEventInfo", 2.0),
        (0, "your own code", 1.0),
        (1, "between OpenCL calls", 1.0),
    ]


def test_a_wait_inside_another_call_is_shown_as_waiting():
    calls = [Call("clReleaseMemObject", 1, 9.0, 9.0, 8.0, 8.0)]
    case = replace(CURED.cases[1], cpu_ms=factory.cpu(wait=8.0, other_calls=1.0), calls=calls)
    assert outline(case) == [
        (0, "waiting", 8.0),
        (1, "clReleaseMemObject", 8.0),
        (0, "other OpenCL calls", 1.0),
        (1, "clReleaseMemObject", 1.0),
    ]


def test_a_thread_s_time_is_divided_and_its_cores_are_named():
    busiest = rows(threads.busiest(CURED))[0]
    assert [busiest[name] for name in ("total", "user", "system")] == pytest.approx([6.3, 2.1, 4.2])
    placed = rows(threads.scheduling(CURED))[0]
    assert (placed["waiting for a core"], placed["page faults"], placed["MHz"]) == (0.8, 12, 1785)
    assert placed["cores"] == "2 (70%), 3 (30%)"
    assert not threads.scheduling(factory.trace()).rows


def test_the_gpu_s_kernel_threads_are_kept_apart():
    assert [row["thread"] for row in rows(threads.of_kernel(CURED))] == ["kgsl_worker_thread"]
    assert "kgsl_worker_thread" not in [row["thread"] for row in rows(threads.busiest(CURED))]


def test_launches_of_one_kernel_are_told_apart():
    table = operators.slowest(CURED)
    slowest = rows(table)
    assert [row["device ms"] for row in slowest] == [
        CURED.operators[row["position"] - 1].device_ms for row in slowest
    ]
    assert slowest[0]["device ms"] == max(each.device_ms for each in CURED.operators)
    assert "idle for 12%" in table.notes[0]
