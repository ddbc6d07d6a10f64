"""Stable-Baselines3's PPO learns to score in `hfo-1v0`, from HFO's low-level features and with raw commands.

pip install 'touchline[gym]' stable-baselines3
python -m touchline.examples.lone_attacker [--steps 3000000] [--games 1000] [--seed 0] [--test-on embedded native]
"""

import argparse
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from touchline.examples.sb3 import TEST_SEED, RoleEnv, report
from touchline.experiments.gym import batched_env

CHOICES: dict[str, Any] = {"task": "hfo-1v0", "observation": "hfo-low", "actions": "commands", "threads": 1}


class Shaped(RoleEnv):
    """Random commands never score. So, after Hausknecht and Stone (2016), an approach to the ball earns a reward, and
    the ball's approach to the goal three times as much, beside the task's own. Only training reads the true state."""

    def potential(self) -> np.ndarray:
        state = dict(zip(self.games.state_names, self.games.state().T, strict=True))
        ball, me = (state[f"x({name})"] + 1j * state[f"y({name})"] for name in ("ball", "attackers_1"))
        return -abs(ball - me) - 3 * abs(52.5 - ball)

    def play(self) -> tuple[np.ndarray, np.ndarray]:
        before = self.potential()
        rewards, ended = super().play()
        return 0.02 * (self.potential() - before) + rewards, ended


def play(model: Any, env: gymnasium.Env[Any, Any], seed: int) -> float:
    observation, info = env.reset(seed=seed)
    while "score" not in info:
        action, _ = model.predict(model.env.normalize_obs(observation), deterministic=True)
        observation, _, _, _, info = env.step(action)
    return info["score"]


def main(arguments: list[str] | None = None) -> list[float]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=3_000_000, help="cycles to learn from")
    parser.add_argument("--games", type=int, default=1000, help="games in each test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--test-on", nargs="+", default=["embedded"], metavar="SERVER")
    given = parser.parse_args(arguments)

    torch.set_num_threads(1)  # more only slow so small a network down
    games = VecNormalize(Shaped(batched_env(num_envs=256, **CHOICES), "attackers", {}, given.seed))
    settings = {"n_steps": 32, "batch_size": 1024, "n_epochs": 4, "gae_lambda": 0.9, "seed": given.seed}
    network = {"log_std_init": -0.7}
    model = PPO("MlpPolicy", games, lambda left: 1.5e-3 * max(left, 0), **settings, policy_kwargs=network, device="cpu")
    model.learn(given.steps)

    goals = []
    for server in given.test_on:
        with gymnasium.make("Soccer-v1", server=server, **CHOICES) as env:
            goals.append(report(server, [play(model, env, TEST_SEED + game) for game in range(given.games)]))
    return goals


if __name__ == "__main__":
    main()
