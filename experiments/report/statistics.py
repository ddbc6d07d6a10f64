"""Comparing two sets of runs by any figure that each run has, such as its area.

`difference` gives the interval and the p that we report. The test and the bootstrap of Torrey et al., §4, are here for
comparing with that paper's tables.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from math import isnan, nan
from typing import Any

import numpy as np
from scipy import stats
from scipy.cluster.hierarchy import DisjointSet

from touchline.experiments.report.curves import Floats

# For each run, all that it may have in common with others: its sources, and theirs.
Sources = Sequence[Collection[Hashable]]

ALPHA = 0.05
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
    return Estimate(mean, error, np.where(tied, most, np.minimum(welch, most))[()])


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
