"""Cycles a second when Python steps a Gymnasium environment, as a share of `play`'s in the same run.

    python benchmarks/environments.py [--games 500] [--rounds 7] [--envs 16]

Every row plays at random on one thread, is timed in CPU seconds once in each round, and shows its best. `play` chooses
inside its compiled loop. The environments are as `gymnasium.make` and `make_vec` give them, with actions drawn
beforehand.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import gymnasium
import numpy as np

from touchline.experiments.arenas import open_arena
from touchline.experiments.domains import load_domain

SOCCER = ("KeepAway-v1", "MoveDownfield-v1", "BreakAway-v1", "HalfFieldOffense-v1")
SMALL = ("MountainCar3D-v0", "Rooms-v0")


def play(arena: Any, policy: Any, games: int) -> int:
    return sum(game.cycles for game in arena.play(policy, range(games)))


def step(env: Any, games: int) -> int:
    actions, cycles = cycle(np.random.default_rng(0).integers(env.action_space.n, size=1009).tolist()), 0
    env.reset(seed=0)
    for action in actions:
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            cycles, games = cycles + info["cycles"], games - 1
            if not games:
                break
            env.reset()
    return cycles


def step_vector(envs: Any, games: int) -> int:
    """Games still in play at the end count as time, but not as cycles."""
    actions, cycles = np.random.default_rng(0).integers(envs.single_action_space.n, size=(211, envs.num_envs)), 0
    envs.reset(seed=0)
    for row in cycle(actions):
        infos = envs.step(row)[4]
        if "cycles" in infos:
            cycles, games = cycles + sum(infos["cycles"].tolist()), games - np.count_nonzero(infos["_cycles"])
            if games <= 0:
                break
    return cycles


def rates(jobs: list[Callable[[], int]], rounds: int) -> list[float]:
    def rate(job: Callable[[], int]) -> float:
        started = time.process_time()
        return job() / (time.process_time() - started)

    return [max(row) for row in zip(*([rate(job) for job in jobs] for _ in range(rounds)), strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--games", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--envs", type=int, default=16)
    given = parser.parse_args()
    print(f"| environment | vision | `play`, cycles a second | `step` | {given.envs} at once |\n|---|---|---|---|---|")
    for name in SOCCER:
        for vision in ("noisy", "full"):
            env = gymnasium.make(f"touchline.experiments.gym:{name}", vision=vision, threads=1)
            envs, bare = gymnasium.make_vec(name, given.envs, vision=vision, threads=1), env.unwrapped
            with open_arena(bare.setup, bare.options) as arena:
                jobs = [partial(job, given.games) for job in (partial(play, arena, "random"), partial(step, env))]
                base, single, many = rates([*jobs, partial(step_vector, envs, given.games)], given.rounds)
            print(f"| `{name}` | {vision} | {base:,.0f} | {single / base:.2f} | {many / base:.2f} |")
    print("\n| task | µs a step, compiled policy | µs a step, Python function |\n|---|---|---|")
    for name in (*SMALL, "CartPole-v1"):
        with open_arena(load_domain(f"gym:{name}")) as arena:
            both = rates([partial(play, arena, policy, 30) for policy in ("random", lambda features: 0)], given.rounds)
        print(f"| `gym:{name}` | {1e6 / both[0]:.2f} | {1e6 / both[1]:.2f} |")


if __name__ == "__main__":
    main()
