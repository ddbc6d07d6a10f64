"""One run in memory, with no folder: what a study's job does. It gives what `train` would."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from threadpoolctl import threadpool_limits

from touchline.core.game import Game
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.domains import load_domain
from touchline.learning.learners import choose_settings
from touchline.learning.loop import TrainingLoop
from touchline.learning.transfer import make_method
from touchline.learning.transfer.method import SOURCE_GAMES, Note, Source


class Plan(BaseModel):
    """With its sources, all that decides a run's result. The names are those of `touchline train`'s options."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    task: str
    field: float | None = None
    vision: str = "noisy"
    server: str = "embedded"
    games: int = 1000
    seed: int = 0
    learner: str | None = None
    preset: str = "default"
    settings: dict[str, Any] = {}  # the learner's, where they differ from the preset
    advice: str | None = None  # a text, not a file's name
    transfer: str | None = None
    mapping: str | None = None  # a TOML text, or a way to learn one
    options: dict[str, Any] = {}  # the transfer method's


@dataclass(frozen=True)
class Result:
    scores: NDArray[np.float64]
    cycles: int
    seconds: float  # of this process's CPU, the transfer method's included
    notes: list[Note]
    source: Source | None


def run_plan(plan: Plan, sources: Sequence[Source] = (), keep: bool = False) -> Result:
    """Train as planned. With `keep`, the result holds the run as a source for others."""
    setup, settings = load_domain(plan.task, plan.field), choose_settings(plan.learner, plan.preset, plan.settings)
    task, seeds = setup.task, game_seeds(Purpose.TRAINING, plan.seed, plan.games)
    scores, cycles = [], 0
    last: deque[Game] = deque(maxlen=SOURCE_GAMES if keep else 0)
    with open_arena(setup, ArenaOptions(plan.server, plan.vision), lambda _: None) as arena, threadpool_limits(1):
        started = time.process_time()
        given = plan.model_dump(include={"mapping", "advice", "options"})
        method = make_method(plan.transfer, task, sources, plan.seed, settings, **given)
        loop = TrainingLoop(task, settings, plan.seed, plan.advice, method)
        for games in loop.play(arena, seeds):
            scores += [game.score for game in games]
            cycles += sum(game.cycles for game in games)
            last += games
        seconds = time.process_time() - started
    source = Source(f"{task.name}, seed {plan.seed}", task, loop.learner.model, list(last), plan.games)
    return Result(np.array(scores), cycles, seconds, method.notes() if method else [], source if keep else None)
