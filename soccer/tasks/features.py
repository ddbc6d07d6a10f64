"""Measuring a role's features in a situation: where a player believes everything to be."""

import numpy as np
from numba import types

from touchline.core.game import Floats
from touchline.core.kernel import FLOATS, Callback, kernel
from touchline.core.records import Record, layout
from touchline.soccer.geometry import along, angle_at, clamp, length, norm2, unit
from touchline.soccer.physics import CYCLE_SECONDS
from touchline.soccer.tasks import rules as r

# `points` holds positions in the groups of `rules.py`. The caller fills in the players and the ball, each team in any
# order but for the holder and the chooser, and in `source` its own number for each player. `arrange` does the rest.
SITUATION = layout(
    points=("c16", r.N_POINTS),
    source=("i8", r.GOALIE + 1),
    learners="i8",
    outfield="i8",
    has_goalie="?",
    ball_vel="c16",
    cycles_left="i8",
)
OWN_MEASURE = Callback(types.float64, SITUATION, types.UniTuple(types.complex128, 3))
RULE = Callback(types.int64, SITUATION, r.ROLE, FLOATS)
_own_measure = OWN_MEASURE.call
_PLACE_MARGIN = 1.0  # metres by which a place stays inside the field


@kernel
def arrange(rules: Record, role: Record, situation: Record) -> None:
    """Order each team by distance from the chooser, and find the points that depend on the players."""
    points = situation.points
    me = points[role.me]
    situation.learners, situation.outfield, situation.has_goalie = rules.learners, rules.outfield, rules.has_goalie
    _sort(situation, r.LEARNER + 1, r.LEARNER + role.learners, me)
    _sort(situation, r.OPPONENT, r.OPPONENT + role.outfield, me)
    for i in range(r.MAX_LANDMARKS):
        points[r.LANDMARK + i] = rules.landmarks[i]
    for i in range(role.n_places):
        place, side = me + role.places[i], rules.half_width - _PLACE_MARGIN
        x = clamp(place.real, rules.left + _PLACE_MARGIN, rules.end - _PLACE_MARGIN)
        points[r.PLACE + i] = complex(x, clamp(place.imag, -side, side))
    for i in range(role.n_closest):
        wanted = role.closest[i]
        if wanted.by_angle:
            points[r.CLOSEST + i] = tightest(situation, points[wanted.to], wanted.first, wanted.count)
        else:
            points[r.CLOSEST + i] = nearest(situation, points[wanted.to], wanted.first, wanted.count)


@kernel
def nearest(situation: Record, point: complex, first: int, count: int) -> complex:
    """Of `count` points from `first`, the one nearest to `point`."""
    best, least = point, np.inf
    for i in range(first, first + count):
        distance = norm2(situation.points[i] - point)
        if distance < least:
            best, least = situation.points[i], distance
    return best


@kernel
def tightest(situation: Record, point: complex, first: int, count: int) -> complex:
    """Of `count` points from `first`, the one at the least angle from `point`, as the ball's holder sees them."""
    holder, best, most = situation.points[r.LEARNER], point, -np.inf
    for i in range(first, first + count):
        cosine = along(point - holder, unit(situation.points[i] - holder)).real
        if cosine > most:
            best, most = situation.points[i], cosine
    return best


@kernel
def _sort(situation: Record, first: int, stop: int, me: complex) -> None:
    points, source = situation.points, situation.source
    for i in range(first + 1, stop):
        point, number, j = points[i], source[i], i
        while j > first and norm2(points[j - 1] - me) > norm2(point - me):
            points[j], source[j] = points[j - 1], source[j - 1]
            j -= 1
        points[j], source[j] = point, number


@kernel
def _nearer_teammates(role: Record, situation: Record, point: complex) -> float:
    """How many are nearer to a point than the chooser is. Neither the ball's holder nor the goalie counts."""
    first, stop = (r.LEARNER + 1, role.learners) if role.me < r.OPPONENT else (r.OPPONENT, r.OPPONENT + role.outfield)
    own, count = norm2(situation.points[role.me] - point), 0.0
    for i in range(first, stop):
        count += norm2(situation.points[i] - point) < own
    return count


@kernel
def measure(rules: Record, role: Record, situation: Record, features: Floats) -> None:
    """Write the features of an arranged situation, each kept within its range."""
    points = situation.points
    for i in range(role.n_features):
        m = role.measures[i]
        if m.kind == r.DISTANCE:
            value = length(points[m.a] - points[m.b])
        elif m.kind == r.ANGLE:
            value = angle_at(points[m.a], points[m.b], points[m.c])
        elif m.kind == r.TO_RIGHT_EDGE:
            value = rules.right - points[m.a].real
        elif m.kind == r.TIME_LEFT:
            value = situation.cycles_left * CYCLE_SECONDS
        elif m.kind == r.NEARER_TEAMMATES:
            value = _nearer_teammates(role, situation, points[m.a])
        else:
            value = _own_measure(m.address, (situation, (points[m.a], points[m.b], points[m.c])))
            if np.isnan(value):
                raise ValueError("a feature's measure gave NaN")
        features[i] = clamp(value, m.low, m.high)
