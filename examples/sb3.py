"""What joins a batched environment to Stable-Baselines3, for `lone_attacker.py` and `two_teams.py`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnv

from touchline.core.policy import BatchPolicy

TEST_SEED = 2**40  # the first of the test games, and not one that training starts from


def scaled(rows: np.ndarray, bounds: Box) -> np.ndarray:
    """A network wants numbers near 1, and features are metres and degrees."""
    return 2 * (rows - bounds.low) / (bounds.high - bounds.low) - 1


def report(name: str, scores: Sequence[float]) -> float:
    """Print the mean with its 95% interval, and return it."""
    mean, margin = float(np.mean(scores)), 1.96 * np.std(scores, ddof=1) / np.sqrt(len(scores))
    print(f"{name}: {mean:.3f} ± {margin:.3f} goals a game")
    return mean


class RoleEnv(VecEnv):
    """A row for each of one role's players in each game, so that they share a network. `others` play the rest."""

    def __init__(self, games: Any, role: str, others: Mapping[str, BatchPolicy], seed: int) -> None:
        self.games, self.others = games, others
        self.agents = [agent for agent in games.agents if agent.startswith(role)]
        self.observations, _ = games.reset(seed=seed * games.num_envs)
        self.bounds = games.observation_space(self.agents[0])
        spaces = Box(-1, 1, self.bounds.shape), games.action_space(self.agents[0])
        super().__init__(len(self.agents) * games.num_envs, *spaces)

    def reset(self) -> np.ndarray:
        return scaled(np.concatenate([self.observations[agent] for agent in self.agents]), self.bounds)

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = dict(zip(self.agents, np.split(actions, len(self.agents)), strict=True))
        for agent, rows in self.observations.items():
            if agent not in self.agents:
                self.actions[agent] = self.others[agent.rpartition("_")[0]].choose_batch(rows)

    def step_wait(self) -> Any:
        rewards, ended = self.play()
        if ended.any():  # Stable-Baselines3 expects the next game's first observation at once
            self.observations, _ = self.games.reset(options={"reset_mask": ended})
        return self.reset(), rewards, np.tile(ended, len(self.agents)), [{}] * self.num_envs

    def play(self) -> tuple[np.ndarray, np.ndarray]:
        """Take the actions: each row's reward, and which games have ended."""
        self.observations, rewards, terminated, truncated, _ = self.games.step(self.actions)
        first = self.agents[0]
        return np.concatenate([rewards[agent] for agent in self.agents]), terminated[first] | truncated[first]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.games, attr_name)] * self.num_envs

    def close(self) -> None:
        self.games.close()

    set_attr = env_method = env_is_wrapped = None  # training uses none of these
