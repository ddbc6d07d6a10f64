"""Tackling: reaching further than a kick can, at the price of a second on the ground."""

import numpy as np

from touchline.agents.perception.belief import OPPONENTS, nearest
from touchline.agents.skills.running import set_command
from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import along, cap, direction, length, polar, scale
from touchline.soccer.physics import (
    GOAL_CENTER,
    GOAL_HALF_WIDTH,
    GOAL_LINE,
    tackle_chance,
    tackle_power,
    tackle_rate,
)

_ANGLES = np.arange(-120.0, 121.0, 20.0)  # from the body, at which the ball might be sent
_CLEAR_OF_THE_POST = 3.0  # metres by which a ball that is sent at our own goal line must miss the goal


@kernel
def tackle(belief: Record, command: Record, risk: float) -> bool:
    """Clear the ball, if the chance of missing it is below `risk`. Otherwise do nothing and return False.

    The ball is sent to where, by the time the player is up again, it is furthest from the goal and from any opponent.
    """
    params, ball = belief.params, belief.ball
    offset = along(ball.pos - belief.pos, belief.heading)
    if 1.0 - tackle_chance(params, offset, False) >= risk:
        return False
    rate, rolled = tackle_rate(params, direction(offset)), float(belief.rolled[:][: int(params.tackle_cycles) + 1][-1])
    best, most = 0.0, -1.0
    for angle in _ANGLES:
        vel = cap(ball.vel + polar(rate * tackle_power(params, angle), belief.body + angle), params.ball_speed_max)
        place = ball.pos + scale(vel, rolled)
        opponent = nearest(belief, place, OPPONENTS, belief.n_theirs)
        worth = length(place - GOAL_CENTER) + (length(place - belief.tracks[opponent].pos) if opponent >= 0 else 0.0)
        if worth > most and not _is_own_goal(ball.pos, vel):
            best, most = angle, worth
    if most >= 0:
        set_command(command, rec.TACKLE, 0.0, best)
    return most >= 0


@kernel
def _is_own_goal(pos: complex, vel: complex) -> bool:
    miss = abs(pos.imag * vel.real + vel.imag * (GOAL_LINE - pos.real))
    return miss < (GOAL_HALF_WIDTH + _CLEAR_OF_THE_POST) * vel.real
