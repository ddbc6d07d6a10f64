"""A task's features at the decisions in a log, measured on the true state by the kernels that the players use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from touchline.core.kernel import kernel
from touchline.core.records import MAX_PLAYERS, MAX_TEAM, Records, new_records
from touchline.protocol.logs.log import GOALIE, PRESENT
from touchline.replay.analysis import Analysis
from touchline.replay.decisions import Decisions
from touchline.replay.motion import log_params
from touchline.soccer.physics import GOAL_CENTER, reach
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.features import SITUATION, arrange, measure

Integers = NDArray[np.int64]


class States(NamedTuple):
    """A row for each decision."""

    episode: Integers  # an index into the analysis's episodes
    frame: Integers
    player: Integers  # slot
    features: NDArray[np.float64]
    action: Integers | None  # what the player chose, if the recording says


def find_states(analysis: Analysis, decisions: Decisions | None = None) -> States:
    """The recorded decisions with the ball, or else each cycle of a game in which a learner has it within reach."""
    log, setup, episodes = analysis.log, analysis.setup, analysis.episodes
    assert setup is not None, "features are a task's"
    if decisions is None or decisions.role not in ("", setup.roles[0]):
        decisions = None
        frames, players = _on_the_ball(analysis)
        actions = np.zeros_like(frames)
    else:
        frames, players = decisions.frames(log), decisions.side * MAX_TEAM + decisions.actor - 1
        actions = decisions.action
    rules = setup.rules[0]
    known = (frames >= 0) & (players >= 0) & (players < MAX_PLAYERS)
    at, present = frames[known], log.present
    sizes = present[at].reshape(-1, 2, MAX_TEAM).sum(axis=2)[np.arange(len(at)), players[known] // MAX_TEAM]
    whole = (sizes == rules.learners) & (present[at].sum(axis=1) == rules.learners + rules.opponents)
    known[known] = whole & analysis.playing[at] & present[at, players[known]]
    frames, players = frames[known], players[known]

    firsts = np.array([episode.first for episode in episodes], np.int64)
    which = np.searchsorted(firsts, frames, side="right") - 1
    features = np.empty((len(frames), len(setup.task.features)))
    _describe(log.frames, frames, players, frames - firsts[which], setup.rules, new_records(SITUATION, 1), features)
    return States(which, frames, players, features, None if decisions is None else actions[known])


def _on_the_ball(analysis: Analysis) -> tuple[Integers, Integers]:
    log = analysis.log
    first = analysis.episodes[0].learning_side * MAX_TEAM if analysis.episodes else 0
    team = slice(first, first + MAX_TEAM)
    distance = np.where(log.present[:, team], np.abs(log.players["pos"][:, team] - log.ball_pos[:, None]), np.inf)
    nearest = first + distance.argmin(axis=1)
    types, which = np.unique(log.players["type"][np.arange(len(nearest)), nearest], return_inverse=True)
    reaches = np.array([reach(log_params(log, number)) for number in types.tolist()])
    frames = np.flatnonzero(distance.min(axis=1) <= reaches[which])
    return frames, nearest[frames]


@kernel
def _describe(
    frames: Records,
    at: Integers,
    choosers: Integers,
    clocks: Integers,
    all_rules: Records,
    situations: Records,
    features: NDArray[np.float64],
) -> None:
    rules, situation = all_rules[0], situations[0]
    points = situation.points
    for row in range(len(at)):
        players, chooser = frames[at[row]].players, choosers[row]
        side = chooser // MAX_TEAM
        goalie = _goalie(players, (1 - side) * MAX_TEAM) if rules.has_goalie else -1
        mate, opponent = r.LEARNER + 1, r.OPPONENT
        for slot in range(MAX_PLAYERS):
            if not players[slot].state & PRESENT:
                continue
            if slot == chooser:
                point = r.LEARNER
            elif slot == goalie:
                point = r.GOALIE
            elif slot // MAX_TEAM == side:
                point, mate = mate, mate + 1
            else:
                point, opponent = opponent, opponent + 1
            points[point] = players[slot].pos
        situation.cycles_left = rules.time_limit - clocks[row]
        points[r.BALL], situation.ball_vel = frames[at[row]].ball_pos, frames[at[row]].ball_vel
        arrange(rules, rules.roles[r.ON_BALL], situation)
        measure(rules, rules.roles[r.ON_BALL], situation, features[row])


@kernel
def _goalie(players: Records, first: int) -> int:
    """The team's goalie or, if none was declared, its player nearest the goal."""
    best, least = -1, np.inf
    for slot in range(first, first + MAX_TEAM):
        distance = -1.0 if players[slot].state & GOALIE else abs(players[slot].pos - GOAL_CENTER)
        if players[slot].state & PRESENT and distance < least:
            best, least = slot, distance
    return best
