"""One 3,000-game run here, against the same run the old way.

    python benchmarks/headline.py [--task breakaway-3v2] [--seed 1000]

Ours is the whole command `touchline train --preset paper`, by the wall clock. The old way is estimated in the same run:
as many cycles at the speed of the UT Austin players on the official server, and as many fits at the mean time that
HiGHS takes for three of them, as the paper prints the program. It needs rcssserver and keepaway_player.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from typing import Any
from unittest.mock import patch

import numpy as np
from solver import as_printed
from speed import ut_players

from touchline.experiments.training.plan import Plan, run_plan
from touchline.learning.kbkr import Solution, learner, solve

GAMES = 3000
SAMPLED = (20, 60, 100)


def ours(task: str, seed: int, games: int, *more: str) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        line = ["train", task, "--games", str(games), "--seed", str(seed), "--out", folder, "--json", *more]
        line += ["--opponents", "basic"]
        started = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", "touchline.scripts", *line], capture_output=True, check=True)
        return time.perf_counter() - started, json.loads(done.stdout)["cycles"]


def highs_seconds(task: str, seed: int) -> float:
    programs = []

    def keep(data: Any, *args: Any, **options: Any) -> Solution:
        programs.append((data, options) if len(programs) in SAMPLED else None)
        return solve(data, *args, **options)

    with patch.object(learner, "solve", keep):
        run_plan(Plan(task=task, opponents=["basic"], games=GAMES, seed=seed, preset="paper"))
    started = time.process_time()
    for data, options in filter(None, programs):
        # With no advice each action is a program of its own, which is the quicker way for HiGHS.
        for (A, y), C in zip(data, options["C"], strict=True):
            if len(y):
                as_printed([(A.toarray(), y)], [], float(np.mean(C)), options["nu"], 0, 0, 600)
    return (time.process_time() - started) / len(SAMPLED) * len(programs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="breakaway-3v2")
    parser.add_argument("--seed", type=int, default=1000)
    given = parser.parse_args()
    for more in ((), ("--preset", "paper")):
        ours(given.task, given.seed, 25, *more)  # compiles
    seconds, cycles = ours(given.task, given.seed, GAMES, "--preset", "paper")
    default, _ = ours(given.task, given.seed, GAMES)
    speed, solving = ut_players(10), highs_seconds(given.task, given.seed)
    old = cycles / speed + solving
    print(f"the old way: {cycles:,} cycles at {speed:.0f} a second, and {solving:.0f} s of HiGHS: {old:.0f} s")
    print(f"--preset paper: {seconds:.1f} s, {old / seconds:.0f} times as fast")
    print(f"the default learner: {default:.1f} s, {old / default:.0f} times as fast")


if __name__ == "__main__":
    main()
