"""The three soccer tasks as Gymnasium environments. docs/gymnasium.md describes them."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from touchline.core.errors import InputError, TouchlineError
from touchline.core.game import MAX_SEED, Outcome
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.checks import check_action, check_seed
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.gym.pitches import CLOCK, DURATION, EARNED, ENDING, OBSERVATION, REWARD, SKIPPED, Pitches
from touchline.experiments.gym.staging import read_staging
from touchline.soccer.tasks import load_task
from touchline.soccer.tasks.referee import GOING_ON, score

if TYPE_CHECKING:
    from touchline.experiments.gym.live_pitch import LivePitch

Floats = NDArray[np.float64]


class SoccerEnv(gymnasium.Env[Floats, Any]):
    """A step is one decision, by whichever learner has the ball, and runs to the team's next or to the game's end."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012 (as Gymnasium declares it)

    def __init__(
        self,
        task: str,
        *,
        field: float | None = None,
        vision: str = "noisy",
        server: str = "embedded",
        image: str | None = None,
        watch: bool = False,
        record: Path | str | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"There is no render_mode {render_mode!r}. Give rgb_array, or watch=True for the monitor.")
        self.setup, self.render_mode = load_task(task, field), render_mode
        self.options = ArenaOptions(server, vision, image, watch=watch, record=None if record is None else Path(record))
        self.task = self.setup.task
        self.feature_names, self.action_names = tuple(f.name for f in self.task.features), self.task.actions
        self.types, self.value_range = self.task.types, self.task.value_range
        low, high = np.array([(feature.low, feature.high) for feature in self.task.features]).T
        self.observation_space = Box(low, high, dtype=np.float64)
        self.action_space = Discrete(len(self.action_names))
        self._kind, self._count = int(self.setup.rules[0].kind), len(self.action_names)
        self._stack = ExitStack()
        self._is_open = self._in_play = self._is_seeded = False
        self._open()

    def _open(self) -> None:
        arena = self._stack.enter_context(open_arena(self.setup, self.options, warnings.warn))
        self._pitch: Pitches | LivePitch
        if isinstance(arena, EmbeddedArena):
            self._pitch = Pitches(arena, 1)
        else:
            from touchline.experiments.gym import live_pitch  # with asyncio and the launchers

            assert isinstance(arena, live_pitch.LiveArena)
            self._pitch = live_pitch.LivePitch(arena, len(self.feature_names))
            self._stack.callback(self._pitch.drop)
        self._news, self._seen = self._pitch.news[0, :OBSERVATION], self._pitch.news[0, OBSERVATION:]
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
            self._pitch.restart([seed], staging)
        except TouchlineError as error:
            self._give_up(error)
            raise
        self._in_play = True
        return self._seen.copy(), {"seed": self._pitch.seeds.item(), "skipped_games": int(self._news.item(SKIPPED))}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if not self._in_play:
            raise ResetNeeded("No game is in play. Call reset.")
        if type(action) is not int or not 0 <= action < self._count:
            check_action(action[()] if isinstance(action, np.ndarray) else action, self._count)
        pitch = self._pitch
        pitch.actions[0] = action
        try:
            pitch.advance()
        except TouchlineError as error:
            self._give_up(error)
            raise
        news = self._news.tolist()
        info: dict[str, Any] = {"duration": int(news[DURATION])}
        if news[ENDING] == GOING_ON:
            return self._seen.copy(), news[REWARD], False, False, info
        self._in_play, ending = False, Outcome(int(news[ENDING]))
        info |= {"ending": ending, "score": score(self._kind, news[EARNED]), "cycles": int(news[CLOCK])}
        info["is_success"] = ending == Outcome.SCORED
        return self._seen.copy(), news[REWARD], ending != Outcome.CUT, ending == Outcome.CUT, info

    def _give_up(self, error: TouchlineError) -> None:
        """Let go of a server that has failed, so that the next reset begins with another."""
        if not isinstance(error, InputError):
            self.close()

    def render(self) -> Any:
        """The true state at the last observation, as rows of pixels."""
        if self.render_mode is None:
            return None
        from touchline.experiments.gym.drawing import draw

        return draw(self.setup, self._pitch.scenes[0])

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
