"""Where a player is and which way it faces: dead reckoning, corrected by every flag in sight."""

import math

import numpy as np

from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.landmarks import LANDMARK_X, LANDMARK_Y, LINE_NORMALS, N_LANDMARKS
from touchline.core.records import Record
from touchline.soccer.geometry import along, direction, length, norm2, polar, scale, unit, wrap
from touchline.soccer.physics import turn_inertia
from touchline.soccer.vision import view_angle

# Reported directions are whole degrees, so their unit vectors come from a table, indexed from −180°.
_COS, _SIN = np.cos(np.radians(np.arange(-180, 181))), np.sin(np.radians(np.arange(-180, 181)))
_ROUNDING_VARIANCE = math.radians(1) ** 2 / 12


@kernel
def locate(belief: Record, percept: Record) -> None:
    params = belief.params
    if belief.done.kind == rec.TURN:
        turned = belief.done.angle / turn_inertia(params, length(belief.vel))
        belief.body = wrap(belief.body + turned)
        belief.body_variance += (math.radians(turned) * params.player_rand) ** 2 / 3
    belief.body_variance += 1e-4 if belief.done.kind == rec.DASH and percept.stamina < 100 else 1e-8
    # The reported angle is truncated, so it is half a degree short on average.
    vel = polar(percept.speed, percept.speed_dir + 0.5 * np.sign(percept.speed_dir) + belief.neck)
    if percept.saw:
        _use_flags(belief, percept, vel)
    else:
        _reckon(belief, percept, vel)


@kernel
def _reckon(belief: Record, percept: Record, vel_from_body: complex) -> None:
    belief.vel = vel_from_body * polar(1.0, belief.body)
    moved = scale(belief.vel, 1 / belief.params.player_decay)
    if percept.collisions:
        belief.pos += scale(moved, -10.0)
        belief.pos_variance += 0.05
    else:
        belief.pos += moved
        belief.pos_variance += 1e-4


@kernel
def _use_flags(belief: Record, percept: Record, vel_from_body: complex) -> None:
    """Find the rotation and shift that best lay the flags as seen over the flags as known (weighted Procrustes).

    The cross sum's direction is the best face angle and its length the inverse variance of that angle, so the
    dead-reckoned face and a seen line join it as further terms.
    """
    total, seen_sum, known_sum, cross = 1e-12, 0j, 0j, 0j
    dists, dirs = percept.flag_dist, percept.flag_dir
    # One who sees all round has flags enough without the far ones, which say little.
    farthest = 45.0 if view_angle(belief.params, percept.width) >= 360.0 else np.inf
    for i in range(N_LANDMARKS):
        distance = dists[i]
        if 0 <= distance < farthest:
            degree = min(np.uint64(int(dirs[i]) + 180), np.uint64(360))
            weight = 1.0 / (1e-3 + 1.7e-5 * distance * distance)
            seen = complex(weight * distance * _COS[degree], weight * distance * _SIN[degree])
            known = complex(LANDMARK_X[i], LANDMARK_Y[i])
            total += weight
            seen_sum += seen
            known_sum += scale(known, weight)
            cross += along(known, seen)
    cross -= scale(along(known_sum, seen_sum), 1 / total)
    cross += polar(1 / belief.body_variance, belief.body + belief.neck)
    for i in range(len(LINE_NORMALS)):
        if percept.line_dist[i] >= 0:
            to_line = percept.line_dir[i] + (90.0 if percept.line_dir[i] < 0 else -90.0)
            by_line = polar(1 / _ROUNDING_VARIANCE, LINE_NORMALS[i] - to_line)
            # From outside the pitch a line is seen from its other side.
            cross += by_line if norm2(cross) < 1 or along(by_line, cross).real > 0 else -by_line
    belief.body = wrap(direction(cross) - belief.neck)
    belief.body_variance = 1 / max(length(cross), 1e-6)

    _reckon(belief, percept, vel_from_body)
    if total > 1e-6:
        by_flags = scale(known_sum - unit(cross) * seen_sum, 1 / total)
        variance = 1 / total + belief.body_variance * norm2(seen_sum) / (total * total)
        if norm2(by_flags - belief.pos) > 25 * (variance + belief.pos_variance):  # somebody moved us
            belief.pos_variance = 1e6
        trust = belief.pos_variance / (belief.pos_variance + variance)
        belief.pos += scale(by_flags - belief.pos, trust)
        belief.pos_variance = trust * variance
