"""Where a player looks, when it cannot see all round."""

import numpy as np

from touchline.agents.perception.belief import ME, OPPONENTS, can_kick
from touchline.agents.perception.tracking import LOST
from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import clamp, direction, length, wrap
from touchline.soccer.physics import MAX_NECK, turn_inertia
from touchline.soccer.vision import view_angle

SECTORS = 24  # of 15° each
_ARC = 360.0 / SECTORS
# The urgency of a look, for each cycle since the last. An opponent's grows by _CLOSE_OPPONENT over 1 + its distance
# in m, and the ball's by _BALL for each m that it moves in a cycle.
_OPPONENT, _CLOSE_OPPONENT, _TEAMMATE, _BALL, _CHASED_BALL = 1.0, 5.0, 2.5, 3.0, 60.0
_SECTOR, _SECTOR_BY_LOST = 0.01, 0.1  # a sector's own urgency, and what each lost player adds to it
_LOST_BALL = 20.0  # counts as so many lost players
_AT_FEET = 1.5  # m within which the ball is felt without a look
_BLUR = 1.5 * _ARC  # degrees within the cone's edge in which something may be missed


@kernel
def _sector(angle: float) -> int:
    return int(np.rint(angle / _ARC)) % SECTORS


@kernel
def best_neck(mind: Record, command: Record) -> float:
    """The neck angle, in whole degrees, that brings the most that is stale or urgent into the next sight."""
    belief = mind.belief
    half_cone = view_angle(belief.params, rec.NARROW) / 2
    body = belief.body
    if command.kind == rec.TURN:
        body += command.angle / turn_inertia(belief.params, length(belief.vel))
    me = belief.pos + belief.vel
    ball = belief.ball.pos + belief.ball.vel + belief.ball_push

    # What it would be worth to see each sector. Long-unseen sectors are where the lost will be found.
    worth, missing = mind.sector_worth, 0.0
    for s in range(SECTORS):
        worth[s] = 0.0
    for first, stop in ((ME + 1, belief.n_ours), (OPPONENTS, OPPONENTS + belief.n_theirs)):
        for i in range(first, stop):
            track = belief.tracks[i]
            if track.age >= LOST:
                missing += 1.0
            else:
                urgency = _OPPONENT + _CLOSE_OPPONENT / (1.0 + length(track.pos - me))
                urgency = urgency if first == OPPONENTS else _TEAMMATE
                worth[_sector(direction(track.pos - me))] += (1.0 + track.age) * urgency
    if belief.ball.age >= LOST:
        missing += _LOST_BALL
    elif not (can_kick(belief) and length(ball - me) < _AT_FEET):
        urgency = _CHASED_BALL if mind.chasing else _BALL + _BALL * length(ball - belief.ball.pos)
        worth[_sector(direction(ball - me))] += (1.0 + belief.ball.age) * urgency
    for s in range(SECTORS):
        seen = mind.saw and abs(wrap(s * _ARC - belief.body - belief.neck)) < half_cone
        mind.sector_age[s] = 0 if seen else min(mind.sector_age[s] + 1, LOST)
        worth[s] += mind.sector_age[s] * (_SECTOR + _SECTOR_BY_LOST * missing)

    best, best_worth = 0.0, -1.0
    for centre in range(SECTORS):
        neck = wrap(centre * _ARC - body)
        if abs(neck) > MAX_NECK + _ARC / 2:
            continue
        total = 0.0
        span = int(half_cone / _ARC)
        for s in range(-span, span + 1):
            total += worth[(centre + s) % SECTORS] * clamp((half_cone - abs(s) * _ARC) / _BLUR, 0.0, 1.0)
        if total > best_worth:
            best, best_worth = neck, total
    return np.rint(clamp(best, -MAX_NECK, MAX_NECK))
