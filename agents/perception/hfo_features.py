"""Half Field Offense's two feature vectors (Hausknecht et al., 2016), from one player's belief and its last percept.

Each kernel fills `out`, which has a place for each of its features. Teammates and opponents come nearest first. A range
is mapped on to [−1, 1] and clipped, and a truth is ±1.
"""

import numpy as np

from touchline.agents.perception.belief import ME, OPPONENTS, can_kick
from touchline.agents.perception.localisation import UNKNOWN_VARIANCE
from touchline.agents.perception.tracking import LOST
from touchline.core import records as rec
from touchline.core.game import Floats
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.core.task import Feature
from touchline.soccer.geometry import along, clamp, direction, length, polar, unit
from touchline.soccer.openings import goal_opening, pass_opening
from touchline.soccer.physics import GOAL_CENTER, GOAL_HALF_WIDTH, GOAL_LINE, TOUCH_LINE

MISSING = -2.0  # in the high-level vector. In the low-level one it is 0
# The original's ranges, in metres and cycles.
_LEAST_X, _MOST_X, _MOST_Y, _WIDTH, _FARTHEST = -5.25, 57.75, 37.4, 71.4, 85.9
_OWN_SPEED, _PLAYER_SPEED, _BALL_SPEED, _STAMINA = 0.46, 0.75, 5.0, 8000.0
_LANDMARKS = {
    "goal_center": GOAL_CENTER,
    "goal_post_top": complex(GOAL_LINE, -GOAL_HALF_WIDTH),
    "goal_post_bottom": complex(GOAL_LINE, GOAL_HALF_WIDTH),
    "penalty_box_center": 36 + 0j,
    "penalty_box_top": 36 - 20.16j,
    "penalty_box_bottom": 36 + 20.16j,
    "center_field": 0j,
    "corner_top_left": complex(0, -TOUCH_LINE),
    "corner_top_right": complex(GOAL_LINE, -TOUCH_LINE),
    "corner_bottom_right": complex(GOAL_LINE, TOUCH_LINE),
    "corner_bottom_left": complex(0, TOUCH_LINE),
}
_LANDMARK_POINTS = np.array([*_LANDMARKS.values()])
_SIGHTED = ("sin", "cos", "proximity")
_PLAYER = (*_SIGHTED, "body_sin", "body_cos", "speed", "velocity_sin", "velocity_cos")


def _others(teammates: int, opponents: int) -> list[str]:
    return [f"teammate{i + 1}" for i in range(teammates)] + [f"opponent{i + 1}" for i in range(opponents)]


def high_level_features(teammates: int, opponents: int) -> list[Feature]:
    """The 12 + 6T + 3O places of `high_level`. Shirt numbers are not scaled."""
    mates, everyone = _others(teammates, 0), _others(teammates, opponents)
    names = [
        *("x", "y", "body", "ball_x", "ball_y", "can_kick"),
        *("goal_distance", "goal_direction", "goal_opening", "opponent_distance"),
        *(f"{mate}_{part}" for part in ("goal_opening", "opponent_distance", "pass_opening") for mate in mates),
        *(f"{player}_{part}" for player in everyone for part in ("x", "y", "shirt")),
        *("last_action_possible", "stamina"),
    ]
    return [Feature(name, MISSING, float(rec.MAX_TEAM) if name.endswith("shirt") else 1.0) for name in names]


def low_level_features(teammates: int, opponents: int) -> list[Feature]:
    """The 59 + 9T + 9O places of `low_level`."""
    everyone = _others(teammates, opponents)
    names = [
        *("position_valid", "velocity_valid", "velocity_sin", "velocity_cos", "speed", "body_sin", "body_cos"),
        *("stamina", "frozen", "colliding_with_ball", "colliding_with_player", "colliding_with_post", "can_kick"),
        *(f"{landmark}_{part}" for landmark in _LANDMARKS for part in _SIGHTED),
        *(f"{side}_line_proximity" for side in ("left", "right", "top", "bottom")),
        *(f"ball_{part}" for part in ("valid", *_SIGHTED, "velocity_valid", "speed", "velocity_sin", "velocity_cos")),
        *(f"{player}_{part}" for player in everyone for part in _PLAYER),
        *(f"{player}_shirt" for player in everyone),
        "last_action_possible",
    ]
    return [Feature(name, -1.0, 1.0) for name in names]


@kernel
def high_level(belief: Record, percept: Record, out: Floats) -> None:
    """Places and openings, in the pitch's frame."""
    me, n_mates, points = belief.pos, belief.n_ours - 1, belief.tracks[:]["pos"]
    mates, opponents = _known(belief, ME + 1, n_mates), _known(belief, OPPONENTS, belief.n_theirs)
    _fill(out, MISSING)
    _put_place(out, 0, me)
    out[2] = belief.body / 180.0
    if belief.ball.age < LOST:
        _put_place(out, 3, belief.ball.pos)
    out[5] = _truth(can_kick(belief))
    out[6], out[7] = _scaled(length(GOAL_CENTER - me), _FARTHEST), direction(GOAL_CENTER - me) / 180.0
    out[8], out[9] = _scaled(goal_opening(me, points, opponents), 180.0), _room(belief, me, opponents)
    for first, waiting in ((0, mates), (n_mates, opponents)):
        rank = first
        while waiting:
            i = _nearest(belief, me, waiting)
            track, at = belief.tracks[i], 10 + 3 * (n_mates + rank)
            if rank < n_mates:
                out[10 + rank] = _scaled(goal_opening(track.pos, points, opponents), 180.0)
                out[10 + n_mates + rank] = _room(belief, track.pos, opponents)
                out[10 + 2 * n_mates + rank] = _scaled(pass_opening(me, track.pos, points, opponents), 180.0)
            _put_place(out, at, track.pos)
            out[at + 2] = track.unum or MISSING
            rank, waiting = rank + 1, waiting ^ (1 << i)
    out[-2], out[-1] = _truth(_was_possible(belief)), _scaled(percept.stamina, _STAMINA)


