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
from touchline.experiments.domains import Domain, count_players, load_domain
from touchline.experiments.training.assembly import RunConfig
from touchline.learning.functions import is_storable
from touchline.learning.learners import QLearner, choose_settings
from touchline.learning.loop import play_together
from touchline.learning.transfer.method import SOURCE_GAMES, Note, Source


class Plan(BaseModel):
    """With its sources, all that decides a run's result. The names are those of `touchline train`'s options."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    task: str
    field: float | None = None
    physics: dict[str, Any] | None = None  # `--set`
    role: str | None = None
    opponents: list[str] | None = None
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

    def domain(self) -> Domain:
        return load_domain(self.task, self.field, physics=self.physics, role=self.role, opponents=self.opponents)

    def config(self) -> RunConfig:
        return RunConfig(
            self.domain(),
            choose_settings(self.learner, self.preset, self.settings),
            self.seed,
            ArenaOptions(server=self.server, vision=self.vision, threads=1),
            self.advice,
            self.transfer,
            self.mapping,
            self.options,
        )


@dataclass(frozen=True)
class Result:
    scores: NDArray[np.float64]
    cycles: int
    seconds: float  # of this process's CPU, the transfer method's included
    notes: list[Note]
    source: Source | None
    player_cycles: int


def run_plan(plan: Plan, sources: Sequence[Source] = (), keep: bool = False) -> Result:
    """Train as planned. With `keep`, the result holds the run's first role as a source for others."""
    config, seeds = plan.config(), game_seeds(Purpose.TRAINING, plan.seed, plan.games)
    scores, cycles = [], 0
    last: deque[Game] = deque(maxlen=SOURCE_GAMES if keep else 0)
    with open_arena(config.domain, config.arena) as arena, threadpool_limits(1):
        started = time.process_time()
        loops = {role: member.loop for role, member in config.assemble_sides(sources)[0].items()}
        loop = loops[config.domain.role]
        for games, *_ in play_together(loops, arena, seeds):
            scores += [game.score for game in games]
            cycles += sum(game.cycles for game in games)
            last += (own for game in games if keep for own in game.trajectories)
        model = loop.learner.final_model() if keep and isinstance(loop.learner, QLearner) else None
        seconds = time.process_time() - started
    function = model if model and is_storable(model.to_arrays()) else None
    source = Source(f"{loop.task.name}, seed {plan.seed}", loop.task, function, list(last), plan.games)
    notes = [note for own in loops.values() if own.method for note in own.method.notes()]
    players = count_players(config.domain)
    return Result(np.array(scores), cycles, seconds, notes, source if keep else None, cycles * players)
