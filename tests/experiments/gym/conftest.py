import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from touchline.experiments.domains.environment import load_gym


class Corridor(gymnasium.Env):
    """Action 6 steps on and earns 2, and action 5 stays. It has no bounds and no time limit, and reuses its array."""

    observation_space = Box(-np.inf, np.inf, (1, 2), np.float32)
    action_space = Discrete(2, start=5)

    def __init__(self, length=None, names=None, fault=None):
        self.length, self.feature_names, self.fault = length, names, fault
        self.seen = np.zeros((1, 2), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen[:] = 0, np.random.RandomState(seed).rand() if self.fault == "32 bits" else 7
        return self.seen, {}

    def step(self, action):
        if self.fault == "raise":
            raise KeyError("wheel")
        self.seen[0, 0] += np.nan if self.fault == "nan" else action - 5
        return self.seen, 2 * (action - 5), self.seen[0, 0] == self.length, False, {}


@pytest.fixture(autouse=True, scope="module")
def corridor():
    gymnasium.register("Corridor-v0", Corridor)
    yield
    del gymnasium.registry["Corridor-v0"]
    load_gym.cache_clear()
