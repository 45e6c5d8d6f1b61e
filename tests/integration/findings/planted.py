"""The habits of habits.c, each with the driver that makes it costly and the finding that is due."""

from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).with_name("habits.c")
GPU = {"name": "Simulated GPU", "kernel_us": 200}
# These say nothing against the program, and some depend on what else the machine is doing.
REMARKS = {
    "wait-billed-to-copy", "sleeping-wait", "light-load", "contended", "drift", "stalls",
    "load-changed", "system-time",
}  # fmt: skip


class Planted(NamedTuple):
    knobs: dict
    id: str
    cause: str | None
    others: tuple = ()  # findings that are true too
    frames: int = 20


READ, MAP = "clEnqueueReadBuffer", "clEnqueueMapBuffer"
SPIN = {"spin": 1, "kernel_us": 400}
HABITS = {
    "flushes": Planted({"flush_us": 250, "kernel_us": 500}, "enqueue-bound", "clFlush"),
    "arguments": Planted({"arg_us": 25}, "enqueue-bound", "clSetKernelArg"),
    "local_sizes": Planted({"resize_us": 5000}, "slow-enqueue", "tail"),
    "events": Planted({"leak_ns": 1200}, "leaked-events", "clReleaseEvent", ("memory-growth",)),
    "profiling": Planted({"profiling_us": 200}, "profiling-queue", "CL_QUEUE_PROFILING_ENABLE"),
    "buffers": Planted({"allocate_us": 600}, "object-churn", "clCreateBuffer"),
    "kernels": Planted({"create_kernel_us": 4000}, "object-churn", "clCreateKernel"),
    "builds": Planted({}, "rebuilds", "clBuildProgram", frames=8),
    "queries": Planted({}, "costly-call", "clGetProgramInfo"),
    "waits": Planted({**SPIN, "spin_us": 150}, "too-many-waits", "clFinish"),
    "deep_queue": Planted(
        {**SPIN, "depth": 7}, "queue-full", "clEnqueueNDRangeKernel", ("spinning-wait",)
    ),
    "polling": Planted({}, "spinning-wait", "clGetEventInfo"),
    "gl_release": Planted({**SPIN, "gl_waits": 1}, "spinning-wait", "clEnqueueReleaseGLObjects"),
    "async_read": Planted({**SPIN, "sync_read": 1}, "spinning-wait", READ),
    "round_trips": Planted({}, "round-trips", READ),
    "uploads": Planted({"write_us": 5000}, "upload-bound", "clEnqueueWriteBuffer"),
    "fetching_map": Planted({"map_us": 5000}, "upload-bound", MAP),
    "async_upload": Planted({"staging_us": 4000}, "driver-threads", "known-staging"),
    "mapped_work": Planted({}, "app-bound", MAP),
    "outputs": Planted({"read_us": 700, "kernel_us": 500}, "readback-bound", READ),
    # Whether a thread sleeps is read only four times a second.
    "spare_queue": Planted({"idle_spin": 2}, "idle-spin", "known-idle", frames=170),
    "pool": Planted({}, "busy-app-thread", "resizer"),
    "own_work": Planted({}, "app-bound", None),
    "new_threads": Planted({}, "short-lived-threads", None, ("app-bound",)),
}
