"""Findings about which operators take the time, and whether they compute in it."""

from clprobe.logs.breakdown import Breakdown, is_one_slow_call
from clprobe.logs.table import UNKNOWN_TYPE, Activity, Group, by_type
from clprobe.logs.words import ms, percent, short
from clprobe.result import Finding
from clprobe.words import listed

_EMBEDDING_GRADIENTS = {"lookup_table_grad", "lookup_table_v2_grad", "embedding_grad"}
_OPTIMISERS = {"sgd", "momentum", "adam", "adamw", "adamax", "adagrad", "adadelta", "rmsprop"}
# A sparse gradient costs about as much as the lookup. A dense one fills the whole table.
_DENSE_RATIO = 3

# Shares of a table's time.
_NOTABLE = 0.1
_LARGE = 0.2
_DOMINANT = 0.25
_CLEAR_MAJORITY = 0.6
# Among a few types, a quarter of the time is no more than an even share.
_ABOVE_EVEN = 1.25

_SLOW_START_MS = 1000
_TYPES_NAMED = 3

_COPIES = {
    Activity.TRANSFER: (
        "copying to and from the GPU",
        "A blocking copy also waits for the GPU's earlier work. Keep data on one side for longer.",
    ),
    Activity.LAYOUT: (
        "copying tensors into another order",
        "Fewer reshapes, transposes and changes of layout in the model would cut it.",
    ),
}


def barriers(breakdown: Breakdown) -> Finding | None:
    waits = breakdown.doing(Activity.WAITING)
    if not waits or sum(map(breakdown.cost, waits)) < _LARGE * breakdown.whole_ms:
        return None
    text = f"{breakdown.share(waits[0])} of {breakdown.whole} is waiting in {short(waits[0].type)}"
    if len(waits) > 1:
        text += f" (and {breakdown.share(*waits[1:])} in other waits)"
    return Finding(
        "barrier-dominates",
        f"{text}, not computing. Faster operators here will not shorten that: look at what is "
        "waited for, such as the parameter server, the network or the slowest trainer.",
        cause=waits[0].type,
        title="Much of the time is waiting",
    )


def copies(breakdown: Breakdown) -> Finding | None:
    sentences, causes = [], []
    for activity, (what, advice) in _COPIES.items():
        groups = breakdown.doing(activity)
        names = [group.type for group in groups[:_TYPES_NAMED]]
        cost = sum(map(breakdown.cost, groups))
        # A summary also counts the copies that lie inside other rows.
        if activity is Activity.TRANSFER and (breakdown.table.transfer_ms or 0) > cost:
            names, cost = [], breakdown.table.transfer_ms or 0
        if breakdown.ranks_work and cost >= _LARGE * breakdown.whole_ms > 0:
            where = f" in {listed([short(name) for name in names])}" if names else ""
            sentences.append(
                f"{percent(cost, breakdown.whole_ms)} of {breakdown.whole} ({ms(cost)} ms) is "
                f"{what}{where}, not computing. {advice}"
            )
            causes += names
    if not sentences:
        return None
    cause = causes[0] if causes else None
    return Finding("copies", " ".join(sentences), cause=cause, title="Much of the time is copying")


def containers(breakdown: Breakdown) -> Finding | None:
    if not (holders := breakdown.doing(Activity.CONTAINER, above=_LARGE)):
        return None
    holder = holders[0]
    text = (
        f"{short(holder.type)} takes {breakdown.share(holder)} of {breakdown.whole}, but it only "
        "holds other operators, and its time includes theirs."
    )
    inner = by_type([op for op in breakdown.table.nested if op.inside == holder.type])
    if work := [group for group in inner if breakdown.activity(group) is Activity.COMPUTING]:
        part = max(work, key=breakdown.cost)
        text += f" Of those, {short(part.type)} computes longest ({breakdown.share(part)})."
    elif inner or breakdown.table.format.per_frame:
        text += " The log does not show their work."
    else:
        text += " Any of them with a row of its own counts twice in the total."
    return Finding("container-op", text, cause=holder.type, title="A large row is only a container")


