"""The shape of the model that a traced program ran."""

from collections import Counter

from clprobe.result import Result
from clprobe.workload.program import Then
from clprobe.workload.shape import Shape, ShapeOp


def traced_shape(result: Result) -> Shape:
    """`result` is a trace with frames."""
    # The stand-in repeats one frame, so a model that runs only now and then is not in it.
    operators = [each for each in result.operators if not each.loop or each.per_frame > 0.5]
    then = [each.then for each in operators]
    if then[-1] != "flush":
        then[-1] = None  # the frame's last wait is the one that strategies replace

    timed = all(each.device_ms is not None for each in operators)
    work = [(each.device_ms or 0.0) if timed else each.work_items for each in operators]
    basis = (
        "Work is shared out by each kernel's time on the device."
        if timed
        else "Work is shared out by each kernel's work-items, since the trace has no device times."
    )
    counts = Counter(then)
    readback = result.workload.readback_bytes
    has_events = result.cases[0].habits.get("launches-with-events", 0) >= len(operators) / 2
    events = ["Each launch asks for an event, as most of the program's do."] * has_events
    return Shape(
        ops=tuple(
            ShapeOp(each.type, its_work, its_then)
            for each, its_work, its_then in zip(operators, work, then, strict=True)
        ),
        frame_ms=result.cases[0].frame_ms.p50 or None,
        upload_bytes=result.workload.upload_bytes or None,
        # Every read fetches the one output, so that together they move as much as the source.
        readback_bytes=readback // (1 + counts["read"]) if readback else None,
        assumptions=(
            basis,
            "Two layout conversions are added to the traced kernels.",
            *_kept(counts),
            *events,
        ),
        has_events=has_events,
    )


def _kept(counts: Counter[Then | None]) -> list[str]:
    plurals: dict[Then, str] = {"flush": "flushes", "wait": "waits", "read": "reads"}
    kept = [
        f"{counts[action]} {action if counts[action] == 1 else plural}"
        for action, plural in plurals.items()
        if counts[action]
    ]
    return [f"Within each frame it keeps the program's {' and '.join(kept)}."] if kept else []
