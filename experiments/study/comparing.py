"""What a study's runs show: each arm against its baseline and its controls, and the methods against each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from touchline.experiments.report import statistics
from touchline.experiments.study.results import Arm, Results, Scenario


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

    @property
    def verdict(self) -> int:
        """1 if better and -1 if worse, allowing for shared sources and the number of comparisons. Otherwise 0."""
        return int(np.sign(self.area_diff)) if self.source_p_holm < statistics.ALPHA else 0

    def share(self, difference: float) -> float:
        """A difference in area, as a share of the size of the baseline's."""
        return difference / abs(self.baseline_area) if self.baseline_area else nan


@dataclass(frozen=True)
class Standing:
    """A method's row in the league table. Its figures are medians over its scenarios."""

    method: str
    comparisons: dict[str, Comparison]  # by scenario
    better: int
    worse: int
    gain: float
    seconds: float
    cost: float  # its seconds over its baseline's


@dataclass(frozen=True)
class Findings:
    results: Results
    comparisons: list[Comparison]
    controls: list[Comparison]  # each arm, with its control as the baseline
    league: list[Standing]


def compare(results: Results) -> Findings:
    arms = [(scenario, arm) for scenario in results.scenarios for arm in scenario.arms.values()]
    comparisons = _family([(s, arm, s.arms[arm.baseline]) for s, arm in arms if arm.baseline])
    controls = _family([(s, s.arms[arm.control_of], arm) for s, arm in arms if arm.control_of])
    return Findings(results, comparisons, controls, _league(results, comparisons))


def seconds_a_run(arm: Arm) -> float:
    """The median, since a worker's first run also loads or compiles code."""
    return _median([trial.seconds for trial in arm.trials])


def _family(pairs: Sequence[tuple[Scenario, Arm, Arm]]) -> list[Comparison]:
    """Comparisons whose corrections allow for each other."""
    pairs = [(scenario, arm, other) for scenario, arm, other in pairs if arm.trials and other.trials]
    tests = [statistics.randomisation_test(arm.areas, other.areas) for _, arm, other in pairs]
    estimates = [statistics.by_source(arm.areas, _units(arm), other.areas, _units(other)) for _, arm, other in pairs]
    holm = statistics.holm([two_sided for two_sided, _ in tests])
    source_holm = statistics.holm([estimate.p_value for estimate in estimates])
    rows = []
    for i, (scenario, arm, other) in enumerate(pairs):
        area, baseline_area = float(arm.areas.mean()), float(other.areas.mean())
        curve, baseline_curve = (statistics.smooth(one.scores)[1].mean(axis=0) for one in (arm, other))
        threshold = statistics.threshold(other.scores)
        needed = statistics.games_to_reach(threshold, arm.scores)
        rows.append(
            Comparison(
                scenario.name,
                arm.name,
                len(arm.trials),
                area - baseline_area,
                *statistics.bootstrap_interval(arm.areas, other.areas),
                *tests[i],
                holm[i],
                len({trial.sources for trial in arm.trials if trial.sources}),
                *estimates[i].interval(),
                estimates[i].p_value,
                source_holm[i],
                *estimates[i].interval(len(pairs)),
                baseline=other.name,
                baseline_runs=len(other.trials),
                games=arm.scores.shape[1],
                area=area,
                baseline_area=baseline_area,
                transfer_ratio=area / baseline_area if baseline_area > 0 else nan,
                jumpstart=float(curve[0] - baseline_curve[0]),
                final_level=float(curve[-1]),
                baseline_final_level=float(baseline_curve[-1]),
                threshold=threshold,
                games_to_threshold=needed,
                games_to_threshold_with_source=needed + float(np.mean([trial.source_games for trial in arm.trials])),
                baseline_games_to_threshold=statistics.games_to_reach(threshold, other.scores),
            )
        )
    return rows


def _units(arm: Arm) -> list[tuple[str, ...]]:
    """For each run, a label that it shares with the runs that it is not independent of."""
    return [trial.sources or (arm.name, trial.name) for trial in arm.trials]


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
        gain = _median([row.share(row.area_diff) for row in rows.values()])
        cost = _median((own / np.maximum(baselines, 1e-3)).tolist())
        standings.append(
            Standing(method, rows, verdicts.count(1), verdicts.count(-1), gain, _median(own.tolist()), cost)
        )
    return sorted(standings, key=lambda row: (-len(row.comparisons), row.worse - row.better, -np.nan_to_num(row.gain)))


def _median(values: Sequence[float]) -> float:
    known = [value for value in values if not isnan(value)]
    return float(np.median(known)) if known else nan
