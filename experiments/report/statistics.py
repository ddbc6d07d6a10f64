"""Comparing two sets of runs by any figure that each run has, such as its area.

`difference` gives the interval and the p that we report. The test and the bootstrap of Torrey et al., §4, are here for
comparing with that paper's tables.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from math import inf, isnan, nan
from typing import Any

import numpy as np
from scipy import stats
from scipy.cluster.hierarchy import DisjointSet

from touchline.experiments.report.curves import Floats

# For each run, all that it may have in common with others: its sources, and theirs.
Sources = Sequence[Collection[Hashable]]

ALPHA = 0.05
# How likely a number of runs must be to show a difference, for it to be enough.
POWER = 0.8
_RESAMPLES = 19_999
# Resamples held in memory at once.
_BATCH = 2000
# A spread below this share of the values' size is only rounding.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A difference with its standard error and degrees of freedom: numbers, or arrays of one shape."""

    mean: Any
    error: Any = nan
    freedom: Any = nan

    @property
    def p_value(self) -> Any:
        """Two-sided, and below 0.05 just when the interval excludes zero."""
        t = np.where(self.mean == 0, 0, np.abs(self.mean) / self.error)
        return 2 * stats.t.sf(t, self.freedom)

    def interval(self, comparisons: int = 1) -> tuple[Any, Any]:
        """A 95% interval or, by Bonferroni's bound, one of so many that all hold together 95% of the time."""
        margin = self.error * stats.t.isf(ALPHA / 2 / comparisons, self.freedom)
        return self.mean - margin, self.mean + margin


def difference(values: Floats, sources: Sources, baseline: Floats, baseline_sources: Sources) -> Estimate:
    """The mean of `values` less that of `baseline`, allowing for runs that share a source. Runs lie on the last axis.

    Runs that are linked by their sources form a cluster, and a run with none is a cluster by itself. If cluster g has
    n_g of an arm's N runs, and r_g is the sum of their residuals, then (Bell and McCaffrey's CR2 estimator)

        u_g = r_g / (N sqrt(1 − n_g / N))        error² = sum_g (u_g − u_g of the baseline)²

    For clusters of one size that is Welch's error on the clusters' means, or the paired one where both arms have the
    same clusters. To pair runs by seed, give each its seed as a source. An arm of one cluster gives no error.
    """
    mean = _difference(values, baseline)
    members = _clusters([*sources, *baseline_sources])
    ours, theirs = members[: len(sources)], members[len(sources) :]
    counts = np.array([ours.any(axis=0).sum(), theirs.any(axis=0).sum()])
    if counts.min() < 2:
        return Estimate(mean)
    (u, freedom), (v, baseline_freedom) = _influences(values, ours), _influences(baseline, theirs)
    variance = np.square(u - v).sum(axis=-1)

    # Few runs of a discrete score can tie, as goals of 0, 0 against 1, 1 do, and that is no sign that runs never vary.
    # The variance is then that of all the values together, as it would be if the arms did not differ.
    pooled = np.concatenate([values, baseline], axis=-1)
    rounding = np.square(_ROUNDING * np.abs(pooled).max(axis=-1))
    tied = variance <= rounding
    variance = np.where(tied, pooled.var(axis=-1, ddof=1) * (1 / counts).sum(), variance)
    error = np.sqrt(np.where(variance > rounding, variance, nan))[()]
    mean = np.where(np.square(mean) <= rounding, 0, mean)[()]
    if counts.sum() > members.shape[1]:  # the arms share clusters
        return Estimate(mean, error, min(freedom, baseline_freedom))

    # Welch's (1947) degrees of freedom. Satterthwaite's, which are more usual, cover over 97% at three skewed runs.
    share = np.square(u).sum(axis=-1) / np.square(error)
    welch = 1 / (share**2 / (freedom + 2) + (1 - share) ** 2 / (baseline_freedom + 2)) - 2
    most = freedom + baseline_freedom
    # They are too many where one arm has few clusters, whose spread may be small by luck: 25 runs from five sources
    # gave false findings in 8% of studies. So the less balanced the arms, the nearer to Cochran and Cox's weighted t.
    balance = min(freedom, baseline_freedom) / max(freedom, baseline_freedom)
    cautious = share / freedom + (1 - share) / baseline_freedom
    blended = 1 / (balance / np.minimum(welch, most) + (1 - balance) * cautious)
    return Estimate(mean, error, np.where(tied, most, blended)[()])


