"""A run's folder: its format, and reading it. docs/runs.md and docs/formats.md describe the files.

The files under games/ are the record. The curve, the model and the learner's snapshot all follow from them.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, model_validator

from touchline.core.errors import InputError
from touchline.core.game import Game, Outcome
from touchline.experiments.run.storage import check_format, read_arrays, reading
from touchline.learning.functions import QFunction, load_function
from touchline.learning.transfer.method import Note

FORMAT = 1

MANIFEST = "run.json"
ADVICE = "advice.txt"
LEARNED = "learned.advice"
MAPPING = "mapping.toml"
NOTES = "notes.json"
FIRST_MODEL = "first.npz"
LEVELS = "levels.json"
FINAL_TEST = "test.json"
GAMES = "games"
MODEL = "model.npz"
SNAPSHOT = "learner.npz"
CURVE = "curve.csv"
REPORT = "report.html"

# A run's final score is the mean of this many of its last games.
FINAL_GAMES = 250

_GAME_ARRAYS = ("seed", "score", "cycles", "ending", "last_features")
_DECISION_ARRAYS = ("cycle", "actor", "features", "action", "explored", "reward", "duration", "outcome")
WRITE_AGAIN = "Repeat the run's train command, which writes it again."
_BATCH_REMEDY = "Restore it from a copy, or delete it and the later files beside it, and train again from there."


class RunSettings(BaseModel):
    """All that decides a run's result, and so must be the same when it resumes."""

    task: str
    task_version: int
    field: float | None
    vision: str
    server: str
    image: str | None
    seed: int
    advice_sha256: str | None
    learner: dict[str, Any]
    learner_name: str = "kbkr"
    transfer: str | None = None
    transfer_options: dict[str, Any] = {}
    sources_sha256: list[str] = []
    mapping_sha256: str | None = None


class RuleText(BaseModel):
    """A ground rule of the advice: where it came from, and the rule in full."""

    label: str
    text: str


class Cost(BaseModel):
    """What one run played. Player-cycles are cycles times the players on the pitch."""

    games: int
    cycles: int | None = None
    player_cycles: int | None = None


class SourceText(BaseModel):
    """A run that was transferred from. Format 1 kept only its name, task and games."""

    name: str
    task: str
    games: int
    # Equal for sources that differ only in seeds, theirs and those of their own sources.
    history: str = ""
    # What it cost, and each run behind it, by digest: one that is reached by two ways counts once.
    lineage: dict[str, Cost] = {}

    @model_validator(mode="after")
    def _admit_unknown_history(self) -> "SourceText":
        self.history = self.history or f"unrecorded: {self.task}, {self.games} games"
        return self

    @property
    def total_games(self) -> int:
        """Its games and those of its own sources, as far as they were recorded."""
        return sum(cost.games for cost in self.lineage.values()) or self.games

    @property
    def total_cycles(self) -> int | None:
        return _total([cost.cycles for cost in self.lineage.values()])

    @property
    def total_player_cycles(self) -> int | None:
        return _total([cost.player_cycles for cost in self.lineage.values()])


def _total(counts: list[int | None]) -> int | None:
    return None if not counts or None in counts else sum(filter(None, counts))


class Manifest(BaseModel):
    """The contents of run.json."""

    format: int = FORMAT
    versions: dict[str, str]
    settings: RunSettings
    score_name: str
    features: list[str]
    actions: list[str]
    rules: list[RuleText]
    sources: list[SourceText] = []


class Level(BaseModel):
    """What a policy that is not learning scores on a run's task."""

    games: int
    score_mean: float
    score_se: float


@dataclass(frozen=True)
class Summary:
    """A run's totals, over all the commands that added to it. Seconds are of play and learning, without start-up."""

    games: int
    cycles: int
    seconds: float
    solve_seconds: float
    missed_cycles: int
    final_score: float | None  # the mean of the last FINAL_GAMES games


