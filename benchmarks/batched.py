"""Cycles a second of the batched PettingZoo environment, beside `play` and the official server's ceiling.

    python benchmarks/batched.py [--games 64] [--seconds 0.2] [--rounds 5] [--threads 1]

Every row is timed by the wall clock, once in each round. The table shows medians, with the least and greatest of the
rounds' ratios. The caller's actions are drawn beforehand, and `play` has the same roles choose at random inside its
compiled loop. Commands are compared with `play` of the player with the ball. The ceiling needs `rcssserver`.
"""

import argparse
import itertools
import shutil
import statistics
from collections.abc import Callable

import numpy as np
from speed import ceiling, rate

from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.gym import batched_env

ROWS = (
    ("keepaway-3v2", "keepers", "features", "skills"),
    ("keepaway-3v2", "all", "features", "skills"),
    ("breakaway-3v2", "attackers", "features", "skills"),
    ("breakaway-3v2", "all", "features", "skills"),
    ("hfo-3v3", "all", "features", "skills"),
    ("hfo-3v3", "attackers", "belief", "commands"),
    ("hfo-3v3", "all", "belief", "commands"),
    ("hfo-3v3", "all", "hfo-low", "commands"),
    ("hfo-3v3", "all", "senses", "commands"),
)
Work = Callable[[], int]  # which gives the cycles that it played


def jobs(task: str, roles: str, observation: str, actions: str, games: int, threads: int) -> tuple[Work, Work]:
    env = batched_env(task, games, roles=roles, observation=observation, actions=actions, threads=threads)
    random, first = np.random.default_rng(0), env.agents[0]

    def draw(space) -> np.ndarray:
        return random.uniform(-1, 1, (games, *space.shape)) if space.shape else random.integers(space.n, size=games)

    drawn = itertools.cycle([{agent: draw(space) for agent, space in env.action_spaces.items()} for _ in range(31)])
    env.reset(seed=1000)
    arena, seeds = EmbeddedArena(env.setup, threads=threads), itertools.count(1000)
    playing = env.setup.deciding_roles if (roles, actions) == ("all", "skills") else [env.setup.role]

    def step() -> int:
        return int(np.add.reduce(env.step(next(drawn))[4][first].get("duration", 0)))

    def play() -> int:
        played = arena.play_seats(dict.fromkeys(playing, "random"), list(itertools.islice(seeds, 100 * threads)))
        return sum(game[env.setup.role].cycles for game in played)

    return step, play


def ratio(tops: list[float], bottoms: list[float], form: str) -> str:
    ratios = np.divide(tops, bottoms)
    return f"{np.median(ratios):{form}} ({ratios.min():{form}}–{ratios.max():{form}})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--games", type=int, default=64, help="in the batch, for each thread")
    parser.add_argument("--seconds", type=float, default=0.2, help="how long each row is timed in a round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()

    works = [work for row in ROWS for work in jobs(*row, given.games * given.threads, given.threads)]
    server = ceiling if shutil.which("rcssserver") else lambda _: np.nan
    rounds = [[server(given.seconds), *(rate(work, given.seconds) for work in works)] for _ in range(given.rounds)]
    official, *speeds = np.transpose(rounds).tolist()
    print(f"The official server's ceiling is {statistics.median(official):,.0f} cycles a second.\n")
    print("| task | roles | observation | actions | cycles a second | × `play` | × ceiling |\n" + "|---" * 7 + "|")
    for row, stepped, played in zip(ROWS, speeds[::2], speeds[1::2], strict=True):
        figures = f"{statistics.median(stepped):,.0f}", ratio(stepped, played, ".2f"), ratio(stepped, official, ".0f")
        print("|", " | ".join([*(f"`{name}`" for name in row), *figures]), "|")


if __name__ == "__main__":
    main()
