"""Figures a frame that are fair when frames differ in their work.

A model that runs now and then falls into one strategy's turn and misses the next one's. As they
were measured, those turns would differ by luck. So each cost of a window is scaled to what it would
have been if all of the window's frames had had the average number of launches. Interruptions
are shared out among all the frames for the same reason.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from clprobe.analysis.attribution.usage import Usage, per_window
from clprobe.analysis.clocks import Floats
from clprobe.formats.capture.read import Records

_Key = TypeVar("_Key")
_SHARES = np.linspace(0, 1, 101)
# Where a strategy's own turns say little, the other strategies' decide; and where none do, a half.
_WEIGHT_OF_OTHERS = 0.05
_WEIGHT_OF_HALF = 1e-4


def evened_out(usage: Usage, work: Floats) -> Usage:
    """`work` is each window's launches, divided by those of an average frame."""
    frames = per_window(usage.windows, usage.frames["end"])
    if np.allclose(work, frames):
        return usage

    def even(cost: Floats) -> Floats:
        return even_cost(usage.windows, cost, frames, work)

    parts = {name: even(cost) for name, cost in usage.parts.items()}
    return replace(
        usage,
        lengths=even(usage.lengths),
        parts=parts,
        walls={name: even(cost) for name, cost in usage.walls.items()},
        process=usage.process + sum(parts.values()) - sum(usage.parts.values()),
        threads={tid: even(cost) for tid, cost in usage.threads.items()},
        as_measured=usage,
    )


def with_share_of(usage: Usage, interruptions: Usage, frames: int) -> Usage:
    """Gives each frame of the windows its share of what belongs to all `frames` alike."""
    share = per_window(usage.windows, usage.frames["end"]) / frames

    def shared(own: Mapping[_Key, Floats], common: Mapping[_Key, Floats]) -> dict[_Key, Floats]:
        return {key: cost + share * common[key].sum() for key, cost in own.items()}

    return replace(
        usage,
        lengths=usage.lengths + share * interruptions.lengths.sum(),
        parts=shared(usage.parts, interruptions.parts),
        walls=shared(usage.walls, interruptions.walls),
        process=usage.process + share * interruptions.process.sum(),
        threads=shared(usage.threads, interruptions.threads),
        as_measured=usage.as_measured or usage,
    )


def with_interrupted(usage: Usage, interruptions: Records, frames: Records) -> Usage:
    """Adds those of `frames` that were interrupted, and so are in no strategy's windows."""
    places = np.unique(np.searchsorted(frames["end"], interruptions["end"]))
    interrupted = frames[places[places < len(frames)]]
    return replace(usage, frames=np.r_[usage.frames, interrupted[interrupted["variant"] < 0]])


def even_cost(windows: Records, cost: Floats, frames: Floats, work: Floats) -> Floats:
    """One share of a cost follows the launches, and the rest comes with every frame.

    That share is chosen, for each strategy, so that its turns come out most alike. A single
    strategy's total stays exactly as it was.
    """
    variants, turn = windows["variant"], windows["round"]
    places = [np.flatnonzero(variants == each) for each in np.unique(variants)]
    scatters = [_scatter(turn[own], cost[own], frames[own], work[own]) for own in places]
    common = _WEIGHT_OF_OTHERS * sum(scatters) + _WEIGHT_OF_HALF * (_SHARES - 0.5) ** 2

    evened = cost.copy()
    for own, scatter in zip(places, scatters, strict=True):
        worth = frames[own] + _SHARES[np.argmin(scatter + common)] * (work[own] - frames[own])
        scaled = cost[own] * frames[own] / worth
        total = cost[own].sum() * frames[own].sum() / worth.sum()
        # What scaling each window has added to the total is taken off again, evenly.
        evened[own] = scaled + (total - scaled.sum()) * frames[own] / frames[own].sum()
    return evened


def _scatter(turn: Records, cost: Floats, frames: Floats, work: Floats) -> Floats:
    """For each share, how much one strategy's turns then differ in their cost a frame."""
    turn = np.unique(turn, return_inverse=True)[1]
    cost, frames, work = (np.bincount(turn, each).astype(float) for each in (cost, frames, work))
    if cost.sum() <= 0:
        return np.zeros(len(_SHARES))
    a_frame = cost / (frames + np.outer(_SHARES, work - frames))
    return np.asarray(len(cost) * a_frame.var(axis=1) / np.maximum(a_frame.mean(axis=1), 1) ** 2)
