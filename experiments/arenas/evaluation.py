"""Measuring a policy that does not learn."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from touchline.core.game import Game
from touchline.core.policy import Arena, RolePolicies

# Called with each handful of games as it ends.
Watcher = Callable[[Sequence[Game]], None]


@dataclass(frozen=True)
class Evaluation:
    games: int
    cycles: int
    seconds: float
    score_mean: float
    score_se: float | None  # a single game has no standard error
    missed_cycles: int


def evaluate(
    arena: Arena, policy: RolePolicies, seeds: Sequence[int], *, step: int = 100, watcher: Watcher | None = None
) -> Evaluation:
    """Play a game for each seed, `step` at a time, and keep only the scores."""
    scores: list[float] = []
    cycles, seconds, missed = 0, 0.0, arena.missed_cycles
    for first in range(0, len(seeds), step):
        started = time.perf_counter()
        games = arena.play(policy, seeds[first : first + step])
        seconds += time.perf_counter() - started
        scores += [game.score for game in games]
        cycles += sum(game.cycles for game in games)
        if watcher:
            watcher(games)
    error = float(np.std(scores, ddof=1) / np.sqrt(len(scores))) if len(scores) > 1 else None
    return Evaluation(len(scores), cycles, seconds, float(np.mean(scores)), error, arena.missed_cycles - missed)
