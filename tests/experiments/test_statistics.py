from math import isnan, nan

import numpy as np
import pytest
from scipy import stats

from touchline.experiments.report import statistics
from touchline.experiments.report.statistics import (
    bootstrap_interval,
    by_source,
    games_to_reach,
    holm,
    randomisation_test,
    smooth,
    threshold,
)

SOURCES = np.arange(25) % 5
ALONE = range(100, 125)


def excludes_zero(interval):
    return interval[0] > 0 or interval[1] < 0


def test_a_point_is_the_mean_of_the_last_ten_batches_of_25():
    scores = np.random.default_rng(0).random((2, 510))
    games, curves = smooth(scores)
    assert games.tolist() == [*range(25, 501, 25), 510]
    for point, (first, last) in {0: (0, 25), 3: (0, 100), 11: (50, 300), 20: (260, 510)}.items():
        assert curves[:, point] == pytest.approx(scores[:, first:last].mean(axis=1))


def test_the_threshold_is_nine_tenths_of_the_baselines_gain():
    # From 1 to 3 after game 500. Nine of the ten batches in the window must be new ones: game 725.
    step = np.r_[np.ones(500), np.full(500, 3.0)][None]
    assert threshold(step) == pytest.approx(2.8)
    assert games_to_reach(2.79, step) == 725
    assert isnan(games_to_reach(3.1, step))
    assert isnan(threshold(step[:, ::-1]))


def test_three_runs_all_above_three_others_are_one_split_in_twenty():
    high, low = np.array([7.0, 8, 10]), np.array([1.0, 2, 4])
    assert randomisation_test(high, low) == pytest.approx((0.1, 0.05))
    assert randomisation_test(low, high) == pytest.approx((0.1, 0.05))


def test_the_papers_test_and_interval_reject_one_time_in_twenty_under_no_difference(monkeypatch):
    monkeypatch.setattr(statistics, "_RESAMPLES", 399)
    trials = np.random.default_rng(0).gamma(4, size=(600, 2, 25))
    assert 0.03 < np.mean([randomisation_test(*pair)[0] <= 0.05 for pair in trials]) < 0.075
    assert 0.03 < np.mean([excludes_zero(bootstrap_interval(*pair)) for pair in trials]) < 0.085


def test_the_papers_test_and_interval_find_a_difference_and_repeat():
    first, second = np.random.default_rng(0).normal([[2], [0]], size=(2, 25))
    assert randomisation_test(first, second)[0] < 0.001
    expected = stats.ttest_ind(first, second).confidence_interval()
    assert bootstrap_interval(first, second) == pytest.approx(tuple(expected), abs=0.05)
    assert bootstrap_interval(first, second) == bootstrap_interval(first, second)


@pytest.mark.parametrize("spread", [0, 1.5])
def test_counting_by_source_rejects_one_time_in_twenty_however_much_sources_differ(spread):
    rng = np.random.default_rng(0)
    areas = rng.normal(size=(1000, 25)) + spread * rng.normal(size=(1000, 5))[:, SOURCES]
    baselines = rng.normal(size=(1000, 25))
    estimates = [by_source(a, SOURCES, b, ALONE) for a, b in zip(areas, baselines, strict=True)]
    rejected = [estimate.p_value < 0.05 for estimate in estimates]
    assert 0.03 < np.mean(rejected) < 0.075
    assert rejected == [excludes_zero(estimate.interval()) for estimate in estimates]
    if spread:
        assert np.mean(stats.ttest_ind(areas, baselines, axis=1).pvalue < 0.05) > 0.2


def test_arms_with_the_same_sources_are_paired():
    rng = np.random.default_rng(0)
    first, second = 100.0 * SOURCES + rng.normal([[2], [0]], size=(2, 25))
    expected = stats.ttest_rel(first.reshape(5, 5).mean(axis=0), second.reshape(5, 5).mean(axis=0))
    estimate = by_source(first, SOURCES, second, SOURCES)
    assert estimate.p_value == pytest.approx(expected.pvalue)
    assert estimate.interval(10) == pytest.approx(tuple(expected.confidence_interval(0.995)))


def test_holms_correction():
    # In order, 0.005 × 4, 0.01 × 3, 0.03 × 2, and 0.04 × 1 raised to the one before.
    assert holm([0.01, 0.04, nan, 0.03, 0.005]) == pytest.approx([0.03, 0.06, nan, 0.06, 0.02], nan_ok=True)
    assert holm([0.9, 0.8]) == [1, 1]
    assert holm([]) == []


def test_corrected_families_hold_a_false_finding_one_time_in_twenty():
    families = np.random.default_rng(0).uniform(size=(2000, 15)).tolist()
    assert 0.035 < np.mean([min(holm(family)) < 0.05 for family in families]) < 0.065


@pytest.mark.filterwarnings("error")
def test_runs_that_all_score_the_same_or_are_too_few_show_nothing():
    same = np.zeros(4)
    assert randomisation_test(same, same)[0] == 1
    assert by_source(same, "abcd", same, "efgh").p_value == 1
    assert by_source(same, "abcd", same, "efgh").interval() == (0, 0)
    assert isnan(by_source(same, "aaaa", same, "efgh").p_value)
    assert isnan(randomisation_test(same[:1], same)[0])
    assert isnan(bootstrap_interval(same[:1], same)[0])
