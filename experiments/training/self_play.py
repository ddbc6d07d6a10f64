"""Self-play: the two sides take turns to learn, each against policies that the other has had."""

from math import ceil
from pathlib import Path

import numpy as np

from touchline.core.errors import InputError
from touchline.experiments.domains import Domain, vary
from touchline.experiments.run.copies import playable_files, write_files
from touchline.experiments.run.format import PAST
from touchline.experiments.run.reader import Run
from touchline.soccer.tasks import Setup

_TURN_GAMES = 250
# A turn's games draw from the run's own opponents, the latest policy so many times, and so many from across the past.
# Against the latest alone, two sides chase each other in circles (Bansal et al., 2018).
_LATEST, _EARLIER = 3, 4


def split_sides(domain: Domain) -> tuple[Setup, tuple[str, ...]]:
    """The task for the keepers or attackers, and the roles of the defence. A side that was given no role has the usual:
    the player with the ball, or the whole defence."""
    if not isinstance(domain, Setup) or not domain.side(defends=True):
        raise InputError(f"{domain.task.name} has only one side, so leave out --self-play.")
    ours, theirs = ([role for role in domain.playing if domain.defends(role) == defends] for defends in (False, True))
    return vary(domain, role="+".join(ours or domain.roles[:1])), tuple(theirs or domain.side(defends=True))


def turn_games(batch_games: int) -> int:
    return ceil(_TURN_GAMES / batch_games) * batch_games


def past_folder(run: Run, games: int) -> Path:
    return run.root.folder / PAST / f"{games:06}"


def keep_past(run: Run, games: int) -> None:
    """Copy the policies that one side has after so many games, to where both sides' make a run that can be played."""
    write_files(past_folder(run, games), playable_files(run.root, run.side()))


def facing_past(run: Run, turns: int) -> Domain:
    """A side's task for the turn that follows so many."""
    domain, size = run.domain(), turn_games(run.manifest.settings.learner["batch_games"])
    earlier = np.linspace(1, turns - 1, min(max(turns - 1, 0), _EARLIER)).round().astype(int).tolist()
    folders = [past_folder(run, turn * size) for turn in earlier + [turns] * _LATEST * (turns > 0)]
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}, which holds policies that self-play goes on meeting, is missing. Put it back.")
    return vary(domain, opponents=[*domain.opponents, *folders])
