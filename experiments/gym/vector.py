"""What `gymnasium.make_vec` gives for a soccer task."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from touchline.core.errors import InputError
from touchline.core.game import MAX_SEED, Outcome
from touchline.experiments.arenas import MAX_SERVERS, ArenaOptions
from touchline.experiments.arenas.checks import check_seed
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.gym import soccer
from touchline.experiments.gym.pitches import CLOCK, DURATION, EARNED, ENDING, OBSERVATION, REWARD, SKIPPED, Pitches
from touchline.experiments.gym.soccer import Floats, SoccerEnv
from touchline.experiments.gym.staging import read_staging
from touchline.soccer.tasks.referee import GOING_ON, score

MAX_PITCHES = 4096


class SoccerVectorEnv(VectorEnv[Any, Any, Any]):
    """Copies of an embedded environment, stepped by one compiled call. It gives what a `SyncVectorEnv` of them would.

    So a game's last step gives its last observation, and the next step ignores its action and starts another game.
    """

    def __init__(self, single: SoccerEnv, num_envs: int) -> None:
        self.metadata = {**single.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs, self.render_mode, self.setup, self.task = num_envs, single.render_mode, single.setup, single.task
        self.feature_names, self.action_names = single.feature_names, single.action_names
        self.single_observation_space, self.single_action_space = single.observation_space, single.action_space
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)
        self._pitches = Pitches(EmbeddedArena(single.setup, single.options.vision), num_envs)
        self._pitches.seeds[:] = self.np_random.integers(MAX_SEED, size=num_envs)
        self._kind, self._is_reset = int(single.setup.rules[0].kind), False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """One seed stands for it and those after it. Given positions hold for every pitch, and for one game."""
        seeds: list[int | None] = [None] * self.num_envs
        if seed is not None:
            seeds = [*range(seed, seed + self.num_envs)] if isinstance(seed, int | np.integer) else [*seed]
        if len(seeds) != self.num_envs:
            raise InputError(f"Give one seed or a list of {self.num_envs}, not of {len(seeds)}.")
        for one in seeds:
            check_seed(one or 0)
        staging, self._is_reset = read_staging(options, self.setup), False
        self._pitches.restart(seeds, staging)
        self._is_reset = True
        return self._pitches.news[:, OBSERVATION:].copy(), self._starts(np.ones(self.num_envs, np.bool_))

    def step(self, actions: Any) -> tuple[Floats, Any, Any, Any, dict[str, Any]]:
        if not self._is_reset:
            raise ResetNeeded("No games are in play. Call reset.")
        actions, count, news = np.asarray(actions), len(self.action_names), self._pitches.news
        if (
            actions.shape != (self.num_envs,)
            or actions.dtype.kind not in "iu"
            or not 0 <= actions.min() <= actions.max() < count
        ):
            raise InputError(f"Give {self.num_envs} actions, each a whole number from 0 to {count - 1}, not {actions}.")
        starting = news[:, ENDING] != GOING_ON
        self._pitches.actions[:] = actions
        self._pitches.advance()
        ending = news[:, ENDING].astype(np.int64)
        ended, truncated = ending != GOING_ON, ending == int(Outcome.CUT)
        starts = np.count_nonzero(starting)
        infos = _masked(~starting, duration=news[:, DURATION].astype(np.int64)) if starts < self.num_envs else {}
        if starts:
            infos |= self._starts(starting)
        if np.count_nonzero(ended):
            scores = np.zeros(self.num_envs)
            scores[ended] = [score(self._kind, earned) for earned in news[ended, EARNED].tolist()]
            cycles, is_success = news[:, CLOCK].astype(np.int64), ending == int(Outcome.SCORED)
            infos |= _masked(ended, ending=ending, score=scores, cycles=cycles, is_success=is_success)
        return news[:, OBSERVATION:].copy(), news[:, REWARD].copy(), ended & ~truncated, truncated, infos

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        from touchline.experiments.gym.drawing import draw

        return tuple(draw(self.setup, scene) for scene in self._pitches.scenes)

    def _starts(self, starting: Any) -> dict[str, Any]:
        pitches = self._pitches
        return _masked(starting, seed=pitches.seeds, skipped_games=pitches.news[:, SKIPPED].astype(np.int64))


def _masked(mask: Any, **columns: Any) -> dict[str, Any]:
    """Infos as Gymnasium batches them: beside each key, one that says for which environments it holds."""
    return {key: column * mask for key, column in columns.items()} | {f"_{key}": mask for key in columns}


def _make(kind: Callable[..., SoccerEnv], num_envs: int = 1, **arguments: Any) -> VectorEnv[Any, Any, Any]:
    where = ArenaOptions(**{key: arguments[key] for key in ("server", "watch", "record") if key in arguments})
    most = MAX_PITCHES if where.is_in_process else 1 if where.address or where.watch else MAX_SERVERS
    if not 1 <= num_envs <= most:
        raise InputError(f"num_envs must be from 1 to {most} on this server, not {num_envs}.")
    if where.is_in_process:
        return SoccerVectorEnv(kind(**arguments), num_envs)
    return SyncVectorEnv([partial(kind, **arguments)] * num_envs)


KeepAway = partial(_make, soccer.KeepAway)
MoveDownfield = partial(_make, soccer.MoveDownfield)
BreakAway = partial(_make, soccer.BreakAway)