def dominant_op(breakdown: Breakdown) -> Finding | None:
    heavy = breakdown.doing(Activity.COMPUTING, above=_LARGE)
    leaders = [group for group in heavy if group.type != UNKNOWN_TYPE]
    if not (breakdown.ranks_work and leaders):
        return None
    if dense := _dense_embedding(breakdown):
        return dense
    top, *others = leaders
    even = min(_ABOVE_EVEN / len(breakdown.groups), _CLEAR_MAJORITY)
    if breakdown.cost(top) < max(_DOMINANT, even) * breakdown.whole_ms:
        return None
    text = f"{short(top.type)} takes {breakdown.share(top)} of {breakdown.whole}"
    if others:
        text += f", and {listed([f'{short(g.type)} {breakdown.share(g)}' for g in others])}"
    if parts := [op for op in breakdown.table.nested if op.inside == top.type]:
        part = max(parts, key=breakdown.cost)
        text += f"; the largest part of {short(top.type)} is {short(part.name)}"
        text += f" ({ms(part.total_ms)} ms)"
    if breakdown.known_whole_ms and breakdown.cost(top) > breakdown.whole_ms - breakdown.read_ms:
        gain = "faster kernels pay" if breakdown.on_device else "faster computing pays"
        text += f". That is where {gain} most."
    else:
        text += ". The missing rows may hold more."
    return Finding("dominant-op", text, cause=top.type, title="Where the computing is")


def _dense_embedding(breakdown: Breakdown) -> Finding | None:
    heavy = breakdown.doing(Activity.COMPUTING, above=_NOTABLE)
    gradient = next((group for group in heavy if group.type in _EMBEDDING_GRADIENTS), None)
    optimiser = next((group for group in heavy if group.type in _OPTIMISERS), None)
    if not (gradient and optimiser):
        return None
    lookup = gradient.type.removesuffix("_grad")
    lookup_ms = sum(group.total_ms for group in breakdown.groups if group.type == lookup)
    if _DENSE_RATIO * lookup_ms > gradient.total_ms:
        return None
    return Finding(
        "dominant-op",
        f"{gradient.type} ({breakdown.share(gradient)}) and {optimiser.type} "
        f"({breakdown.share(optimiser)}) take {breakdown.share(gradient, optimiser)} of "
        f"{breakdown.whole}, the sign of dense updates to a large embedding: each step rewrites "
        "all of it. Make the embedding sparse (is_sparse=True, or sparse=True in Paddle 2).",
        cause=gradient.type,
        title="Each step rewrites a whole embedding",
    )


def start_up(breakdown: Breakdown) -> Finding | None:
    if groups := breakdown.doing(Activity.START_UP, above=_NOTABLE):
        reasons = [f"{short(g.type)} ({breakdown.share(g)}, {_why_start_up(g)})" for g in groups]
        text = (
            f"{listed(reasons)} {'looks' if len(groups) == 1 else 'look'} like start-up, not a "
            "cost of each step. Start the profiler after the first step."
        )
        return Finding(
            "start-up-cost", text, cause=groups[0].type, title="The table holds start-up"
        )
    start_up_ms = breakdown.table.start_up_ms or 0
    if start_up_ms < _SLOW_START_MS:
        return None
    text = (
        f"Setting the model up took {start_up_ms / 1000:,.1f} s. That is paid once, not in a frame."
    )
    return Finding("start-up-cost", text, title="Start-up is slow")


def _why_start_up(group: Group) -> str:
    return f"{ms(group.max_ms)} ms in one call" if is_one_slow_call(group) else "reading weights"


def framework_overhead(breakdown: Breakdown) -> Finding | None:
    overhead = breakdown.table.overhead_ms
    if not overhead or not 0 < _DOMINANT * breakdown.whole_ms <= overhead:
        return None
    return Finding(
        "framework-overhead",
        f"{percent(overhead, breakdown.whole_ms)} of {breakdown.whole} is the framework's "
        "overhead, not computation. If that remains after start-up, use larger batches or fuse "
        "operators.",
        title="The framework itself is costly",
    )
