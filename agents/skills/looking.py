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
                urgency = 1.0 + 5.0 / (1.0 + length(track.pos - me)) if first == OPPONENTS else 2.5
                worth[_sector(direction(track.pos - me))] += (1.0 + track.age) * urgency
    if belief.ball.age >= LOST:
        missing += 20.0
    elif not (can_kick(belief) and length(ball - me) < 1.5):
        urgency = 60.0 if mind.chasing else 3.0 + 3.0 * length(ball - belief.ball.pos)
        worth[_sector(direction(ball - me))] += (1.0 + belief.ball.age) * urgency
    for s in range(SECTORS):
        seen = mind.saw and abs(wrap(s * _ARC - belief.body - belief.neck)) < half_cone
        mind.sector_age[s] = 0 if seen else min(mind.sector_age[s] + 1, LOST)
        worth[s] += mind.sector_age[s] * (0.01 + 0.1 * missing)

    best, best_worth = 0.0, -1.0
    for centre in range(SECTORS):
        neck = wrap(centre * _ARC - body)
        if abs(neck) > MAX_NECK + _ARC / 2:
            continue
        total = 0.0
        span = int(half_cone / _ARC)
        for s in range(-span, span + 1):  # the cone's edges may just miss
            total += worth[(centre + s) % SECTORS] * clamp((half_cone - abs(s) * _ARC) / (1.5 * _ARC), 0.0, 1.0)
        if total > best_worth:
            best, best_worth = neck, total
    return np.rint(clamp(best, -MAX_NECK, MAX_NECK))
