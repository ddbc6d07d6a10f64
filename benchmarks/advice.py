"""What advice, and the choice of solver, do to learning on breakaway-3v2.

    python benchmarks/advice.py [obeyed] [curves] [solvers] [--runs 25] [--games 1000] [--learner NAME] [--preset NAME]

obeyed: how often the greedy policy follows each of the appendix's rules where it alone holds.
curves: runs with no advice, the appendix's and harmful advice.
solvers: ten runs of 500 games of the kbkr learner with each solver, with and without advice.
"""

import argparse
import time

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from threadpoolctl import threadpool_limits

from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.learning.advice import load_advice, read_advice
from touchline.learning.learners import Learner, LearnerSettings, choose_settings
from touchline.learning.loop import TrainingLoop
from touchline.soccer.tasks import load_task

SETUP = load_task("breakaway-3v2", opponents="basic")


def run(settings: LearnerSettings, advice: str | None, seed: int, games: int) -> tuple[Learner, list[float]]:
    coach = TrainingLoop(SETUP.task, settings, seed, advice and read_advice(advice))
    seeds = game_seeds(Purpose.TRAINING, seed, max(games, 1))
    scores = [game.score for batch in coach.play(EmbeddedArena(SETUP), seeds[:games]) for game in batch]
    return coach.learner, scores


def curves(settings: LearnerSettings, advice: str | None, seeds: range, games: int) -> NDArray[np.float64]:
    return np.array([run(settings, advice, seed, games)[1] for seed in seeds])


def show_obedience(settings: LearnerSettings, seeds: range) -> None:
    """The states are those of 20,000 other games, played by the policy that the advice starts with."""
    advice = load_advice("appendix", SETUP.task)[0]
    policy = run(settings, "appendix", 0, 0)[0].policy()
    games = EmbeddedArena(SETUP).play(policy, game_seeds(Purpose.TESTING, seeds[0], 20_000))
    states = np.concatenate([game.features for game in games])
    holds = advice.holds(states)
    alone = holds & (holds.sum(axis=1) == 1)[:, None]
    print("States in which each rule alone holds:", alone.sum(axis=0))
    for played in (0, settings.batch_games):
        models = [run(settings, "appendix", seed, played)[0].model for seed in seeds]
        shares = np.array([(advice.obeyed(m.q_values(states)) & alone).sum(axis=0) / alone.sum(axis=0) for m in models])
        print(f"Obeyed after {played} games: mean {shares.mean(axis=0).round(3)}, least {shares.min(axis=0).round(3)}")


def show_curves(settings: LearnerSettings, seeds: range, games: int) -> None:
    print("advice     first 250   area ± s.e.   last 250 ± s.e.   p of area   CPU s a run")
    plain = None
    for advice in (None, "appendix", "harmful"):
        start = time.process_time()
        scores = curves(settings, advice, seeds, games)
        spent = (time.process_time() - start) / len(seeds)
        areas, last = scores.mean(axis=1), scores[:, -250:].mean(axis=1)
        plain = areas if plain is None else plain
        test = stats.permutation_test((areas, plain), lambda a, b: a.mean() - b.mean(), random_state=0)
        print(
            f"{advice or 'none':11}{scores[:, :250].mean():9.3f}{areas.mean():8.3f}{stats.sem(areas):7.3f}"
            f"{last.mean():11.3f}{stats.sem(last):7.3f}{test.pvalue:12.4f}{spent:14.1f}",
            flush=True,
        )


def show_solvers(settings: LearnerSettings, seeds: range) -> None:
    print("advice     solver   area ± s.e.")
    for advice in (None, "appendix"):
        for solver in ("fast", "highs"):
            areas = curves(settings.model_copy(update={"solver": solver}), advice, seeds, 500).mean(axis=1)
            print(f"{advice or 'none':11}{solver:7}{areas.mean():6.3f}{stats.sem(areas):7.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["obeyed", "curves"])
    parser.add_argument("--runs", type=int, default=25)
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1000, help="the first run's")
    parser.add_argument("--learner")
    parser.add_argument("--preset", default="default")
    arguments = parser.parse_args()
    settings = choose_settings(arguments.learner, arguments.preset)
    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    if "obeyed" in arguments.parts:
        show_obedience(settings, seeds)
    if "curves" in arguments.parts:
        show_curves(settings, seeds, arguments.games)
    if "solvers" in arguments.parts:
        show_solvers(choose_settings("kbkr", arguments.preset), seeds[:10])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
