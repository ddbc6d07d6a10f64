"""Both teams of `breakaway-2v2` learn against each other, with one of Stable-Baselines3's PPOs for each role.

pip install 'touchline[gym]' stable-baselines3
python -m touchline.examples.two_teams [--rounds 8] [--games 2000] [--seed 0]
"""

import argparse
from itertools import product
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO

from touchline.core.policy import BatchPolicy
from touchline.examples.sb3 import TEST_SEED, RoleEnv, report, scaled
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.gym import batched_env
from touchline.soccer.tasks import load_task

TASK, ATTACK, DEFENCE = "breakaway-2v2", ("attackers",), ("defenders", "goalie")
STEPS = 128 * 32 * 6  # for each role in each round


class Network(BatchPolicy):
    """A model as one of our policies, which can take a seat in any arena."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def choose_batch(self, features: np.ndarray) -> np.ndarray:
        return self.model.predict(scaled(features, self.model.env.bounds))[0]


def main(arguments: list[str] | None = None) -> dict[tuple[str, str], float]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=8, help="in each, every role learns in turn")
    parser.add_argument("--games", type=int, default=2000, help="games in each test")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args(arguments)

    torch.set_num_threads(1)  # more only slow so small a network down
    networks: dict[str, Network] = {}
    for role in ATTACK + DEFENCE:
        env = RoleEnv(batched_env(TASK, 128, roles=ATTACK + DEFENCE, threads=1), role, networks, given.seed)
        settings = {"n_steps": 32, "batch_size": 1024, "n_epochs": 4, "ent_coef": 0.01, "seed": given.seed}
        networks[role] = Network(PPO("MlpPolicy", env, 1e-3, **settings, device="cpu"))
    for _ in range(given.rounds):
        for network in networks.values():
            network.model.learn(STEPS, reset_num_timesteps=False)

    arena, goals = EmbeddedArena(load_task(TASK), threads=1), {}
    for attack, defence in product(("trained", "random", "hand-coded"), repeat=2):
        sides = dict.fromkeys(ATTACK, attack) | dict.fromkeys(DEFENCE, defence)
        policies = {role: networks[role] if name == "trained" else name for role, name in sides.items()}
        games = arena.play_seats(policies, range(TEST_SEED, TEST_SEED + given.games))
        scores = [game["attackers"].score for game in games]
        goals[attack, defence] = report(f"{attack} attack against {defence} defence", scores)
    return goals


if __name__ == "__main__":
    main()
