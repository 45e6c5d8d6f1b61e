from pathlib import Path

HERE = Path(__file__).parent
NATIVE = HERE.parents[2] / "native"
# The C that looks inside, without the tracer or the agent around it.
_PATTERNS = "capture opencl sample inside/*"
SOURCES = [str(path) for each in _PATTERNS.split() for path in NATIVE.glob(f"{each}.c")]
PLANTED_STACK = ("run", "outer", "middle", "planted::inner()")


def share_of(stacks, library, *functions):
    """Of the samples, those whose stack goes through these functions of one library."""
    calls = ";".join(f"{name} ({library})" for name in functions)
    return sum(n for stack, n in stacks.items() if calls in stack) / sum(stacks.values())


def calls_by_request(case):
    return {each.request: each.calls for each in case.ioctls}