@kernel
def low_level(belief: Record, percept: Record, out: Floats) -> None:
    """What the player senses of itself, and where everything lies from its body."""
    me, ball, n_mates = belief.pos, belief.ball, belief.n_ours - 1
    is_located, shirts = belief.pos_variance < UNKNOWN_VARIANCE, 58 + 8 * (n_mates + belief.n_theirs)
    _fill(out, 0.0)
    _fill(out[shirts:], -1.0)
    out[0], out[1], out[4] = _truth(is_located), 1.0, _scaled(length(belief.vel), _OWN_SPEED)
    _put_angle(out, 2, along(belief.heading, unit(belief.vel)))
    _put_angle(out, 5, belief.heading)
    out[7], out[8], out[12] = _scaled(percept.stamina, _STAMINA), _truth(belief.is_down), _truth(can_kick(belief))
    for i, hit in enumerate((rec.HIT_BALL, rec.HIT_PLAYER, rec.HIT_POST)):
        out[9 + i] = _truth(percept.collisions & hit != 0)
    if is_located:
        for i, landmark in enumerate(_LANDMARK_POINTS):
            _put_sighting(out, 13 + 3 * i, belief, landmark)
        out[46], out[47] = -_scaled(me.real, _MOST_X), -_scaled(GOAL_LINE - me.real, _MOST_X)
        out[48], out[49] = -_scaled(TOUCH_LINE + me.imag, _WIDTH), -_scaled(TOUCH_LINE - me.imag, _WIDTH)
    out[50], out[54] = _truth(ball.age < LOST), _truth(ball.age < LOST and (percept.has_state or ball.vel_variance < 1))
    if out[50] > 0:
        _put_sighting(out, 51, belief, ball.pos)
    if out[54] > 0:
        _put_velocity(out, 55, ball.vel, _BALL_SPEED)
    for first, waiting in ((0, _known(belief, ME + 1, n_mates)), (n_mates, _known(belief, OPPONENTS, belief.n_theirs))):
        rank = first
        while waiting:
            i = _nearest(belief, me, waiting)
            track, at, waiting = belief.tracks[i], 58 + 8 * rank, waiting ^ (1 << i)
            if track.pos.real > 0:
                _put_sighting(out, at, belief, track.pos)
                if not np.isnan(track.body):
                    _put_angle(out, at + 3, polar(1.0, track.body))
                _put_velocity(out, at + 5, track.vel, _PLAYER_SPEED)
                out[shirts + rank], rank = track.unum / 100 or -1.0, rank + 1
    out[-1] = _truth(_was_possible(belief))


@kernel
def _was_possible(belief: Record) -> bool:
    """Whether the last command may have done anything. One sent from the ground, or a kick out of reach, did not."""
    return belief.ball_push != 0 if belief.done.kind == rec.KICK else belief.done.kind != rec.NOTHING


@kernel
def _known(belief: Record, first: int, count: int) -> int:
    """A bit for each of these tracks that is not lost."""
    known = 0
    for i in range(first, first + count):
        known |= (belief.tracks[i].age < LOST) << i
    return known


@kernel
def _nearest(belief: Record, point: complex, tracks: int) -> int:
    best, least = -1, np.inf
    for i in range(len(belief.tracks)):
        distance = length(belief.tracks[i].pos - point) if tracks & (1 << i) else np.inf
        if distance < least:
            best, least = i, distance
    return best


@kernel
def _room(belief: Record, point: complex, opponents: int) -> float:
    if not opponents:
        return MISSING
    return _scaled(length(belief.tracks[_nearest(belief, point, opponents)].pos - point), _FARTHEST)


@kernel
def _fill(out: Floats, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@kernel
def _truth(holds: bool) -> float:
    return 1.0 if holds else -1.0


@kernel
def _scaled(value: float, most: float) -> float:
    return clamp(2.0 * value / most - 1.0, -1.0, 1.0)


@kernel
def _put_place(out: Floats, at: int, point: complex) -> None:
    out[at], out[at + 1] = _scaled(point.real - _LEAST_X, _MOST_X - _LEAST_X), clamp(point.imag / _MOST_Y, -1.0, 1.0)


@kernel
def _put_angle(out: Floats, at: int, vector: complex) -> None:
    out[at], out[at + 1] = clamp(unit(vector).imag, -1.0, 1.0), clamp(unit(vector).real, -1.0, 1.0)


@kernel
def _put_sighting(out: Floats, at: int, belief: Record, point: complex) -> None:
    _put_angle(out, at, along(point - belief.pos, belief.heading))
    out[at + 2] = -_scaled(length(point - belief.pos), _FARTHEST)


@kernel
def _put_velocity(out: Floats, at: int, vel: complex, most: float) -> None:
    out[at] = _scaled(length(vel), most)
    _put_angle(out, at + 1, vel)
