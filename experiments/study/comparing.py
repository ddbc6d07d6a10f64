"""What a study's runs show: each arm against its baseline and its controls, and the methods against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

import numpy as np

from touchline.experiments.report import curves, statistics
from touchline.experiments.study.results import Arm, Results, Scenario

# A baseline's area must lie so many standard errors from zero before anything is given as a share of it.
_CLEAR_OF_ZERO = 4


@dataclass(frozen=True)
class Comparison:
    """A row of results.csv, whose columns docs/studies.md explains. A figure that cannot be had is NaN."""

    scenario: str
    method: str
    runs: int
    area_diff: float
    ci_low: float
    ci_high: float
    p_value: float
    p_one_sided: float
    p_holm: float
    sources: int
    # These four repeat ci_low, ci_high, p_value and p_holm, for the programs that read them by these names.
    source_ci_low: float
    source_ci_high: float
    source_p_value: float
    source_p_holm: float
    corrected_low: float
    corrected_high: float
    baseline: str
    baseline_runs: int
    games: int
    area: float
    baseline_area: float
    transfer_ratio: float
    jumpstart: float
    final_level: float
    baseline_final_level: float
    threshold: float
    games_to_threshold: float
    games_to_threshold_with_source: float
    baseline_games_to_threshold: float
    relative_gain: float
    test_score: float
    baseline_test_score: float
    paper_ci_low: float
    paper_ci_high: float
    paper_p_value: float

    @property
    def verdict(self) -> int:
        """1 if better and -1 if worse, allowing for the number of comparisons. Otherwise 0."""
        return int(np.sign(self.area_diff)) if self.p_holm < statistics.ALPHA else 0

    @property
    def in_percent(self) -> bool:
        """Whether the baseline's area is large enough, beside its own error and the interval, to be their unit."""
        return not (isnan(self.relative_gain) or self.ci_high - self.area_diff > abs(self.baseline_area))


@dataclass(frozen=True)
class Standing:
    """A method's row in the league table. Its figures are medians over its scenarios."""

    method: str
    comparisons: dict[str, Comparison]  # by scenario
    better: int
    worse: int
    gain: float  # NaN unless every scenario gives it in percent
    seconds: float
    cost: float  # its seconds over its baseline's


@dataclass(frozen=True)
class Findings:
    results: Results  # with any remarks that the comparisons call for
    comparisons: list[Comparison]
    controls: list[Comparison]  # each arm, with its control as the baseline
    league: list[Standing]


def compare(results: Results) -> Findings:
    arms = [(scenario, arm) for scenario in results.scenarios for arm in scenario.arms.values()]
    comparisons = _family([(s, arm, s.arms[arm.baseline]) for s, arm in arms if arm.baseline])
    controls = _family([(s, s.arms[arm.control_of], arm) for s, arm in arms if arm.control_of])
    untested = [
        f"{row.scenario}/{row.method} against {row.baseline}"
        for row in (*comparisons, *controls)
        if isnan(row.p_value) and min(row.runs, row.baseline_runs) > 1
    ]
    if untested:
        remark = (
            f"There is no interval for {', '.join(untested)}: all of an arm's runs go back to one source run, and "
            "another might do quite differently. Train more sources. The tables' paper_ columns hold for this one."
        )
        results = replace(results, remarks=[*results.remarks, remark])
    return Findings(results, comparisons, controls, _league(results, comparisons))


def seconds_a_run(arm: Arm) -> float:
    """The median, since a worker's first run also loads or compiles code."""
    return _median([trial.seconds for trial in arm.trials])


