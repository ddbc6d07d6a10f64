"""What the Gymnasium and PettingZoo environments share: those of one game, and those of a batch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from touchline.core.errors import InputError
from touchline.core.game import GOING_ON, Outcome
from touchline.experiments.arenas.driver import check_action, check_actions, check_seed
from touchline.experiments.gym.commands import COMMAND_NAMES
from touchline.experiments.gym.options import RENDER_MODES, EnvOptions
from touchline.experiments.gym.staging import split_options
from touchline.experiments.gym.stepping import EmbeddedSteps, Mask, Snapshot, Steps
from touchline.soccer.tasks import Setup

METADATA = {"render_modes": list(RENDER_MODES), "render_fps": 10}
_THIS_ONE = np.ones(1, np.bool_)
_CUT, _SCORED = int(Outcome.CUT), int(Outcome.SCORED)


class View(ABC):
    """All that changes in play is kept in `_steps`, so that `copy.deepcopy` and pickle copy the games too."""

    def __init__(self, steps: Steps) -> None:
        self._steps, self.options = steps, steps.options.arena
        self.render_mode, self.state_space = steps.options.render_mode, steps.state_space
        self.state_names = tuple(feature.name for feature in steps.state_features)
        self._widths = [(index, len(agent.features)) for index, agent in enumerate(steps.agents)]

    @property
    def setup(self) -> Setup:
        return self._steps.setup

    def snapshot(self) -> Snapshot:
        """The games as they stand, with every player's belief and all random streams."""
        return self._steps.snapshot()

    def restore(self, snapshot: Snapshot, seed: int | None = None) -> None:
        """Go back to a snapshot. The same actions then give the same games, unless a seed gives other noise."""
        self._steps.restore(snapshot, seed)

    @abstractmethod
    def _check_in_play(self) -> None: ...

    @abstractmethod
    def _give(self, index: int, action: Any, /) -> None:
        """Check an agent's action, and keep it for the next step."""

    @abstractmethod
    def _advance(self) -> tuple[Any, Any, dict[str, Any]]:
        """Take the actions that have been given: whether the game terminated or was truncated, and the step's info."""

    @abstractmethod
    def _observations(self) -> list[np.ndarray]:
        """Each agent's, in a new array."""

    @abstractmethod
    def _by_agent(self, field: str) -> Any:
        """Each agent's value of a field of the AGENT records."""

    def _give_commands(self, index: int, given: Any, *games: int) -> None:
        shape = (*games, len(COMMAND_NAMES))
        try:
            numbers = np.asarray(given, np.float64)
        except (TypeError, ValueError):
            numbers = np.zeros(0)
        if numbers.shape != shape or np.count_nonzero(np.isfinite(numbers)) < numbers.size:
            raise InputError(f"Give commands as finite numbers in an array of shape {shape}, not {given!s:.200}.")
        self._steps.commands[index] = numbers


class OneGame(View):
    """On any kind of server."""

    def __init__(self, options: EnvOptions, only_one: bool) -> None:
        if options.arena.is_in_process:
            super().__init__(EmbeddedSteps(options, 1, only_one))
        else:
            from touchline.experiments.gym.live_stepping import LiveSteps  # with asyncio and the launchers

            super().__init__(LiveSteps(options, 1, only_one))

    def state(self) -> np.ndarray:
        """The true state, which no player knows."""
        return self._steps.states()[0]

    def render(self) -> Any:
        """The true state as rows of pixels, or a list of such pictures with one for each cycle since the last call."""
        return self._steps.render()[0] if self.render_mode else None

    def close(self) -> None:
        self._steps.close()

    def _reset(self, seed: int | None, positions: Mapping[str, Any] | None) -> dict[str, Any]:
        """Start the game of this seed, or the next, and give its info."""
        self._steps.restart(_THIS_ONE, [seed], positions)
        return {"seed": self._steps.of_games["seed"].item(), "skipped_games": self._steps.of_games["skipped"].item()}

    def _check_in_play(self) -> None:
        if not self._steps.of_games["in_play"].item():
            raise ResetNeeded("No game is in play. Call reset.")

    def _give(self, index: int, action: Any) -> None:
        agent = self._steps.agents[index]
        if agent.is_commanded:
            return self._give_commands(index, action)
        if type(action) is not int or not 0 <= action < len(agent.action_names):
            check_action(action[()] if isinstance(action, np.ndarray) else action, len(agent.action_names))
        self._steps.of_agents["action"][0, index] = action

    def _advance(self) -> tuple[bool, bool, dict[str, Any]]:
        self._steps.advance()
        game = self._steps.of_games
        ending, info = game["ending"].item(), {"duration": game["duration"].item()}
        if ending == GOING_ON:
            return False, False, info
        info |= {"ending": Outcome(ending), "score": self.setup.score(game["earned"].item())}
        return ending != _CUT, ending == _CUT, info | {"cycles": game["cycle"].item(), "is_success": ending == _SCORED}

    def _observations(self) -> list[np.ndarray]:
        rows = self._steps.observations.copy()
        return [rows[0, index, :width] for index, width in self._widths]

    def _by_agent(self, field: str) -> list[Any]:
        return self._steps.of_agents[field][0].tolist()


