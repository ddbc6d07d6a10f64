"""The soccer tasks as Gymnasium environments. docs/gymnasium.md describes them."""

import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete

from touchline.core.errors import InputError, TouchlineError
from touchline.core.game import GOING_ON, MAX_SEED, Floats, Outcome
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.driver import check_action, check_seed
from touchline.experiments.gym.staging import read_staging
from touchline.experiments.gym.stepping import EmbeddedSteps
from touchline.soccer.tasks import load_task

if TYPE_CHECKING:
    from touchline.experiments.gym.live_stepping import LiveSteps

_THIS_ONE = np.ones(1, np.bool_)


class SoccerEnv(gymnasium.Env[Floats, Any]):
    """A step is one decision, by whichever learner has the ball, and runs to the team's next or to the game's end."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012 (as Gymnasium declares it)

    def __init__(
        self,
        task: str,
        *,
        field: float | None = None,
        vision: str = "noisy",
        physics: Mapping[str, object] | None = None,
        server: str = "embedded",
        image: str | None = None,
        watch: bool = False,
        record: Path | str | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"There is no render_mode {render_mode!r}. Give rgb_array, or watch=True for the monitor.")
        self.setup, self.render_mode = load_task(task, field, physics=physics, opponents="basic"), render_mode
        self.options = ArenaOptions(server, vision, image, watch=watch, record=None if record is None else Path(record))
        self.task = self.setup.task
        self.feature_names, self.action_names = tuple(f.name for f in self.task.features), self.task.actions
        self.types, self.value_range = self.task.types, self.task.value_range
        low, high = np.array([(feature.low, feature.high) for feature in self.task.features]).T
        self.observation_space = Box(low, high, dtype=np.float64)
        self.action_space = Discrete(len(self.action_names))
        self._count = len(self.action_names)
        self.max_episode_steps = self.setup.spec.time_limit * self.setup.spec.learners + 1  # more than a game can have
        self._stack = ExitStack()
        self._is_open = self._in_play = self._is_seeded = False
        self._open()

    def _open(self) -> None:
        self._steps: EmbeddedSteps | LiveSteps
        if self.options.is_in_process:
            self._steps = EmbeddedSteps(self.setup, self.options.vision)
        else:
            from touchline.experiments.gym import live_stepping  # with asyncio and the launchers

            arena = self._stack.enter_context(open_arena(self.setup, self.options, warnings.warn))
            assert isinstance(arena, live_stepping.LiveArena)
            self._steps = live_stepping.LiveSteps(arena)
            self._stack.callback(self._steps.drop)
        self._result, self._seen = (
            self._steps.now[["reward", "duration", "ending", "earned", "cycle"]],
            self._steps.features[0],
        )
        self._is_open, self._is_seeded = True, False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        """Start the game of this seed, or the next, and run it to its first decision. One that has none is skipped."""
        staging = read_staging(options, self.setup)
        if seed is not None:
            super().reset(seed=seed)
            check_seed(seed)
        if not self._is_open:
            self._open()
        if seed is None and not self._is_seeded:
            seed = int(self.np_random.integers(MAX_SEED))
        self._in_play, self._is_seeded = False, True
        try:
            self._steps.restart(_THIS_ONE, [seed], staging)
        except TouchlineError as error:
            self._give_up(error)
            raise
        self._in_play = True
        return self._seen.copy(), {"seed": self._steps.seeds.item(), "skipped_games": self._steps.skipped.item()}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if not self._in_play:
            raise ResetNeeded("No game is in play. Call reset.")
        if type(action) is not int or not 0 <= action < self._count:
            check_action(action[()] if isinstance(action, np.ndarray) else action, self._count)
        self._steps.actions[0] = action
        try:
            self._steps.advance()
        except TouchlineError as error:
            self._give_up(error)
            raise
        reward, duration, ending, earned, cycles = self._result.item()
        if ending == GOING_ON:
            return self._seen.copy(), reward, False, False, {"duration": duration}
        self._in_play, ending = False, Outcome(ending)
        info = {"duration": duration, "ending": ending, "score": self.setup.spec.score(earned), "cycles": cycles}
        info["is_success"] = ending == Outcome.SCORED
        return self._seen.copy(), reward, ending != Outcome.CUT, ending == Outcome.CUT, info

    def _give_up(self, error: TouchlineError) -> None:
        """Let go of a server that has failed, so that the next reset begins with another."""
        if not isinstance(error, InputError):
            self.close()

    def render(self) -> Any:
        """The true state at the last observation, as rows of pixels."""
        if self.render_mode is None:
            return None
        from touchline.replay.drawing import draw

        return draw(self.setup, self._steps.scenes[0])

    def close(self) -> None:
        self._is_open = self._in_play = False
        self._stack.close()


class KeepAway(SoccerEnv):
    def __init__(self, keepers: int = 3, takers: int = 2, **others: Any) -> None:
        super().__init__(f"keepaway-{keepers}v{takers}", **others)


class MoveDownfield(SoccerEnv):
    def __init__(self, attackers: int = 3, defenders: int = 2, **others: Any) -> None:
        super().__init__(f"movedownfield-{attackers}v{defenders}", **others)


class BreakAway(SoccerEnv):
    """`defenders` counts the goalie."""

    def __init__(self, attackers: int = 3, defenders: int = 2, **others: Any) -> None:
        super().__init__(f"breakaway-{attackers}v{defenders}", **others)
