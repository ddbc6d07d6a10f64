"""Comparing learning curves: the measures and tests of Torrey et al., §4, and others that allow for shared sources.

A set of runs is an array with a row of scores for each. A curve's area is the sum of its scores, in score × games.
"""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import isnan, nan

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Floats = NDArray[np.float64]

ALPHA = 0.05
# The threshold lies at this share of the way from the baseline's first point to its last.
THRESHOLD_SHARE = 0.9
SMOOTHED_POINTS = 10
_RESAMPLES = 19_999
# Resamples held in memory at once.
_BATCH = 2000


def games_a_point(games: int) -> int:
    """The paper's 25. Runs of under 500 games get finer points, or smoothing would span most of their curve."""
    return 25 if games >= 500 else max(games // 40, 1)


def smooth(scores: Floats) -> tuple[NDArray[np.int64], Floats]:
    """The games played at each point, and each run's mean score over the last 10 points, or as many as there are."""
    total = scores.shape[1]
    step = games_a_point(total)
    games = np.r_[np.arange(step, total, step), total]
    first = np.maximum(games - step * SMOOTHED_POINTS, 0)
    sums = np.pad(scores, ((0, 0), (1, 0))).cumsum(axis=1)
    return games, (sums[:, games] - sums[:, first]) / (games - first)


def threshold(baseline: Floats) -> float:
    """The score at 90% of the baseline's gain, or NaN if it gained nothing."""
    curve = smooth(baseline)[1].mean(axis=0)
    return float(curve[0] + THRESHOLD_SHARE * (curve[-1] - curve[0])) if curve[-1] > curve[0] else nan


def games_to_reach(level: float, scores: Floats) -> float:
    """When the runs' mean smoothed curve first reaches a level, or NaN if it never does."""
    games, curves = smooth(scores)
    reached = games[curves.mean(axis=0) >= level]
    return float(reached[0]) if len(reached) else nan


def randomisation_test(areas: Floats, baseline: Floats) -> tuple[float, float]:
    """The p-value of the areas' t statistic: two-sided, and one-sided in the direction observed.

    The paper's tables give the second: none of their values is above 0.5, whichever curve is higher.
    """
    if min(len(areas), len(baseline)) < 2:
        return nan, nan
    result = stats.permutation_test(
        (areas, baseline), _t, vectorized=True, n_resamples=_RESAMPLES, batch=_BATCH, rng=np.random.default_rng(0)
    )
    return float(result.pvalue), float(result.pvalue) / 2


def bootstrap_interval(areas: Floats, baseline: Floats) -> tuple[float, float]:
    """The paper's 95% interval for the difference of mean areas, by percentiles. It takes runs to be independent."""
    if min(len(areas), len(baseline)) < 2:
        return nan, nan
    low, high = stats.bootstrap(
        (areas, baseline),
        _difference,
        vectorized=True,
        n_resamples=_RESAMPLES,
        batch=_BATCH,
        confidence_level=1 - ALPHA,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return float(low), float(high)


@dataclass(frozen=True)
class Estimate:
    """A difference with its standard error and degrees of freedom. All are NaN where there is too little to go on."""

    mean: float = nan
    error: float = nan
    freedom: float = nan

    @property
    def p_value(self) -> float:
        if self.error == 0:
            return float(self.mean == 0)
        return float(2 * stats.t.sf(abs(self.mean) / self.error, self.freedom))

    def interval(self, comparisons: int = 1) -> tuple[float, float]:
        """A 95% interval or, by Bonferroni's bound, one of so many that all hold together 95% of the time."""
        reach = self.error and float(self.error * stats.t.isf(ALPHA / 2 / comparisons, self.freedom))
        return self.mean - reach, self.mean + reach


def by_source(
    areas: Floats, sources: Sequence[Hashable], baseline: Floats, baseline_sources: Sequence[Hashable]
) -> Estimate:
    """The difference of mean areas, with the runs that share a source counted as one observation: their mean.

    Give each run that has no source a label of its own. Two sets of runs from the very same sources are paired by
    source. Otherwise this is Welch's t.
    """
    ours, theirs = _means(areas, sources), _means(baseline, baseline_sources)
    if min(len(ours), len(theirs)) < 2:
        return Estimate()
    if ours.keys() == theirs.keys():
        differences = np.array([mean - theirs[source] for source, mean in ours.items()])
        return Estimate(float(differences.mean()), float(np.sqrt(_variance_of_mean(differences))), len(ours) - 1)
    first, second = np.array([*ours.values()]), np.array([*theirs.values()])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # about runs that all score the same
        freedom = float(stats.ttest_ind(first, second, equal_var=False).df)
    error = np.sqrt(_variance_of_mean(first) + _variance_of_mean(second))
    return Estimate(float(_difference(first, second)), float(error), freedom)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: the k-th smallest of n is multiplied by n − k + 1, and none overtakes a later one."""
    order = sorted((i for i, p in enumerate(p_values) if not isnan(p)), key=p_values.__getitem__)
    corrected = np.full(len(p_values), nan)
    scaled = [p_values[i] * (len(order) - rank) for rank, i in enumerate(order)]
    corrected[order] = np.maximum.accumulate(scaled).clip(max=1)
    return corrected.tolist()


def _means(values: Floats, labels: Sequence[Hashable]) -> dict[Hashable, float]:
    groups: dict[Hashable, list[float]] = {}
    for label, value in zip(labels, values, strict=True):
        groups.setdefault(label, []).append(value)
    return {label: float(np.mean(group)) for label, group in groups.items()}


def _difference(first: Floats, second: Floats, axis: int = -1) -> Floats:
    return first.mean(axis=axis) - second.mean(axis=axis)


def _variance_of_mean(values: Floats, axis: int = -1) -> Floats:
    return values.var(axis=axis, ddof=1) / values.shape[axis]


def _t(first: Floats, second: Floats, axis: int = -1) -> Floats:
    error = np.sqrt(_variance_of_mean(first, axis) + _variance_of_mean(second, axis))
    return _difference(first, second, axis) / np.maximum(error, 1e-12)