class Run:
    """A folder that `train` wrote, or is writing."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        path = self.folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{self.folder} is not a run: it has no {MANIFEST}. Give a folder that train wrote.")
        with reading(path):
            stored = json.loads(path.read_bytes())
            check_format(path, stored["format"], FORMAT)
            self.manifest = Manifest.model_validate(stored)

    def model(self, name: str = MODEL) -> QFunction:
        """The Q-function as the last batch left it, or with FIRST_MODEL as it was before the first game."""
        with read_arrays(self.folder / name, WRITE_AGAIN) as arrays:
            model = load_function(dict(arrays))
            self._check_width(model.inputs)
            return model

    def notes(self) -> list[Note]:
        """What the transfer method has learned or decided."""
        path = self.folder / NOTES
        with reading(path, WRITE_AGAIN):
            return [Note(**note) for note in json.loads(path.read_bytes())] if path.exists() else []

    def levels(self) -> dict[str, Level]:
        """The fixed policies' levels, unless the run was stopped before they were measured."""
        path = self.folder / LEVELS
        if not path.exists():
            return {}
        with reading(path, "Delete it, and train will measure the levels again."):
            return {name: Level.model_validate(level) for name, level in dict(json.loads(path.read_bytes())).items()}

    def final_test(self) -> Level | None:
        """What the final policy scores on fresh seeds, unless games have been added or deleted since its test."""
        path = self.folder / FINAL_TEST
        if not path.exists():
            return None
        with reading(path, WRITE_AGAIN):
            stored = json.loads(path.read_bytes())
            return Level.model_validate(stored) if stored["trained_games"] == len(self.scores()) else None

    def batch_path(self, index: int) -> Path:
        return self.folder / GAMES / f"{index + 1:06}.npz"

    def count_batches(self) -> int:
        return len(list((self.folder / GAMES).glob("[0-9]" * 6 + ".npz")))

    def batch(self, index: int) -> list[Game]:
        """The games of one batch, counting from 0."""
        with read_arrays(self.batch_path(index), _BATCH_REMEDY) as arrays:
            self._check_width(arrays["last_features"].shape[1])
            return unpack_games(dict(arrays))

    def _check_width(self, features: int) -> None:
        if features != len(self.manifest.features):
            raise ValueError("another task's file")

    def games(self) -> Iterator[Game]:
        """Every game in order, holding one batch in memory at a time."""
        for index in range(self.count_batches()):
            yield from self.batch(index)

    def columns(self, *names: str) -> dict[str, list[NDArray[Any]]]:
        """For each name, that array of every batch. The other arrays are not read."""
        columns: dict[str, list[NDArray[Any]]] = {name: [] for name in names}
        for index in range(self.count_batches()):
            with read_arrays(self.batch_path(index), _BATCH_REMEDY) as arrays:
                for name in names:
                    columns[name].append(arrays[name])
        return columns

    def scores(self) -> list[float]:
        return [score for batch in self.columns("score")["score"] for score in batch.tolist()]

    def summary(self) -> Summary:
        columns = self.columns("score", "cycles", "seconds", "solve_seconds", "missed_cycles")
        total = {name: float(sum(array.sum() for array in arrays)) for name, arrays in columns.items()}
        scores = [score for batch in columns["score"] for score in batch]
        return Summary(
            games=len(scores),
            cycles=int(total["cycles"]),
            seconds=total["seconds"],
            solve_seconds=total["solve_seconds"],
            missed_cycles=int(total["missed_cycles"]),
            final_score=fmean(scores[-FINAL_GAMES:]) if scores else None,
        )


def pack_games(games: Sequence[Game]) -> dict[str, NDArray[Any]]:
    """Games as plain arrays: some with a row for each game, and some with the decisions of all, end to end."""
    # A method may bring its option in the middle of a batch.
    opted = [np.zeros(len(game.action), np.bool_) if game.by_option is None else game.by_option for game in games]
    return {
        **({"by_option": np.concatenate(opted)} if any(game.by_option is not None for game in games) else {}),
        "decisions": np.array([len(game.action) for game in games]),
        **{name: np.array([getattr(game, name) for game in games]) for name in _GAME_ARRAYS},
        **{name: np.concatenate([getattr(game, name) for game in games]) for name in _DECISION_ARRAYS},
    }


def unpack_games(arrays: Mapping[str, NDArray[Any]]) -> list[Game]:
    return [
        Game(
            seed=int(arrays["seed"][i]),
            score=float(arrays["score"][i]),
            cycles=int(arrays["cycles"][i]),
            ending=Outcome(arrays["ending"][i]),
            last_features=arrays["last_features"][i],
            by_option=arrays["by_option"][start:stop] if "by_option" in arrays else None,
            **{name: arrays[name][start:stop] for name in _DECISION_ARRAYS},
        )
        for i, (start, stop) in enumerate(pairwise([0, *np.cumsum(arrays["decisions"])]))
    ]
