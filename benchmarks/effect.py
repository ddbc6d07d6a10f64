"""Whether `advice --effect` tells rules apart, and whether `advice --suggest` improves the appendix's advice.

    python benchmarks/effect.py [rules] [suggested] [--seed 1000] [--sources 3] [--runs 60] [--jobs N]

rules: the effect of five rules on breakaway-3v2, with the defaults, and its time.
suggested: train some runs with the appendix's advice, take each one's suggestion, and compare all on other seeds.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from touchline.experiments.advice.effect import measure_effect
from touchline.experiments.advice.review import Review
from touchline.experiments.arenas import ArenaOptions
from touchline.experiments.report.statistics import difference
from touchline.experiments.study.runner import run_study
from touchline.experiments.training import train
from touchline.soccer.tasks import load_task

TASK = "breakaway-3v2"
# Two that should help, one that never fires, one that should not matter, and one that should harm.
RULES = """
IF distBetween(a0, GoalPart) < 18 AND angleDefinedBy(GoalPart, a0, goalie) > 30
THEN prefer shoot(GoalPart) over all actions
IF distBetween(a0, goalCenter) > 18 THEN prefer all other actions over the shoot actions
IF distBetween(a0, a1) > distBetween(a0, a2) THEN prefer pass(a2) over all actions
IF timeLeft < 1 THEN prefer moveLeft over moveRight
IF distBetween(a0, goalCenter) < 14 THEN prefer shoot(goalCenter) over all actions
"""


def show_rules(seed: int, jobs: int | None) -> None:
    started = time.perf_counter()
    print(measure_effect(RULES, TASK, seed=seed, jobs=jobs))
    print(f"{time.perf_counter() - started:.0f} s by the clock, and {sum(os.times()[:4]):.0f} s of CPU.")


def show_suggested(seed: int, sources: int, runs: int, jobs: int | None) -> None:
    setup, arms = load_task(TASK), {"original": {"advice": "appendix"}}
    with tempfile.TemporaryDirectory() as folder:
        for own in range(seed, seed + sources):
            run = train(
                setup, 1000, Path(folder, str(own)), seed=own, advice="appendix", options=ArenaOptions(threads=1)
            )
            review = Review("appendix", setup, run)
            arms[f"from-{own}"] = {"advice": review.suggest()}
            print(f"from-{own}:", ", ".join("{old:g} to {new:g}".format(**one) for one in review.figures["suggested"]))
    # A study's runs have the seeds from 2,000 times its own.
    scenario = {"task": TASK, "baseline": "original", "arms": arms}
    study = {"seed": seed, "runs": runs, "games": 200, "scenarios": {"thresholds": scenario}}
    (results,) = run_study(study, jobs=jobs).results.scenarios
    original, *others = (results.arms[name].scores.mean(axis=1) for name in arms)
    pairs = [[index] for index in range(runs)]
    print(f"Goals a game in the first 200: original {original.mean():.3f}")
    for name, scores in [*zip(list(arms)[1:], others, strict=True), ("their mean", sum(others) / len(others))]:
        gain = difference(scores, pairs, original, pairs)
        print(
            "{:12}{:.3f}, a gain of {:+.3f} ({:+.3f} to {:+.3f})".format(
                name, scores.mean(), gain.mean, *gain.interval()
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["rules", "suggested"])
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--sources", type=int, default=3, help="the runs that each make a suggestion")
    parser.add_argument("--runs", type=int, default=60, help="with each suggestion")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    if "rules" in arguments.parts:
        show_rules(arguments.seed, arguments.jobs)
    if "suggested" in arguments.parts:
        show_suggested(arguments.seed, arguments.sources, arguments.runs, arguments.jobs)


if __name__ == "__main__":
    main()
