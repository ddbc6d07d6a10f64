"""Folders that `train` wrote, as a study: a scenario for each task, and an arm for each set of settings."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from touchline.core.errors import InputError
from touchline.experiments.run import MANIFEST, Run
from touchline.experiments.study.folder import RECORD
from touchline.experiments.study.results import Arm, Results, Scenario, Trial

Group = list[tuple[Run, Trial]]
# The terms that say what a run was given to begin with.
_HELP = {"transfer", "from", "source_games", "source_history", "advice", "mapping"}


def find_runs(paths: Sequence[Path]) -> list[Run]:
    """Each run that is given, or lies at any depth in a folder that is, once."""
    folders: dict[Path, Path] = {}
    for path in paths:
        if (path / RECORD).exists():
            raise InputError(f"{path} is a study, which has a report of its own. Give it alone.")
        inside = [path / MANIFEST] if (path / MANIFEST).exists() else _manifests(path)
        if not inside:
            cause = "holds no run and is not a study" if path.is_dir() else "is not a folder"
            raise InputError(f"{path} {cause}. Give folders that train or study wrote.")
        folders |= {manifest.parent.resolve(): manifest.parent for manifest in inside}
    return [Run(folder) for folder in folders.values()]


def gather(runs: Sequence[Run]) -> Results:
    """The baseline of a task is its first group of runs with no transfer and no advice, or else its first."""
    trials = {run: _trial(run) for run in runs}
    terms = {run: json.dumps(_terms(run), sort_keys=True) for run in runs}
    left_out: dict[Run, str] = {}
    kept: dict[tuple[str, int, tuple[str, ...]], list[Run]] = {}
    for run, trial in sorted(trials.items(), key=lambda item: -len(item[1].scores)):
        alike = kept.setdefault((terms[run], trial.seed, trial.sources), [])
        if not len(trial.scores):
            left_out[run] = "has no games yet"
        elif twin := next((other for other in alike if _repeats(run, trial, other, trials[other])), None):
            left_out[run] = f"has the settings and the seed of {twin.folder} and no more games"
        else:
            alike.append(run)
    remarks = [f"{run.folder} {reason}, and is left out." for run, reason in left_out.items()]
    tasks: dict[str, dict[str, Group]] = {}
    for run, trial in trials.items():
        if run not in left_out:
            tasks.setdefault(run.manifest.settings.task, {}).setdefault(terms[run], []).append((run, trial))
    if not tasks:
        raise InputError("None of these runs has any games yet. Repeat their train commands.")

    scenarios = []
    for (task, groups), name in zip(tasks.items(), _names(list(tasks)), strict=True):
        members = [member for group in groups.values() for member in group]
        shortest, trial = min(members, key=lambda member: len(member[1].scores))
        if any(len(other.scores) > len(trial.scores) for _, other in members):
            remarks.append(
                f"Runs of {task} are compared over {len(trial.scores):,} games, as {shortest.folder} has no more."
            )
        arms = _arms(list(groups.values()), len(trial.scores))
        if "baseline" not in arms:
            remarks.append(f"Every run of {task} had advice or transfer, so {next(iter(arms))} is the reference.")
        if any(not source.lineage for run, _ in members for source in run.manifest.sources):
            remarks.append(f"Some runs of {task} did not record their sources' own sources, which are not counted.")
        scenarios.append(Scenario(name, task, task, shortest.manifest.score_name, True, arms))
    return Results(", ".join(tasks), scenarios, remarks)


def _trial(run: Run) -> Trial:
    settings, sources, test = run.manifest.settings, run.manifest.sources, run.final_test()
    ancestors = {digest: cost.games for source in sources for digest, cost in source.lineage.items()}
    return Trial(
        str(run.folder),
        settings.seed,
        np.array(run.curve()),
        nan,
        run.notes(),
        sources=tuple(settings.sources_sha256),
        source_games=sum(ancestors.values()) + sum(source.games for source in sources if not source.lineage),
        source_seconds=nan,
        ancestors=tuple(ancestors),
        test_score=test.score_mean if test else nan,
    )


def _repeats(run: Run, trial: Trial, longer: Run, longer_trial: Trial) -> bool:
    """Whether two runs of one seed and the same settings are one. On a live server they need not be."""
    first, other = run.batch_path(0), longer.batch_path(0)
    return (
        run.manifest.settings.server == "embedded"
        or np.array_equal(trial.scores, longer_trial.scores[: len(trial.scores)])
        or (first.exists() and other.exists() and first.read_bytes() == other.read_bytes())  # copied, then continued
    )


def _manifests(folder: Path) -> list[Path]:
    """Without listing the runs' own files, which are most of all."""
    found = []
    for inner in sorted(folder.glob("*/")):
        if (inner / MANIFEST).exists():
            found.append(inner / MANIFEST)
        elif not inner.is_symlink():
            found += _manifests(inner)
    return found


