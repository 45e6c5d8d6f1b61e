"""The boxes of a flame graph, from sampled stacks."""

import heapq
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

# Bounds on the page's size. What is left out still counts in the width of its caller.
_MOST_BOXES = 3000
_NARROWEST = 0.001


@dataclass(frozen=True)
class Box:
    name: str
    depth: int  # 0 for the outermost callers
    left: float  # a share of all samples, like width
    width: float
    samples: int

    @property
    def is_opencl(self) -> bool:
        return re.match(r"(PO)?cl[A-Z]", self.name) is not None  # PoCL prefixes its own


def boxes(stacks: Mapping[str, int]) -> list[Box]:
    """The widest boxes. Each lies under its caller, in alphabetical order among its siblings."""
    total = sum(stacks.values())
    if not total:
        return []
    # Widest first, so a caller always comes before its callees. No two share a place.
    pending: list[tuple[int, int, int, str, list[tuple[list[str], int]]]] = []

    def add_callees(through: list[tuple[list[str], int]], depth: int, left: int) -> None:
        by_name = defaultdict(list)
        for names, samples in through:
            if depth < len(names):
                by_name[names[depth]].append((names, samples))
        for name, group in sorted(by_name.items()):
            width = sum(samples for _, samples in group)
            if width >= _NARROWEST * total:
                heapq.heappush(pending, (-width, depth, left, name, group))
                left += width

    add_callees([(stack.split(";"), samples) for stack, samples in stacks.items()], 0, 0)
    found: list[Box] = []
    while pending and len(found) < _MOST_BOXES:
        minus_width, depth, left, name, group = heapq.heappop(pending)
        found.append(Box(name, depth, left / total, -minus_width / total, -minus_width))
        add_callees(group, depth + 1, left)
    return found
