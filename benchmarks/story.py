"""How often a story is told of noise alone, and how often a planted one is missed or misplaced."""

from collections.abc import Callable

from benchmarks.figure import Figure
from clprobe.result import Result
from tests.invented.stories import Story, told

_NOISY, _PLANTED = 200, 50  # invented programs
_NEAR = 3  # frames


def _misses(plant: Callable[[Story], int], found_ms: Callable[[Result], float | None]) -> float:
    missed = 0
    for seed in range(1000, 1000 + _PLANTED):
        place = plant(story := Story(seed))
        ms = found_ms(story.result())
        missed += ms is None or abs(story.frame_at(ms) - place) > _NEAR
    return 100 * missed / _PLANTED


def _first_stall(result: Result) -> float | None:
    return result.stalls.at_ms[0] if result.stalls else None


def _step(result: Result) -> float | None:
    return result.load_change.start_ms if result.load_change else None


def _leak(result: Result) -> float | None:
    return result.memory.growing_from_ms if result.memory else None


def measure() -> list[Figure]:
    alarms = sum(bool(told(Story(seed).result())) for seed in range(2000, 2000 + _NOISY))
    misses = {
        "stalls": _misses(lambda story: story.plant_stalls()[0], _first_stall),
        "steps": _misses(lambda story: story.plant_step() - 1, _step),
        "leaks": _misses(Story.plant_leak, _leak),
    }
    return [
        Figure(
            "programs with noise alone that get a finding", 100 * alarms / _NOISY, "%", at_most=5
        ),
        *(
            Figure(f"planted {kind} not placed within {_NEAR} frames", share, "%", at_most=5)
            for kind, share in misses.items()
        ),
    ]
