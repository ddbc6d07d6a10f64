"""Stable-Baselines3's PPO, with its default settings, learns BreakAway.

pip install 'touchline[gym]' stable-baselines3
python -m touchline.examples.ppo [--steps 100000] [--games 1000] [--seed 0]
"""

import argparse
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import RescaleObservation
from stable_baselines3 import PPO


def make_env() -> gymnasium.Env[Any, Any]:
    """Features are metres and degrees, and a network wants them near 1."""
    env = gymnasium.make("touchline.experiments.gym:BreakAway-v1", attackers=3, defenders=2)
    return RescaleObservation(env, np.float64(-1), np.float64(1))


def goals_per_game(model: Any, games: int) -> float:
    env, goals = make_env(), 0.0
    for game in range(games):
        observation, info = env.reset(seed=2**40 + game)  # not the seed that training starts from
        while "score" not in info:
            observation, _, _, _, info = env.step(model.predict(observation)[0])
        goals += info["score"]
    return goals / games


def main(arguments: list[str] | None = None) -> tuple[float, float]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=100_000, help="decisions to learn from")
    parser.add_argument("--games", type=int, default=1000, help="games in each test")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args(arguments)

    torch.set_num_threads(1)  # more only slow so small a network down
    model = PPO("MlpPolicy", make_env(), seed=given.seed, device="cpu")
    before = goals_per_game(model, given.games)
    model.learn(given.steps)
    after = goals_per_game(model, given.games)
    print(f"Goals per game: {before:.3f} before learning, and {after:.3f} after {model.num_timesteps:,} decisions.")
    return before, after


if __name__ == "__main__":
    main()
