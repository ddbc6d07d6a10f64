"""Methods across scenarios, by the interquartile mean and the probability of improvement of Agarwal et al. (2021).

Each scenario has the same weight. The intervals come from each run's influence on the figure, not from that paper's
bootstrap, so that they allow for shared sources and baselines and hold with few runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan, nan
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri

from touchline.experiments.report.curves import Floats
from touchline.experiments.report.statistics import ALPHA, Estimate, Sources, count_clusters, linearised
from touchline.experiments.study.results import Arm, Pair


class Entry(NamedTuple):
    """What was found of one arm against its baseline."""

    pair: Pair
    verdict: int
    in_percent: bool


@dataclass(frozen=True)
class Standing:
    """A row of league.csv."""

    method: str
    scenarios: int
    better: int
    worse: int
    gain: float  # the interquartile mean; NaN unless every scenario gives it in percent
    gain_low: float
    gain_high: float
    improvement: float  # the probability
    improvement_low: float
    improvement_high: float
    seconds: float
    cost: float  # its seconds over its baseline's


def league(entries: Sequence[Entry]) -> list[Standing]:
    """The best first. Controls are left out, and a sweep stands only with the setting that it chose."""
    methods: dict[str, list[Entry]] = {}
    for entry in entries:
        scenario, arm, _ = entry.pair
        if scenario.league and not (arm.control_of or arm.sweep_of):
            methods.setdefault(arm.name, []).append(entry)
    return sorted(map(_standing, methods.values()), key=_rank, reverse=True)


def seconds_a_run(arm: Arm) -> float:
    """The median, since a worker's first run also loads or compiles code."""
    return _median([trial.seconds for trial in arm.trials])


def interquartile_gain(pairs: Sequence[Pair]) -> Estimate:
    """The mean of the middle half of all the runs' gains, each a share of its baseline's mean area."""
    means = [baseline.areas.mean() for _, _, baseline in pairs]
    gains = [s.sign * (arm.areas - mean) / abs(mean) for (s, arm, _), mean in zip(pairs, means, strict=True)]
    pooled = np.concatenate(gains)
    weights = np.concatenate([np.full(len(own), 1 / len(own) / len(pairs)) for own in gains])
    order = pooled.argsort()
    shares = np.empty(len(pooled))  # each run's weight in the middle half
    shares[order] = 2 * np.diff(np.r_[0, weights[order].cumsum()].clip(0.25, 0.75))
    middle = pooled[shares > 1e-9]

    terms = []
    own_shares = np.split(shares, np.cumsum([len(own) for own in gains[:-1]], dtype=int))
    for (scenario, arm, baseline), mean, own, share in zip(pairs, means, gains, own_shares, strict=True):
        slope = -scenario.sign * (share @ arm.areas) / (mean * abs(mean))  # against the baseline's mean
        terms += [_term(2 * own.clip(middle.min(), middle.max()) / len(pairs), arm)]
        terms += [_term(slope * baseline.areas, baseline)]
    return linearised(float(shares @ pooled), terms)


def probability_of_improvement(pairs: Sequence[Pair]) -> tuple[float, float, float]:
    """That a run beats one of its baseline in area, a tie counting half, with a 95% interval on the logit's scale."""
    chance, terms = 0.0, []
    for scenario, arm, baseline in pairs:
        wins = (1 + np.sign(scenario.sign * np.subtract.outer(arm.areas, baseline.areas))) / 2 / len(pairs)
        chance += float(wins.mean())
        terms += [_term(wins.mean(axis=1), arm), _term(wins.mean(axis=0), baseline)]
    estimate = linearised(chance, terms)
    clusters = np.min([[count_clusters(one.lineages) for one in pair[1:]] for pair in pairs], axis=0)
    if clusters.min() > 1 and np.isclose(chance, round(chance)):
        least = _least_after_no_loss(*clusters)
        return (1.0, least, 1.0) if round(chance) else (0.0, 0.0, 1 - least)
    if isnan(estimate.error):
        return chance, nan, nan
    low, high = Estimate(logit(chance), estimate.error / (chance * (1 - chance)), estimate.freedom).interval()
    return chance, float(expit(low)), float(expit(high))


def _least_after_no_loss(runs: int, others: int) -> float:
    """The low end when every run beat every other, which shows no spread: by Newcombe's (2006) score interval."""

    def excess(chance: float) -> float:
        shared = ((runs + others) / 2 - 1) * ((1 - chance) / (2 - chance) + chance / (1 + chance))
        return 1 - chance - ndtri(ALPHA / 2) ** 2 * chance * (1 + shared) / (runs * others)

    return float(brentq(excess, 0, 1))


def _term(values: Floats, arm: Arm) -> tuple[Floats, Sources]:
    """A run counts as its own source, since one baseline's runs may serve several scenarios."""
    return values, [(trial.name, *lineage) for trial, lineage in zip(arm.trials, arm.lineages, strict=True)]


def _standing(entries: Sequence[Entry]) -> Standing:
    pairs, verdicts = [entry.pair for entry in entries], [entry.verdict for entry in entries]
    gain = interquartile_gain(pairs) if all(entry.in_percent for entry in entries) else Estimate(nan)
    own, baselines = np.array([(seconds_a_run(arm), seconds_a_run(baseline)) for _, arm, baseline in pairs]).T
    return Standing(
        pairs[0].arm.name,
        len(pairs),
        verdicts.count(1),
        verdicts.count(-1),
        gain.mean,
        *gain.interval(),
        *probability_of_improvement(pairs),
        seconds=_median(own.tolist()),
        cost=_median((own / np.maximum(baselines, 1e-3)).tolist()),
    )


def _rank(standing: Standing) -> tuple[float, ...]:
    return standing.scenarios, standing.better - standing.worse, np.nan_to_num(standing.gain), standing.improvement


def _median(values: Sequence[float]) -> float:
    known = [value for value in values if not isnan(value)]
    return float(np.median(known)) if known else nan
