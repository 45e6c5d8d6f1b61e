"""Small results to be advised on."""

from dataclasses import replace

from clprobe.findings.advice import advise
from clprobe.result import (
    HOST_PARTS,
    Call,
    Case,
    Comparison,
    Conditions,
    CpuMs,
    Device,
    Event,
    Load,
    LoadFigure,
    Result,
    Spread,
    Thread,
    Workload,
)

ADRENO = Device("Adreno", type="gpu", extensions=("cl_qcom_recordable_queues",))
OLD_ADRENO = replace(ADRENO, extensions=())
MALI = Device("Mali", type="gpu", extensions=("cl_khr_command_buffer",))
LAUNCH = "clEnqueueNDRangeKernel"


def case(name="original", versus=None, latency=1.0, **given):
    """80 kernels in a frame of 50 ms. `versus` is its CPU as a multiple of the baseline's."""
    parts = {part: given.pop(part, 0.05) for part in HOST_PARTS}
    total = sum(parts.values())
    figure = LoadFigure(2 * total, total / 4, None)
    if versus is not None:
        verdict = "lower" if versus < 0.97 else "higher" if versus > 1.03 else "inconclusive"
        given["vs_baseline"] = Comparison(
            verdict, versus, versus - 0.03, versus + 0.03, latency, latency - 0.01, latency + 0.01
        )
    made = Case(
        name, 100, 80, None, Spread(50, 50, 50, 50), 50, CpuMs(**parts, host_total=total), total,
        {"wait": 40, "readback": parts["readback"]}, [Thread(1, "main", "caller", total)],
        Load(figure, figure), calls=[Call(LAUNCH, 80, parts["enqueue"], parts["enqueue"])],
    )  # fmt: skip
    return replace(made, **given)


def result(*cases, device=ADRENO, libraries=(), **given):
    workload = Workload("detect", command=["./detect", "my model.mnn"], libraries=[*libraries])
    launched = [Event("api", LAUNCH, 1, 8000, 1, 1, 0, 1, 1)]
    made = Result("trace", True, "", device, workload, Conditions(), [*cases], [], events=launched)
    return advise(replace(made, **given))


def first(*cases, **given):
    return result(*cases, **given).findings[0]