def ratio_interval(values: Floats, sources: Sources, baseline: Floats, baseline_sources: Sources) -> tuple[Any, Any]:
    """Fieller's 95% interval for the ratio of the means: each r for which values − r × baseline could have mean 0.

    It has the error and the degrees of freedom of `difference`, so it excludes 1 just when that excludes 0.
    It is NaN where the baseline's own mean could be 0.
    """
    estimate = difference(values, sources, baseline, baseline_sources)
    if np.isnan(estimate.error).all():
        return nan, nan
    members = _clusters([*sources, *baseline_sources])
    (u, _), (v, _) = _influences(values, members[: len(sources)]), _influences(baseline, members[len(sources) :])
    t_squared = stats.t.isf(ALPHA / 2, estimate.freedom) ** 2
    # With x = r − 1 and d the difference: (d − x b)² ≤ t² (error² − 2 x cov(d, b) + x² var(b)).
    d, b = estimate.mean, baseline.mean(axis=-1)
    square = b**2 - t_squared * np.square(v).sum(axis=-1)
    square = np.where(square > 0, square, nan)
    linear = d * b - t_squared * ((u - v) * v).sum(axis=-1)
    root = np.sqrt(np.maximum(linear**2 - square * (d**2 - t_squared * estimate.error**2), 0))
    return 1 + (linear - root) / square, 1 + (linear + root) / square


def linearised(value: float, terms: Sequence[tuple[Floats, Sources]]) -> Estimate:
    """A figure that errs as does the sum of the means of these sets of runs, which may share runs and sources.

    The error is that of `difference`. Sets with the same clusters count as one in Satterthwaite's degrees of freedom.
    """
    members = _clusters([own for _, sources in terms for own in sources])
    parts: dict[bytes, tuple[Floats, float]] = {}
    for (values, _), own in zip(terms, np.split(members, np.cumsum([len(v) for v, _ in terms])), strict=False):
        clusters = own.any(axis=0)
        if clusters.sum() < 2:
            return Estimate(value)
        u, freedom = _influences(values, own)
        parts[clusters.tobytes()] = u + parts.get(clusters.tobytes(), (0,))[0], freedom
    variances, freedoms = np.array([(np.square(u).sum(), freedom) for u, freedom in parts.values()]).T
    error = np.linalg.norm(np.sum([u for u, _ in parts.values()], axis=0))
    if error <= _ROUNDING:
        return Estimate(value)
    return Estimate(value, error, variances.sum() ** 2 / (variances**2 / freedoms).sum())


def runs_needed(estimate: Estimate, runs: int, effect: float, comparisons: int, most: int) -> float:
    """The fewest runs, from so many on, that would probably show a true difference of `effect` among so many tests.

    Sources are taken to grow in proportion. It is infinite if `most` would not do, and NaN if the error is unknown.
    """
    if isnan(estimate.error):
        return nan
    more = np.arange(runs, max(runs, most) + 1)
    freedom = estimate.freedom * more / runs
    t = stats.t.isf(ALPHA / 2 / comparisons, freedom) + stats.t.ppf(POWER, freedom)
    return float(min(more[effect >= t * estimate.error * np.sqrt(runs / more)], default=inf))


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


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: the k-th smallest of n is multiplied by n − k + 1, and none overtakes a later one."""
    order = sorted((i for i, p in enumerate(p_values) if not isnan(p)), key=p_values.__getitem__)
    corrected = np.full(len(p_values), nan)
    scaled = [p_values[i] * (len(order) - rank) for rank, i in enumerate(order)]
    corrected[order] = np.maximum.accumulate(scaled).clip(max=1)
    return corrected.tolist()


def count_clusters(sources: Sources) -> int:
    """How many independent observations these runs are."""
    return _clusters(sources).shape[1]


def _clusters(sources: Sources) -> Floats:
    """A row for each run and a column for each cluster, with 1 where the run is in it."""
    linked = DisjointSet(range(len(sources)))
    first_run: dict[Hashable, int] = {}
    for run, own in enumerate(sources):
        for source in own:
            linked.merge(run, first_run.setdefault(source, run))
    roots = np.array([linked[run] for run in range(len(sources))])
    return np.equal.outer(roots, np.unique(roots)).astype(float)


def _influences(values: Floats, members: Floats) -> tuple[Floats, float]:
    """Each cluster's u_g, and the degrees of freedom of their sum of squares: one less than the clusters, if equal."""
    weights = members.mean(axis=0)
    residuals = values - values.mean(axis=-1, keepdims=True)
    scale = 1 / np.sqrt(1 - weights)
    covariance = (np.diag(weights) - np.outer(weights, weights)) * np.outer(scale, scale)
    return residuals @ members * scale / len(members), float(covariance.trace() ** 2 / np.square(covariance).sum())


def _difference(first: Floats, second: Floats, axis: int = -1) -> Floats:
    return first.mean(axis=axis) - second.mean(axis=axis)


def _t(first: Floats, second: Floats, axis: int = -1) -> Floats:
    error = np.sqrt(sum(one.var(axis=axis, ddof=1) / one.shape[axis] for one in (first, second)))
    return _difference(first, second, axis) / np.maximum(error, 1e-12)
