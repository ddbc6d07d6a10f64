"""What `gymnasium.make_vec` gives for a soccer task."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers import TimeLimit

from touchline.core.errors import InputError
from touchline.core.game import GOING_ON, MAX_SEED, Floats, Outcome
from touchline.experiments.arenas import MAX_SERVERS, ArenaOptions
from touchline.experiments.arenas.driver import check_actions, check_seed
from touchline.experiments.arenas.embedded import count_cores
from touchline.experiments.gym import soccer
from touchline.experiments.gym.soccer import SoccerEnv
from touchline.experiments.gym.staging import read_staging
from touchline.experiments.gym.stepping import EmbeddedSteps, Mask

MAX_GAMES = 4096
_CUT, _SCORED = int(Outcome.CUT), int(Outcome.SCORED)


class SoccerVectorEnv(VectorEnv[Any, Any, Any]):
    """Copies of an embedded environment, stepped on all cores. It gives what a `SyncVectorEnv` of them would.

    So a game's last step gives its last observation, and the next step ignores its action and starts another game.
    """

    def __init__(self, single: SoccerEnv, num_envs: int, threads: int, max_episode_steps: int | None) -> None:
        self.metadata = {**single.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs, self.render_mode, self.setup, self.task = num_envs, single.render_mode, single.setup, single.task
        self.feature_names, self.action_names = single.feature_names, single.action_names
        self.single_observation_space, self.single_action_space = single.observation_space, single.action_space
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)
        self._steps = EmbeddedSteps(single.setup, single.options.vision, num_envs, threads)
        self._steps.seeds[:] = self.np_random.integers(MAX_SEED, size=num_envs)
        self._now = {name: self._steps.now[name] for name in self._steps.now.dtype.names}
        self._limit, self._taken = max_episode_steps, np.zeros(num_envs, np.int64)
        self._is_reset, self._is_over = np.zeros((2, num_envs), np.bool_)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """One seed stands for it and those after it. Given positions hold for one game of each environment that is
        reset: all of them, or those of the option `reset_mask`."""
        seeds: list[int | None] = [None] * self.num_envs
        if seed is not None:
            seeds = [*range(seed, seed + self.num_envs)] if isinstance(seed, int | np.integer) else [*seed]
        if len(seeds) != self.num_envs:
            raise InputError(f"Give one seed or a list of {self.num_envs}, not of {len(seeds)}.")
        for one in seeds:
            check_seed(one or 0)
        positions = dict(options or {})
        which = np.array(positions.pop("reset_mask", np.ones(self.num_envs, np.bool_)))
        if which.shape != (self.num_envs,) or which.dtype != np.bool_:
            raise InputError(f"Give reset_mask as an array of {self.num_envs} Booleans.")
        staging = read_staging(positions, self.setup)
        super().reset(seed=next((int(one) for one in seeds if one is not None), None))
        self._is_reset &= ~which
        self._steps.restart(which, seeds, staging)
        self._is_reset[which], self._is_over[which], self._taken[which] = True, False, 0
        return self._steps.features.copy(), self._starts(which)

    def step(self, actions: Any) -> tuple[Floats, Any, Any, Any, dict[str, Any]]:
        if not self._is_reset.all():
            raise ResetNeeded("No games are in play. Call reset.")
        now, starting = self._now, self._is_over
        starts = np.count_nonzero(starting)
        self._steps.actions[:] = check_actions(actions, self.num_envs, len(self.action_names))
        self._steps.advance(starting if starts else None)
        ending = now["ending"].copy()
        ended, truncated = ending != GOING_ON, ending == _CUT
        terminated = ended ^ truncated
        if self._limit is not None:
            self._taken = np.where(starting, 0, self._taken + 1)
            truncated |= self._taken >= self._limit
        self._is_over = ended | truncated
        infos = _masked(~starting, duration=now["duration"]) if starts < self.num_envs else {}
        if starts:
            infos |= self._starts(starting)
        if np.count_nonzero(ended):
            scores = np.zeros(self.num_envs)
            scores[ended] = [*map(self.setup.spec.score, now["earned"][ended].tolist())]
            infos |= _masked(ended, ending=ending, score=scores, cycles=now["cycle"], is_success=ending == _SCORED)
        return self._steps.features.copy(), now["reward"].copy(), terminated, truncated, infos

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        from touchline.replay.drawing import draw

        return tuple(draw(self.setup, scene) for scene in self._steps.scenes)

    def _starts(self, starting: Mask) -> dict[str, Any]:
        return _masked(starting, seed=self._steps.seeds, skipped_games=self._steps.skipped)


def _masked(mask: Mask, **columns: Any) -> dict[str, Any]:
    """Infos as Gymnasium batches them: beside each key, one that says for which environments it holds."""
    return {key: column * mask for key, column in columns.items()} | {f"_{key}": mask for key in columns}


def _make(
    kind: Callable[..., SoccerEnv],
    num_envs: int = 1,
    threads: int | None = None,
    max_episode_steps: int | None = None,
    **arguments: Any,
) -> VectorEnv[Any, Any, Any]:
    where = ArenaOptions(
        threads=threads, **{key: arguments[key] for key in ("server", "watch", "record") if key in arguments}
    )
    most = MAX_GAMES if where.is_in_process else 1 if where.address or where.watch else MAX_SERVERS
    if not 1 <= num_envs <= most:
        raise InputError(f"num_envs must be from 1 to {most} on this server, not {num_envs}.")
    limit = None if max_episode_steps == -1 else max_episode_steps  # as in `gymnasium.make`
    if limit is not None and limit < 1:
        raise InputError(f"max_episode_steps must be at least 1, not {limit}.")
    if where.is_in_process:
        return SoccerVectorEnv(kind(**arguments), num_envs, threads or count_cores(), limit)
    return SyncVectorEnv([lambda: TimeLimit(kind(**arguments), limit) if limit else kind(**arguments)] * num_envs)


Soccer = partial(_make, SoccerEnv)
KeepAway = partial(_make, soccer.KeepAway)
MoveDownfield = partial(_make, soccer.MoveDownfield)
BreakAway = partial(_make, soccer.BreakAway)
