"""Who beats whom: each side that some runs have trained, played against each of the other team's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from touchline.core.game import Floats
from touchline.experiments.arenas.embedded import EmbeddedMatches
from touchline.experiments.arenas.opponents import Opponent
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.report.numbers import in_columns, show
from touchline.experiments.report.showcase import is_self_contained
from touchline.experiments.run import Run
from touchline.experiments.run.format import MANIFEST, PAST
from touchline.experiments.run.policies import trained_roles
from touchline.replay import page as viewer
from touchline.replay.tables import to_csv
from touchline.soccer.tasks import Setup

_MOST_PAST, _MOST_SIDES = 3, 12  # of a self-play run's earlier policies, and of each team's trained sides
# A table has as many games as fit in a share of the runs' own cycles, or in a number that takes a second.
_SHARE, _FREE_CYCLES = 0.5, 200_000
_MOST_SHARE = 5  # so that a trial of a few games is not kept waiting even that long
_FEWEST_GAMES, _MOST_GAMES = 20, 400
_CLOSE = 2.0  # standard errors of a difference


@dataclass(frozen=True)
class CrossTable:
    """A row for each team with the ball, and a column for each defence. Every pair plays the same seeds."""

    task: str
    score_name: str
    teams: tuple[str, str]
    rows: list[str]
    columns: list[str]
    scores: Floats  # rows by columns by seeds
    left_out: int  # trained sides for which there was no room

    @property
    def games(self) -> int:
        return self.scores.shape[2]

    @property
    def means(self) -> Floats:
        return self.scores.mean(axis=2)

    @property
    def errors(self) -> Floats:
        return _error(self.scores)

    def answer(self) -> str:
        attack = self._best(self.rows, self.scores.mean(axis=1), 1)
        defence = self._best(self.columns, self.scores.mean(axis=0), -1)
        return (
            f"In {self.score_name} over all their opponents, the {self.teams[0]} who score most are {attack}. "
            f"The {self.teams[1]} who concede least are {defence}."
        )

    @staticmethod
    def _best(names: Sequence[str], scores: Floats, sign: int) -> str:
        """The best of some sides, from their scores for each seed, and those that these games do not part from it."""
        best = int(np.argmax(sign * scores.mean(axis=1)))
        behind = sign * (scores[best] - scores)
        is_close = behind.mean(axis=1) <= _CLOSE * _error(behind)
        close = " or ".join(f"“{name}”" for i, name in enumerate(names) if is_close[i] and i != best)
        return f"“{names[best]}” ({show(scores[best].mean())})" + (
            close and f", though not clearly better than {close}"
        )

    def cell(self, number: float) -> str:
        """Every number of a table has the same decimals."""
        return f"{number:.{2 if np.abs(self.means).max() < 10 else 1}f}"

    def records(self) -> list[dict[str, Any]]:
        pairs = zip(product(self.rows, self.columns), self.means.flat, self.errors.flat, strict=True)
        return [
            {"task": self.task, "attack": row, "defence": column, "games": self.games}
            | {"score_mean": float(mean), "score_se": float(error)}
            for (row, column), mean, error in pairs
        ]

    def csv(self) -> str:
        records = self.records()
        return to_csv([list(records[0]), *(list(record.values()) for record in records)]).decode()

    def __str__(self) -> str:
        cells = [[self.task, *self.columns]]
        for name, means, errors in zip(self.rows, self.means, self.errors, strict=True):
            cells.append(
                [name, *(f"{self.cell(mean)} ± {self.cell(error)}" for mean, error in zip(means, errors, strict=True))]
            )
        return "\n".join([f"Who beats whom. {self.answer()}", *in_columns(cells)])


def cross_tables(runs: Sequence[Run]) -> list[CrossTable]:
    """A table for each task and set of conditions in which these runs have trained a defence, or have met one.

    A run is left out if playing it would import a user's module.
    """
    groups: dict[str, list[Run]] = {}
    for run in runs:
        members = run.members()
        if is_self_contained(run) and all(member.has_model and member.levels() for member in members):
            conditions = run.manifest.settings.model_dump_json(
                include={"task", "task_version", "field", "physics", "vision"}
            )
            groups.setdefault(conditions, []).append(run)
    return [table for group in groups.values() if (table := _play(group))]


def render(tables: Sequence[CrossTable]) -> Markup:
    """Sections for a page that has page.css."""
    template = viewer.environment("touchline.experiments.report").get_template("cross_table.html")
    return Markup(template.render(tables=tables))


def _error(scores: Floats) -> Floats:
    """The standard error of the mean along the last axis."""
    return np.asarray(scores.std(axis=-1, ddof=1) / np.sqrt(scores.shape[-1]))


def _entrants(runs: Sequence[Run]) -> Iterator[tuple[str, Run]]:
    """Each run by its name, after the trained opponents that it met and, if it is alone, some of its past."""
    names = [run.root.folder.resolve().name for run in runs]
    given = {run.root.folder.resolve() for run in runs}
    for run, name in zip(runs, names, strict=True):
        for copy, origin in run.manifest.opponents.items():
            if Path(origin).resolve() not in given:
                yield f"{Path(origin).name}, as {name} met it", Run(run.root.folder / copy)
        past = [path.parent for path in sorted(run.root.folder.glob(f"{PAST}/*[0-9]/{MANIFEST}"))]
        past = [folder for folder in past if len(runs) == 1 and int(folder.name) < len(run.curve())]
        for index in np.linspace(0, len(past), min(len(past), _MOST_PAST), endpoint=False).astype(int):
            yield f"after {int(past[index].name):,} games", Run(past[index])
        yield f"after {len(run.curve()):,} games" if past else name if names.count(name) == 1 else str(run.folder), run


def _play(runs: Sequence[Run]) -> CrossTable | None:
    entrants = dict(_entrants(runs))
    if not any(member.manifest.lower_is_better for run in entrants.values() for member in run.members()):
        return None
    setup = runs[0].domain()
    assert isinstance(setup, Setup)
    styles = sorted({style for run in runs for style in run.styles(setup)})
    usual = "hand-coded" if "hand-coded" in setup.policies_of(setup.roles[0]) else "random"
    attacks = [(usual, Opponent((), {setup.roles[0]: usual}))]
    defences = [(style, Opponent((style,), {})) for style in styles]
    for name, run in entrants.items():
        members = trained_roles(run, setup)
        for defends, sides in ((False, attacks), (True, defences)):
            if policies := {role: members[role].model().policy() for role in setup.side(defends) if role in members}:
                sides.append((name, Opponent(run.styles(setup), policies)))
    sides_in_all = len(attacks) + len(defences)
    attacks, defences = attacks[: 1 + _MOST_SIDES], defences[: len(styles) + _MOST_SIDES]

    played = [run.summary() for run in runs]
    cycles, games = (max(sum(getattr(one, name) for one in played), 1) for name in ("cycles", "games"))
    affordable = (
        max(_SHARE * cycles, min(_FREE_CYCLES, _MOST_SHARE * cycles)) * games / cycles / (len(attacks) * len(defences))
    )
    seeds = game_seeds(Purpose.TESTING, 0, int(np.clip(affordable, _FEWEST_GAMES, _MOST_GAMES)))
    matches = EmbeddedMatches(setup, runs[0].manifest.settings.vision)
    scores = np.empty((len(attacks), len(defences), len(seeds)))
    for (row, (_, attack)), (column, (_, defence)) in product(enumerate(attacks), enumerate(defences)):
        matches.opponents = [defence]
        scores[row, column] = [next(iter(seats.values())).score for seats in matches.play(attack.policies, seeds)]
    return CrossTable(
        task=setup.name,
        score_name=setup.task.score_name,
        teams=setup.spec.teams,
        rows=[name for name, _ in attacks],
        columns=[name for name, _ in defences],
        scores=scores,
        left_out=sides_in_all - len(attacks) - len(defences),
    )
