"""What the roles without the ball learn.

    python benchmarks/roles.py defence|advice|off-ball [--runs N] [--games N] [--official N] [TASK...]

defence: what `hand-coded` scores against a trained defence, and against `basic`.
advice: a defence's mean score while it learns, with the example `defence` and without.
off-ball: the player with the ball learning alone, and together with its teammates.

Intervals are 95%, over runs. The first run of each task is also played with its last role held to each single action,
and with `--official` on the official server, which must be on PATH.
"""

import argparse
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from levels import FIRST_SEED, with_error
from scipy import stats
from threadpoolctl import threadpool_limits

from touchline.core.game import Floats
from touchline.core.policy import AnyPolicy
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.evaluation import Evaluation, evaluate
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.run.policies import load_policy
from touchline.experiments.training.plan import Plan
from touchline.learning.advice import read_advice
from touchline.learning.loop import play_together
from touchline.soccer.tasks import Setup, load_task

DEFENCES = ("keepaway-3v2", "movedownfield-3v2", "breakaway-3v2", "hfo-2v2")
TESTS = 1000


class Trained(NamedTuple):
    setup: Setup
    seed: int
    scores: list[float]
    policies: dict[str, AnyPolicy]


def learn(task: str, roles: list[str], games: int, seed: int, advice: str | None = None) -> Trained:
    """As `touchline train` does, with its defaults and no folder."""
    config = Plan(task=task, role="+".join(roles), games=games, seed=seed, advice=advice).config()
    loops = {role: member.loop for role, member in config.assemble_sides([])[0].items()}
    with open_arena(config.domain, config.arena) as arena:
        batches = play_together(loops, arena, game_seeds(Purpose.TRAINING, seed, games))
        scores = [game.score for batch, *_ in batches for game in batch]
    policies = {role: loop.learner.final_model().policy() for role, loop in loops.items()}
    return Trained(config.domain, seed, scores, policies)


def play(
    setup: Setup, policy: str | Mapping[str, AnyPolicy], seed: int, games: int = TESTS, server: str = "embedded"
) -> Evaluation:
    with open_arena(setup, ArenaOptions(server, threads=1)) as arena:
        return evaluate(arena, policy, game_seeds(Purpose.TESTING, seed, games))


def final_scores(runs: list[Trained]) -> Floats:
    return np.array([play(run.setup, run.policies, run.seed).score_mean for run in runs])


def interval(values: Floats, form: str = ".3g") -> str:
    low, high = stats.t.interval(0.95, len(values) - 1, values.mean(), stats.sem(values))
    return f"{values.mean():{form}} ({low:{form}} to {high:{form}})"


def examine(run: Trained, official_games: int) -> None:
    *_, role = run.policies
    alone, single = run.setup.played_by(role), {}
    for action in alone.task.actions:
        always = load_policy(f"ALWAYS prefer {action} over all actions", alone)
        single[action] = play(run.setup, run.policies | {role: always}, run.seed).score_mean
    best = max(single, key=lambda action: alone.task.sign * single[action])
    print(f"  seed {run.seed}, with {role} held to the best single action, {best}: {single[best]:.3g}")
    if official_games:
        # No start is used on both, so that the two samples are independent.
        ours = play(run.setup, run.policies, run.seed, 5 * official_games)
        theirs = play(run.setup, run.policies, run.seed + 1, official_games, "native")
        gap = (ours.score_mean - theirs.score_mean) / math.hypot(ours.score_se, theirs.score_se)
        print(
            f"  embedded {with_error(ours)}, official {with_error(theirs)} in {official_games} games: "
            f"{gap:+.1f} standard errors, {theirs.missed_cycles} cycles missed"
        )


def defence(task: str, seeds: range, arguments: argparse.Namespace) -> None:
    runs = [learn(task, load_task(task).side(defends=True), arguments.games, seed) for seed in seeds]
    basic = np.array([play(load_task(task, opponents="basic"), "hand-coded", seed).score_mean for seed in seeds])
    held = final_scores(runs)
    print(f"{task}: basic {interval(basic)}, trained {interval(held)}, share {interval(held / basic, '.2f')}")
    print("  each run:", *held.round(3))
    examine(runs[0], arguments.official)


def advice(task: str, seeds: range, arguments: argparse.Namespace) -> None:
    roles = load_task(task).side(defends=True)
    plain, advised = (
        np.array([np.mean(learn(task, roles, arguments.games, seed, text).scores) for seed in seeds])
        for text in (None, read_advice("defence"))
    )
    print(f"{task}: none {interval(plain)}, advised {interval(advised)}, change {interval(advised - plain, '+.3g')}")


def off_ball(task: str, seeds: range, arguments: argparse.Namespace) -> None:
    roles = load_task(task).side(defends=False)
    alone = final_scores([learn(task, roles[:1], arguments.games, seed) for seed in seeds])
    runs = [learn(task, roles, arguments.games, seed) for seed in seeds]
    both = final_scores(runs)
    gain = interval((both - alone) / alone.mean(), "+.0%")
    print(f"{task}: alone {interval(alone)}, together {interval(both)}, gain {gain}")
    print("  each run alone:", *alone.round(3), "together:", *both.round(3))
    examine(runs[0], arguments.official)


# Each part, with its usual tasks, runs and games.
PARTS = {
    "defence": (defence, DEFENCES, 5, 10_000),
    "advice": (advice, DEFENCES, 8, 500),
    "off-ball": (off_ball, ("keepaway-5v4", "breakaway-7v6"), 5, 6000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("tasks", nargs="*", metavar="TASK")
    parser.add_argument("--runs", type=int)
    parser.add_argument("--games", type=int, help="of training")
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help="the first run's")
    parser.add_argument("--official", type=int, default=0, metavar="N", help="games on the official server")
    arguments = parser.parse_intermixed_args()
    part, tasks, runs, games = PARTS[arguments.part]
    arguments.games = arguments.games or games
    for task in arguments.tasks or tasks:
        part(task, range(arguments.seed, arguments.seed + (arguments.runs or runs)), arguments)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
