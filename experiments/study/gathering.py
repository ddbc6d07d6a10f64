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
from touchline.experiments.report.statistics import Floats
from touchline.experiments.run import CURVE, MANIFEST, WRITE_AGAIN, Run
from touchline.experiments.run.storage import reading
from touchline.experiments.study.folder import RECORD
from touchline.experiments.study.results import Arm, Results, Scenario, Trial

Group = list[tuple[Run, Trial]]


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
    remarks = []
    tasks: dict[str, dict[str, Group]] = {}
    seen: dict[tuple[str, int, tuple[str, ...]], Run] = {}
    for run in runs:
        settings, terms, scores = run.manifest.settings, json.dumps(_terms(run), sort_keys=True), _scores(run)
        sources, source_games = tuple(settings.sources_sha256), sum(source.games for source in run.manifest.sources)
        if not len(scores):
            remarks.append(f"{run.folder} has no games yet, and is left out.")
        elif settings.server == "embedded" and (twin := seen.setdefault((terms, settings.seed, sources), run)) != run:
            remarks.append(f"{run.folder} has the settings and the seed of {twin.folder}, and is left out.")
        else:
            trial = Trial(str(run.folder), settings.seed, scores, nan, run.notes(), sources, source_games, None, nan)
            tasks.setdefault(settings.task, {}).setdefault(terms, []).append((run, trial))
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
        scenarios.append(Scenario(name, task, task, shortest.manifest.score_name, True, arms))
    return Results(", ".join(tasks), scenarios, remarks)


def _manifests(folder: Path) -> list[Path]:
    """Without listing the runs' own files, which are most of all."""
    found = []
    for inner in sorted(folder.glob("*/")):
        if (inner / MANIFEST).exists():
            found.append(inner / MANIFEST)
        elif not inner.is_symlink():
            found += _manifests(inner)
    return found


def _scores(run: Run) -> Floats:
    """From curve.csv, since the games' own files are a hundred times as many."""
    path = run.folder / CURVE
    if not path.exists():
        return np.array(run.scores())
    with reading(path, WRITE_AGAIN):
        # A row that is still being written has no end yet.
        rows = path.read_text(encoding="utf-8").split("\n")[1:-1]
        table = np.loadtxt(rows, delimiter=",", ndmin=2) if rows else np.zeros((0, 2))
        if not (np.array_equal(table[:, 0], np.arange(len(table)) + 1) and np.isfinite(table).all()):
            raise ValueError("rows are missing or out of order")
        return table[:, 1]


def _terms(run: Run) -> dict[str, Any]:
    """What the runs of an arm have in common. Their sources may be different runs of one task."""
    settings = run.manifest.settings
    terms = {
        "transfer": settings.transfer,
        "from": [source.task for source in run.manifest.sources] or None,
        "source_games": [source.games for source in run.manifest.sources] or None,
        "advice": settings.advice_sha256 and settings.advice_sha256[:6],
        "mapping": settings.mapping_sha256 and settings.mapping_sha256[:6],
        "learner": settings.learner_name,
        **settings.model_dump(include={"task", "task_version", "field", "vision", "server", "image"}),
        "settings": settings.learner,
        "options": settings.transfer_options,
    }
    return {name: value for name, value in terms.items() if value is not None}


def _arms(groups: list[Group], games: int) -> dict[str, Arm]:
    groups = sorted(groups, key=lambda group: bool({"transfer", "advice"} & _terms(group[0][0]).keys()))
    terms = [_terms(group[0][0]) for group in groups]
    flat = [{**one, **one["settings"], **one["options"], "settings": None, "options": None} for one in terms]
    names = _names(["baseline", *(_label(one, flat) for one in flat[1:])])
    arms: dict[str, Arm] = {}
    for name, group, own in zip(names, groups, terms, strict=True):
        trials = [replace(trial, scores=trial.scores[:games]) for _, trial in group]
        sources = [f"{source.task}, {source.games:,} games" for source in group[0][0].manifest.sources]
        arms[name] = Arm(name, names[0] if arms else None, None, own, sources, len(trials), trials)
    return arms


def _label(terms: dict[str, Any], everyone: list[dict[str, Any]]) -> str:
    """The first few ways in which an arm differs from the baseline, the first of `everyone`."""
    words = []
    peers = [other for other in everyone if other["learner"] == terms["learner"]]
    for key, value in terms.items():
        if value != everyone[0].get(key):
            varies = len({str(other[key]) for other in peers if key in other}) > 1
            if key in ("transfer", "learner", "server"):
                words.append(value)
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
