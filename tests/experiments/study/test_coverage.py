"""Simulated studies: how often each metric's interval holds the truth, and how often chance alone makes a finding.

A study's runs are drawn from a population of simulated ones, whose means are the truth. benchmarks/intervals.py does
the same with real runs.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from touchline.experiments.report.statistics import ALPHA, difference, ratio_interval
from touchline.experiments.study.comparing import judge
from touchline.experiments.study.metrics import measure, run_figures
from touchline.experiments.study.results import Arm, Pair, Results, Scenario, Trial

STUDIES = 20_000
GAMES, SOURCES, RUNS_A_SOURCE = 500, 400, 10
THRESHOLD = 0.5
# The runs of an arm, and the sources that they share.
DESIGNS = [(10, 10), (25, 25), (10, 5), (25, 5)]


@cache
def population(scores: str, has_source: bool) -> tuple[Arm, np.ndarray]:
    """Runs whose mean score rises along an S, each at its own time and to its own height, with their figures.

    A source gives a head start, explains half the variance of that time, and has a cost. Nearly a fifth of the
    baseline's runs never reach the threshold.
    """
    rng = np.random.default_rng([1000, has_source])
    source, runs = np.arange(SOURCES).repeat(RUNS_A_SOURCE), SOURCES * RUNS_A_SOURCE
    luck = (rng.normal(size=SOURCES)[source] + rng.normal(size=runs)) / np.sqrt(2)
    rise = (150 if has_source else 220) * np.exp(0.4 * luck[:, None])
    start, top = 0.2 if has_source else 0.1, rng.beta(12, 4, (runs, 1))
    mean = start + (top - start) * expit((np.arange(GAMES) - rise) / 40)
    played = 1.0 * (rng.random(mean.shape) < mean) if scores == "goals" else rng.exponential(mean)
    cycles, costs = 5 * rng.poisson(20 + 40 * mean), has_source * rng.gamma(20, 2000, SOURCES)[source]
    trials = [Trial("", i, played[i], 1, player_cycles=cycles[i], source_player_cycles=costs[i]) for i in range(runs)]
    arm = Arm("", None, None, {}, [], runs, trials)
    return arm, run_figures(arm, THRESHOLD, 1)[0]


def draw(rng, runs, sources, studies=STUDIES):
    """For each study, which runs of a population an arm has. And their sources, which they take in turn."""
    turns = np.arange(runs) % sources
    chosen = RUNS_A_SOURCE * rng.integers(SOURCES, size=(studies, sources))[:, turns]
    return chosen + rng.integers(RUNS_A_SOURCE, size=chosen.shape), [(turn,) for turn in turns]


def arm_of(name, everyone, chosen, sources):
    trials = [replace(everyone.trials[i], sources=own) for i, own in zip(chosen, sources, strict=True)]
    return replace(everyone, name=name, baseline=None if name == "baseline" else "baseline", trials=trials)


def scenario_of(*arms):
    return Scenario("", "", "", "", True, {arm.name: arm for arm in arms}, threshold=THRESHOLD)


@pytest.mark.parametrize(("runs", "sources"), DESIGNS)
@pytest.mark.parametrize("scores", ["goals", "seconds"])
def test_each_metrics_interval_covers_the_truth_93_to_97_times_in_100(scores, runs, sources):
    (helped, own), (plain, other) = population(scores, True), population(scores, False)
    rng = np.random.default_rng(1000)
    (ours, shared), (theirs, _), unshared = draw(rng, runs, sources), draw(rng, runs, runs), [()] * runs
    ends = difference(own[:, ours], shared, other[:, theirs], unshared).interval()
    ratio_ends = ratio_interval(own[2, ours], shared, other[2, theirs], unshared)
    low, high = (np.insert(end, 3, of_ratio, axis=0) for end, of_ratio in zip(ends, ratio_ends, strict=True))
    truth = np.insert(own.mean(axis=1) - other.mean(axis=1), 3, own[2].mean() / other[2].mean())[:, None]
    covered = ((low <= truth) & (truth <= high)).mean(axis=1)
    assert covered == pytest.approx([0.95] * 6, abs=0.02)

    # These are the intervals of metrics.csv.
    arms = arm_of("helped", helped, ours[0], shared), arm_of("baseline", plain, theirs[0], unshared)
    rows = measure(Pair(scenario_of(*arms), *arms))
    assert np.array([(row.ci_low, row.ci_high) for row in rows]) == pytest.approx(np.c_[low[:, 0], high[:, 0]])


@pytest.mark.parametrize(("runs", "sources"), DESIGNS)
@pytest.mark.parametrize("arms", [1, 4])
def test_with_no_true_difference_at_most_one_study_in_twenty_has_a_finding(arms, runs, sources):
    everyone, figures = population("goals", False)
    rng = np.random.default_rng(1000)
    (theirs, _), unshared = draw(rng, runs, runs), [()] * runs
    drawn = [draw(rng, runs, sources) for _ in range(arms)]
    p = np.transpose(
        [difference(figures[2, ours], shared, figures[2, theirs], unshared).p_value for ours, shared in drawn]
    )
    found = p.min(axis=1) * arms < ALPHA
    # With one arm of unshared runs the true share is 5% itself, so allow two standard errors of the simulation.
    assert 0.025 < found.mean() <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / STUDIES)

    # These are the studies whose pages claim something.
    for study in [*np.flatnonzero(found)[:5], *np.flatnonzero(~found & (p.min(axis=1) < 2 * ALPHA))[:5]]:
        others = [arm_of(str(i), everyone, ours[study], shared) for i, (ours, shared) in enumerate(drawn)]
        judged, _ = judge(Results("", [scenario_of(arm_of("baseline", everyone, theirs[study], unshared), *others)]))
        assert any(one.verdict for one in judged) == found[study]
