"""Where a player is and which way it faces: dead reckoning, corrected by every flag in sight."""

import math

import numpy as np

from touchline.core import records as rec
from touchline.core.bits import pop_lowest
from touchline.core.kernel import inline_kernel
from touchline.core.landmarks import LANDMARK_X, LANDMARK_Y, LINE_NORMALS, N_LANDMARKS
from touchline.core.records import Record
from touchline.soccer.geometry import along, direction, length, norm2, polar, scale, unit, wrap
from touchline.soccer.physics import MAX_POWER, REBOUND, turn_inertia
from touchline.soccer.vision import FAR_FLAG, ignores_far_flags

# Reported directions are whole degrees, so their unit vectors come from a table, indexed from −180°.
_TOWARDS = np.cos(np.radians(np.arange(-180, 181))) + 1j * np.sin(np.radians(np.arange(-180, 181)))
_FLAGS = LANDMARK_X + 1j * LANDMARK_Y
_ROUNDING_VARIANCE = math.radians(1) ** 2 / 12
UNKNOWN_VARIANCE = 1e6  # of a position in m², or of an angle in rad², of which nothing is known
# What one cycle adds to the variance of the body's angle, in rad², and of the position, in m².
_BODY_DRIFT, _EXHAUSTED_VEER, _POS_DRIFT, _COLLISION_DRIFT = 1e-8, 1e-4, 1e-4, 0.05
# The variance of a position by one flag: in m² beside it, and what each m² of its distance adds.
_FLAG_VARIANCE, _FLAG_VARIANCE_GROWTH = 1e-3, 1.7e-5
_MOVED_SIGMAS = 5  # flags that disagree with the reckoning by more standard deviations say that somebody moved us


@inline_kernel
def locate(belief: Record, percept: Record) -> None:
    params = belief.params
    if belief.done.kind == rec.TURN:
        turned = belief.done.angle / turn_inertia(params, length(belief.vel))
        belief.body = wrap(belief.body + turned)
        belief.body_variance += (math.radians(turned) * params.player_rand) ** 2 / 3
    exhausted = belief.done.kind == rec.DASH and percept.stamina < MAX_POWER
    belief.body_variance += _EXHAUSTED_VEER if exhausted else _BODY_DRIFT
    # The reported angle is truncated, so it is half a degree short on average.
    vel = polar(percept.speed, percept.speed_dir + 0.5 * np.sign(percept.speed_dir) + belief.neck)
    if percept.saw:
        _use_flags(belief, percept, vel)
    else:
        _reckon(belief, percept, vel)


@inline_kernel
def _reckon(belief: Record, percept: Record, vel_from_body: complex) -> None:
    belief.heading = polar(1.0, belief.body)
    belief.vel = vel_from_body * belief.heading
    moved = scale(belief.vel, 1 / belief.params.player_decay)
    if percept.collisions:
        belief.pos += scale(moved, 1 / REBOUND)
        belief.pos_variance += _COLLISION_DRIFT
    else:
        belief.pos += moved
        belief.pos_variance += _POS_DRIFT


@inline_kernel
def _use_flags(belief: Record, percept: Record, vel_from_body: complex) -> None:
    """Find the rotation and shift that best lay the flags as seen over the flags as known (weighted Procrustes).

    The cross sum's direction is the best face angle and its length the inverse variance of that angle, so the
    dead-reckoned face and a seen line join it as further terms.
    """
    total, seen_sum, known_sum, cross = 1e-12, 0j, 0j, 0j
    dists, dirs = percept.flag_dist, percept.flag_dir
    farthest = FAR_FLAG if ignores_far_flags(belief.params, percept.width) else np.inf
    # Most often the player has not turned, and its head points along last cycle's heading.
    reckoned = polar(1.0, belief.body + belief.neck) if belief.done.kind == rec.TURN or belief.neck else belief.heading
    reckoned = scale(reckoned, 1 / belief.body_variance)
    flags = lines = 0  # sets of those to be used
    for i in range(len(LINE_NORMALS)):
        lines |= (percept.line_dist[i] >= 0) << i
    for i in range(N_LANDMARKS):
        flags |= ((dists[i] >= 0) & (dists[i] < farthest)) << i
    while flags:
        flag, flags = pop_lowest(flags)
        distance, degree = dists[flag], min(np.uint64(int(dirs[flag]) + 180), np.uint64(360))
        weight = 1.0 / (_FLAG_VARIANCE + _FLAG_VARIANCE_GROWTH * distance * distance)
        seen, known = scale(_TOWARDS[degree], weight * distance), _FLAGS[flag]
        total += weight
        seen_sum += seen
        known_sum += scale(known, weight)
        cross += along(known, seen)
    cross -= scale(along(known_sum, seen_sum), 1 / total)
    cross += reckoned
    while lines:
        line, lines = pop_lowest(lines)
        to_line = percept.line_dir[line] + (90.0 if percept.line_dir[line] < 0 else -90.0)
        by_line = polar(1 / _ROUNDING_VARIANCE, LINE_NORMALS[line] - to_line)
        # From outside the pitch a line is seen from its other side.
        cross += by_line if norm2(cross) < 1 or along(by_line, cross).real > 0 else -by_line
    belief.body = wrap(direction(cross) - belief.neck)
    belief.body_variance = 1 / max(length(cross), 1 / UNKNOWN_VARIANCE)

    _reckon(belief, percept, vel_from_body)
    if total > 1 / UNKNOWN_VARIANCE:
        by_flags = scale(known_sum - unit(cross) * seen_sum, 1 / total)
        variance = 1 / total + belief.body_variance * norm2(seen_sum) / (total * total)
        if norm2(by_flags - belief.pos) > _MOVED_SIGMAS**2 * (variance + belief.pos_variance):
            belief.pos_variance = UNKNOWN_VARIANCE
        trust = belief.pos_variance / (belief.pos_variance + variance)
        belief.pos += scale(by_flags - belief.pos, trust)
        belief.pos_variance = trust * variance
