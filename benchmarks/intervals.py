"""How often a study's intervals hold the truth, in small studies drawn from a large one of real runs.

    python benchmarks/intervals.py [--out DIR] [--runs 300] [--studies 2000] [--jobs N]

The large study's own figures are the truth. A small one takes some of its seeds, the same in both arms, and sets its
own threshold as any study does. For no true difference, both arms are drawn from the baseline's runs.
"""

import argparse
from dataclasses import replace
from functools import cache

import numpy as np

from touchline.experiments.study.comparing import judge
from touchline.experiments.study.league import interquartile_gain, probability_of_improvement
from touchline.experiments.study.metrics import METRICS, measure
from touchline.experiments.study.results import Arm, Pair, Results
from touchline.experiments.study.runner import run_study

SCENARIO = {"task": "breakaway-3v2", "games": 250, "arms": {"appendix": {"advice": "appendix"}}}


def sample(arm: Arm, chosen: np.ndarray, name: str) -> Arm:
    return replace(arm, name=name, trials=[replace(arm.trials[i], name=f"{name}{n}") for n, i in enumerate(chosen)])


def league_figures(pair: Pair) -> list[tuple[float, float, float]]:
    gain = interquartile_gain([pair])
    return [(gain.mean, *gain.interval()), probability_of_improvement([pair])]


def coverage(whole: Pair, runs: int, studies: int) -> list[float]:
    """Of each metric and of the league's two figures, and then the share of false findings."""
    scenario, arm, baseline = whole
    rng, of_league, counts = np.random.default_rng(1000), [row[0] for row in league_figures(whole)], []

    @cache
    def truth(threshold: float) -> list[float]:
        rows = measure(whole._replace(scenario=replace(scenario, threshold=threshold)))
        return [row.estimate for row in rows] + of_league

    for _ in range(studies):
        seeds, others = rng.integers(len(arm.trials), size=(2, runs))
        arms = {one.name: sample(one, seeds, one.name) for one in (arm, baseline)}
        pair = Pair(replace(scenario, arms=arms), *arms.values())
        rows = measure(pair)
        ends = [(row.ci_low, row.ci_high) for row in rows] + [row[1:] for row in league_figures(pair)]
        held = [
            low <= value <= high for (low, high), value in zip(ends, truth(round(rows[-1].threshold, 3)), strict=True)
        ]
        placebo = replace(sample(baseline, others, arm.name), baseline=baseline.name)
        (judged,), _ = judge(Results("", [replace(scenario, arms=arms | {arm.name: placebo})]))
        counts.append([*held, judged.verdict != 0])
    return np.mean(counts, axis=0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", help="a folder in which to keep the large study")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=300, help="of each arm of the large study")
    parser.add_argument("--studies", type=int, default=2000, help="the small ones, of each size")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    study = {"seed": arguments.seed, "runs": arguments.runs, "scenarios": {"advised": SCENARIO}}
    (scenario,) = run_study(study, arguments.out, jobs=arguments.jobs).results.scenarios
    whole = Pair(scenario, scenario.arms["appendix"], scenario.arms["baseline"])
    columns = [coverage(whole, runs, arguments.studies) for runs in (10, 25)]
    print(f"{'':28}{'10 runs':>9}{'25 runs':>9}")
    names = *METRICS, "interquartile mean", "probability of improvement", "false findings"
    for name, *shares in zip(names, *columns, strict=True):
        print(f"{name:28}" + "".join(f"{share:9.1%}" for share in shares))


if __name__ == "__main__":
    main()