def _terms(run: Run) -> dict[str, Any]:
    """What the runs of an arm have in common. Their sources may differ only in seeds."""
    settings = run.manifest.settings
    terms = {
        "transfer": settings.transfer,
        "from": [source.task for source in run.manifest.sources] or None,
        "source_games": [source.games for source in run.manifest.sources] or None,
        "source_history": [source.history for source in run.manifest.sources] or None,
        "advice": settings.advice_sha256 and settings.advice_sha256[:6],
        "mapping": settings.mapping_sha256 and settings.mapping_sha256[:6],
        "learner": settings.learner_name,
        **settings.model_dump(include={"task", "task_version", "field", "vision", "server", "image"}),
        "set": settings.physics or None,
        "settings": settings.learner,
        "options": settings.transfer_options,
    }
    return {name: value for name, value in terms.items() if value is not None}


def _arms(groups: list[Group], games: int) -> dict[str, Arm]:
    groups = sorted(groups, key=lambda group: bool(_HELP & _terms(group[0][0]).keys()))
    terms = [_terms(group[0][0]) for group in groups]
    flat = [{**one, **one["settings"], **one["options"], "settings": None, "options": None} for one in terms]
    plain = {key: value for key, value in flat[0].items() if key not in _HELP}
    names = _names([_label(one, plain, flat) if i or one != plain else "baseline" for i, one in enumerate(flat)])
    arms: dict[str, Arm] = {}
    for name, group, own in zip(names, groups, terms, strict=True):
        # The test of a run that is cut short is of a later policy than its curve shows.
        trials = [
            trial if len(trial.scores) == games else replace(trial, scores=trial.scores[:games], test_score=nan)
            for _, trial in group
        ]
        sources = [f"{one.task}, {one.total_games:,} games in all" for one in group[0][0].manifest.sources]
        arms[name] = Arm(name, names[0] if arms else None, None, own, sources, len(trials), trials)
    return arms


def _label(terms: dict[str, Any], plain: dict[str, Any], everyone: list[dict[str, Any]]) -> str:
    """The first few ways in which an arm differs from the first one, were that to have no transfer and no advice."""
    words = []
    peers = [other for other in everyone if other["learner"] == terms["learner"]]
    for key, value in terms.items():
        if value != plain.get(key):
            varies = len({str(other[key]) for other in peers if key in other}) > 1
            if key in ("transfer", "learner", "server"):
                words.append(value)
            elif key == "source_history":  # named only where nothing else tells the sources apart
                alike = [one for one in peers if all(one.get(name) == terms[name] for name in ("from", "source_games"))]
                if any(one[key] != value for one in alike):
                    words.append(f"history-{'-'.join(history[:6] for history in value)}")
            elif varies:
                words.append(f"{key}-{value}")
            elif key == "advice":
                words.append(key)
    return "+".join(words[:3]) or "other"


def _names(labels: Sequence[str]) -> list[str]:
    """Distinct names that are safe in a CSV cell and in the name of a file."""
    names: list[str] = []
    for label in labels:
        stem = re.sub(r"[^A-Za-z0-9_.+]+", "-", label).replace("-+", "+").strip("-_.+")[:70]
        names.append(next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in names))
    return names
