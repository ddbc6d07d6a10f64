"""The parts of which the tasks' `hand-coded` policies are made. Each reads an arranged situation."""

import numpy as np

from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import angle_at, length
from touchline.soccer.physics import GOAL_CENTER
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.features import nearest, tightest

NO_ACTION = -1
# Where `tuned` looks for the first three thresholds of `pass_if_pressed`, and for the fourth where progress counts.
PASSING_RANGES, PROGRESS_RANGE = ((0.0, 15.0), (-50.0, 200.0), (0.0, 10.0)), (0.0, 15.0)
_LONGEST_PASS = 28.0  # beyond which the ball arrives slower than a player runs; the benchmark's field has none longer
_TOO_LONG = 8.0  # points off for each metre more
_UNMARKED = 90.0  # a teammate's rating when there is no outfield opponent


@kernel
def pressure(situation: Record) -> float:
    """The distance to the nearest outfield opponent."""
    return length(situation.points[r.OPPONENT] - situation.points[r.LEARNER]) if situation.outfield else np.inf


@kernel
def best_pass(situation: Record, role: Record, least: float, space: float, progress: float) -> int:
    """The pass to the best teammate if it is rated above `least`, or else action 0.

    The rating is the benchmark's: `space` for each metre from the teammate to an opponent, and 1 for each degree
    between the pass and an opponent. It gains `progress` for each metre that the pass brings the ball nearer the goal.
    """
    me, best = situation.points[r.LEARNER], 0
    for action in range(role.n_actions):
        if role.actions[action].kind != r.PASS:
            continue
        mate, rating = situation.points[role.actions[action].point], _UNMARKED
        if situation.outfield:
            rating = space * length(mate - nearest(situation, mate, r.OPPONENT, situation.outfield))
            rating += angle_at(mate, me, tightest(situation, mate, r.OPPONENT, situation.outfield))
        rating -= _TOO_LONG * max(0.0, length(mate - me) - _LONGEST_PASS)
        rating -= progress * (length(GOAL_CENTER - mate) - length(GOAL_CENTER - me))
        if rating > least:
            best, least = action, rating
    return best


@kernel
def best_shot(situation: Record, role: Record, least_angle: float, longest: float) -> int:
    """The shot that is furthest from the goalie in angle, of those that are open and near enough; or NO_ACTION."""
    me, best, widest = situation.points[r.LEARNER], NO_ACTION, 0.0
    for action in range(role.n_actions):
        part = situation.points[role.actions[action].point]
        if role.actions[action].kind == r.SHOOT and length(part - me) < longest:
            # Of an empty goal, the middle is the hardest to miss.
            empty = 180.0 - angle_at(part, me, GOAL_CENTER)
            margin = (angle_at(part, me, situation.points[r.GOALIE]) if situation.has_goalie else empty) - least_angle
            if margin > widest:
                best, widest = action, margin
    return best


@kernel
def first_action(situation: Record, role: Record, thresholds: np.ndarray) -> int:
    return 0


@kernel
def pass_if_pressed(situation: Record, role: Record, thresholds: np.ndarray) -> int:
    """Action 0 while no opponent is within a distance, and then `best_pass`. The thresholds are in that order."""
    if pressure(situation) > thresholds[0]:
        return 0
    return best_pass(situation, role, thresholds[1], thresholds[2], thresholds[3])
