"""Finished runs, gathered into arms and scenarios."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import nan
from typing import Any

import numpy as np

from touchline.experiments.report.curves import Floats
from touchline.experiments.study.folder import RunRecord, StudyFolder
from touchline.learning.transfer.method import Note


@dataclass(frozen=True, eq=False)
class Trial:
    """One run."""

    name: str  # of its job or folder
    seed: int
    scores: Floats
    seconds: float
    notes: Sequence[Note] = ()
    sources: tuple[str, ...] = ()  # equal in runs that share their sources
    source_games: int = 0  # with those of their own sources
    source_area: float | None = None  # known where a study's run has one source
    source_seconds: float = 0.0
    ancestors: tuple[str, ...] = ()  # the sources of its sources, at any depth
    test_score: float = nan  # of its final policy, where that was tested


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    baseline: str | None
    control_of: str | None
    terms: Mapping[str, Any]  # its settings, as `jobs.spell_out` names them
    sources: Sequence[str]  # in words
    planned: int
    trials: Sequence[Trial]

    @cached_property
    def scores(self) -> Floats:
        return np.array([trial.scores for trial in self.trials])

    @property
    def areas(self) -> Floats:
        return self.scores.sum(axis=1)

    @property
    def lineages(self) -> list[tuple[str, ...]]:
        """For each run, all the runs that it transferred from, directly or not."""
        return [trial.sources + trial.ancestors for trial in self.trials]

    @property
    def test_score(self) -> float:
        return float(np.mean([trial.test_score for trial in self.trials]))


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    title: str
    task: str
    score_name: str
    league: bool
    arms: Mapping[str, Arm]


@dataclass(frozen=True)
class Results:
    title: str
    scenarios: Sequence[Scenario]
    remarks: Sequence[str] = ()
    builds: Sequence[str] = ()  # the code and libraries that made the runs


def read_results(folder: StudyFolder) -> Results:
    """What a study has finished so far."""
    builds: Counter[str] = Counter()

    @cache
    def read(key: str) -> tuple[Floats, float, list[Note]]:
        with folder.job(key) as arrays:
            builds[str(arrays.get("build", "unknown code"))] += 1
            notes = [Note(*note) for note in json.loads(arrays["notes"].tobytes())]
            return arrays["scores"], float(arrays["seconds"]), notes

    def trial(run: RunRecord) -> Trial:
        sources = [read(key) for key in run.sources]
        return Trial(
            run.job,
            run.seed,
            *read(run.job),
            sources=tuple(run.sources),
            source_games=sum(len(scores) for scores, _, _ in sources),
            source_area=float(sources[0][0].sum()) if len(sources) == 1 else None,
            source_seconds=sum(seconds for _, seconds, _ in sources),
        )

    record = folder.record()
    scenarios = []
    for scenario in record.scenarios:
        arms = {}
        for arm in scenario.arms:
            sources = [f"{name} ({terms['task']}, {terms['games']:,} games)" for name, terms in arm.sources.items()]
            trials = [trial(run) for run in arm.runs if all(map(folder.has, [run.job, *run.sources]))]
            arms[arm.name] = Arm(arm.name, arm.baseline, arm.control_of, arm.terms, sources, len(arm.runs), trials)
        scenarios.append(Scenario(**scenario.model_dump(exclude={"arms"}), arms=arms))
    made = "; ".join(f"{count:,} by {build}" for build, count in builds.most_common())
    remarks = [f"These runs were not all made by the same code and libraries: {made}."] * (len(builds) > 1)
    return Results(record.title, scenarios, remarks, list(builds))