def _family(pairs: Sequence[tuple[Scenario, Arm, Arm]]) -> list[Comparison]:
    """Comparisons whose corrections allow for each other."""
    pairs = [(scenario, arm, other) for scenario, arm, other in pairs if arm.trials and other.trials]
    estimates = [statistics.difference(arm.areas, arm.lineages, base.areas, base.lineages) for _, arm, base in pairs]
    corrected = statistics.holm([estimate.p_value for estimate in estimates])
    rows = []
    for (scenario, arm, other), estimate, p_holm in zip(pairs, estimates, corrected, strict=True):
        area, baseline_area = float(arm.areas.mean()), float(other.areas.mean())
        unit = abs(baseline_area) if _is_clear_of_zero(other) else nan
        paper_low, paper_high = statistics.bootstrap_interval(arm.areas, other.areas)
        paper_p, p_one_sided = statistics.randomisation_test(arm.areas, other.areas)
        curve, baseline_curve = (curves.smooth(one.scores)[1].mean(axis=0) for one in (arm, other))
        threshold = curves.threshold(other.scores)
        needed = curves.games_to_reach(threshold, arm.scores)
        rows.append(
            Comparison(
                scenario.name,
                arm.name,
                len(arm.trials),
                estimate.mean,
                *estimate.interval(),
                estimate.p_value,
                p_one_sided,
                p_holm,
                len({trial.sources for trial in arm.trials if trial.sources}),
                *estimate.interval(),
                estimate.p_value,
                p_holm,
                *estimate.interval(len(pairs)),
                baseline=other.name,
                baseline_runs=len(other.trials),
                games=arm.scores.shape[1],
                area=area,
                baseline_area=baseline_area,
                transfer_ratio=area / unit if baseline_area > 0 else nan,
                jumpstart=float(curve[0] - baseline_curve[0]),
                final_level=float(curve[-1]),
                baseline_final_level=float(baseline_curve[-1]),
                threshold=threshold,
                games_to_threshold=needed,
                games_to_threshold_with_source=needed + float(np.mean([trial.source_games for trial in arm.trials])),
                baseline_games_to_threshold=curves.games_to_reach(threshold, other.scores),
                relative_gain=estimate.mean / unit,
                test_score=arm.test_score,
                baseline_test_score=other.test_score,
                paper_ci_low=paper_low,
                paper_ci_high=paper_high,
                paper_p_value=paper_p,
            )
        )
    return rows


def _is_clear_of_zero(arm: Arm) -> bool:
    """By the spread of its runs and by that of its games, which still tells when the runs are few or happen to tie."""
    runs, games = arm.scores.shape
    variance = max(arm.areas.var(ddof=1) if runs > 1 else 0, games * arm.scores.var())
    return bool(abs(arm.areas.mean()) > _CLEAR_OF_ZERO * np.sqrt(variance / runs))


def _league(results: Results, comparisons: Sequence[Comparison]) -> list[Standing]:
    scenarios = {scenario.name: scenario.arms for scenario in results.scenarios if scenario.league}
    methods: dict[str, dict[str, Comparison]] = {}
    for row in comparisons:
        if row.scenario in scenarios and not scenarios[row.scenario][row.method].control_of:
            methods.setdefault(row.method, {})[row.scenario] = row
    standings = []
    for method, rows in methods.items():
        verdicts = [row.verdict for row in rows.values()]
        own = np.array([seconds_a_run(scenarios[name][method]) for name in rows])
        baselines = np.array([seconds_a_run(scenarios[name][row.baseline]) for name, row in rows.items()])
        gain = float(np.median([row.relative_gain if row.in_percent else nan for row in rows.values()]))
        cost = _median((own / np.maximum(baselines, 1e-3)).tolist())
        standings.append(
            Standing(method, rows, verdicts.count(1), verdicts.count(-1), gain, _median(own.tolist()), cost)
        )
    return sorted(standings, key=_rank, reverse=True)


def _rank(standing: Standing) -> tuple[float, ...]:
    gains = sum(np.sign(row.area_diff) for row in standing.comparisons.values())
    return len(standing.comparisons), standing.better - standing.worse, np.nan_to_num(standing.gain), gains


def _median(values: Sequence[float]) -> float:
    known = [value for value in values if not isnan(value)]
    return float(np.median(known)) if known else nan