class ManyGames(View):
    """On the embedded server. A game's last step gives its last observations, and the next ignores its actions and
    starts another game."""

    def __init__(self, options: EnvOptions, num_envs: int, only_one: bool, max_episode_steps: int | None) -> None:
        if not options.arena.is_in_process:
            raise InputError(
                "A batch is played on the embedded server. For another, make a parallel_env for each game."
            )
        super().__init__(EmbeddedSteps(options, num_envs, only_one))
        self.num_envs, self._limit = num_envs, max_episode_steps

    def state(self) -> np.ndarray:
        """A row for each game's true state, which no player knows."""
        return self._steps.states()

    def render(self) -> Any:
        return tuple(self._steps.render()) if self.render_mode else None

    def _reset(self, seed: int | Sequence[int | None] | None, options: Mapping[str, Any] | None) -> dict[str, Any]:
        """One seed stands for it and those after it. Given positions hold for one game of each environment that is
        reset: all of them, or those of the option `reset_mask`."""
        seeds: list[int | None] = [None] * self.num_envs
        if isinstance(seed, Iterable):
            seeds = [*seed]
        elif seed is not None:
            check_seed(seed)
            seeds = [*range(seed, int(seed) + self.num_envs)]
        if len(seeds) != self.num_envs:
            raise InputError(f"Give one seed or a list of {self.num_envs}, not of {len(seeds)}.")
        positions, mask = split_options(options, "reset_mask", np.ones(self.num_envs, np.bool_))
        which = np.array(mask)
        if which.shape != (self.num_envs,) or which.dtype != np.bool_:
            raise InputError(f"Give reset_mask as an array of {self.num_envs} Booleans.")
        self._steps.restart(which, () if seed is None else seeds, positions)
        return self._starts(which)

    def _check_in_play(self) -> None:
        if not self._steps.of_games["is_reset"].all():
            raise ResetNeeded("No games are in play. Call reset.")

    def _give(self, index: int, actions: Any) -> None:
        agent = self._steps.agents[index]
        if agent.is_commanded:
            return self._give_commands(index, actions, self.num_envs)
        self._steps.of_agents["action"][:, index] = check_actions(actions, self.num_envs, len(agent.action_names))

    def _advance(self) -> tuple[Mask, Mask, dict[str, Any]]:
        games = self._steps.of_games
        starting = ~games["in_play"]
        starts = np.count_nonzero(starting)
        self._steps.advance(starting if starts else None)
        ending = games["ending"].copy()
        ended, truncated = ending != GOING_ON, ending == _CUT
        terminated = ended ^ truncated
        if self._limit is not None:
            truncated |= games["steps"] >= self._limit
            games["in_play"] &= ~truncated
        infos = _masked(~starting, duration=games["duration"]) if starts < self.num_envs else {}
        if starts:
            infos |= self._starts(starting)
        if np.count_nonzero(ended):
            scores = np.zeros(self.num_envs)
            scores[ended] = [*map(self.setup.score, games["earned"][ended].tolist())]
            infos |= _masked(ended, ending=ending, score=scores, cycles=games["cycle"], is_success=ending == _SCORED)
        return terminated, truncated, infos

    def _observations(self) -> list[np.ndarray]:
        rows = self._steps.observations.copy()
        return [rows[:, index, :width] for index, width in self._widths]

    def _by_agent(self, field: str) -> np.ndarray:
        return self._steps.of_agents[field].T.copy()

    def _starts(self, starting: Mask) -> dict[str, Any]:
        return _masked(starting, seed=self._steps.of_games["seed"], skipped_games=self._steps.of_games["skipped"])


def _masked(mask: Mask, **columns: Any) -> dict[str, Any]:
    """Infos as Gymnasium batches them: beside each key, one that says for which environments it holds."""
    return {key: column * mask for key, column in columns.items()} | {f"_{key}": mask for key in columns}
