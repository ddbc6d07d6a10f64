"""Skills with the ball at one's feet: hold, pass, shoot and dribble."""

import math

import numpy as np

from touchline.agents.perception.belief import OPPONENTS
from touchline.agents.perception.tracking import LOST
from touchline.agents.skills.running import face, set_command
from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import along, cap, direction, length, norm2, scale, unit, wrap
from touchline.soccer.physics import MAX_POWER, kick_handicap, launch_speed, reach
from touchline.soccer.tasks.rules import margin

PASS_ARRIVAL_SPEED = 1.7
DRIBBLE_DASHES = 3
_AROUND = np.exp(2j * np.pi * np.arange(12) / 12)


@kernel
def _kick_rate(belief: Record) -> float:
    offset = along(belief.ball.pos - belief.pos, belief.heading)
    return belief.params.kick_power_rate * (1 - kick_handicap(belief.params, length(offset), direction(offset)))


@kernel
def kick_to_velocity(belief: Record, command: Record, vel: complex) -> None:
    """Give the ball this velocity, or come as near as one kick can."""
    rate = _kick_rate(belief)
    belief.ball_push = cap(vel - belief.ball.vel, MAX_POWER * rate)
    angle = wrap(direction(belief.ball_push) - belief.body)
    set_command(command, rec.KICK, length(belief.ball_push) / rate, angle)


@kernel
def _room(belief: Record, point: complex) -> float:
    """How near to a point any opponent can get in the next cycle."""
    least = 9.0
    for i in range(OPPONENTS, OPPONENTS + belief.n_theirs):
        track = belief.tracks[i]
        gap = point - track.pos - track.vel
        if track.age < LOST and norm2(gap) < 81.0:
            least = min(least, length(gap - scale(track.heading, 0.25)) - 0.35)
    return least


@kernel
def hold(belief: Record, command: Record, rules: Record, facing: complex, may_turn: bool) -> None:
    """Keep the ball in reach: away from opponents who are close, and otherwise ahead, ready for a hard kick."""
    me = belief.pos + belief.vel
    far = reach(belief.params)
    if _room(belief, me) > far + 1.2:
        rolled = belief.ball.pos + belief.ball.vel
        settled = 0.42**2 < norm2(rolled - me) < (far - 0.35) ** 2 and norm2(belief.ball.vel) < 0.2**2
        if may_turn and settled and along(rolled - me, unit(facing - me)).real > 0.3:
            face(belief, command, facing)
        else:
            kick_to_velocity(belief, command, me + scale(unit(facing - me), 0.52) - belief.ball.pos)
        return
    most = MAX_POWER * _kick_rate(belief)
    best, best_score = me, -np.inf
    for i in range(len(_AROUND)):
        spot = me + scale(_AROUND[i], far - 0.28)
        push = length(spot - belief.ball.pos - belief.ball.vel)
        inside = margin(rules, spot)
        score = (
            min(_room(belief, spot), far + 0.6) - 0.1 * push - 2 * max(0.0, push - most) + 4 * min(0.0, inside - 0.3)
        )
        if score > best_score:
            best, best_score = spot, score
    kick_to_velocity(belief, command, best - belief.ball.pos)


@kernel
def send(belief: Record, command: Record, rules: Record, target: complex, speed: float, patient: bool) -> bool:
    """Kick the ball straight at a target, at up to this speed.

    If one kick would be too weak, a `patient` player who is not about to be tackled first sets the ball up, and False
    is returned.
    """
    line = unit(target - belief.ball.pos)
    vel = along(belief.ball.vel, line)
    most = min(MAX_POWER * _kick_rate(belief), belief.params.ball_accel_max)
    possible = vel.real + math.sqrt(max(0.0, most * most - vel.imag * vel.imag))
    pressed = _room(belief, belief.pos + belief.vel) < reach(belief.params) + 0.3
    if patient and possible < (0.5 if pressed else 0.8) * speed:
        hold(belief, command, rules, target, False)
        return False
    kick_to_velocity(belief, command, scale(line, min(speed, max(possible, 0.5))))
    return True


@kernel
def pass_speed(belief: Record, target: complex) -> float:
    speed = launch_speed(belief.params, length(target - belief.ball.pos), PASS_ARRIVAL_SPEED)
    return min(speed, belief.params.ball_accel_max)


@kernel
def dribble(belief: Record, command: Record, way: complex) -> int:
    """Kick the ball to where a short run along the unit vector `way` will end, and return that run's cycles.

    If the ball would hit the player on its way, it is first moved round, and 0 is returned.
    """
    params = belief.params
    turns = 1 if needs_turn(belief, way) else 0
    me, vel, rolled = belief.pos, belief.vel, 0.0
    for cycle in range(1 + turns + DRIBBLE_DASHES):
        if cycle > turns:
            vel += scale(way, MAX_POWER * params.dash_power_rate * belief.effort)
        me += vel
        vel = scale(vel, params.player_decay)
        rolled = 1 + params.ball_decay * rolled
    side = math.copysign(0.3, along(belief.ball.pos - belief.pos, way).imag)
    kick = scale(me + complex(0.5, side) * way - belief.ball.pos, 1 / rolled)
    next_me = belief.pos + belief.vel
    if length(belief.ball.pos + kick - next_me) < params.player_size + params.ball_size + 0.08:
        kick_to_velocity(belief, command, next_me + complex(0.45, side) * way - belief.ball.pos)
        return 0
    kick_to_velocity(belief, command, kick)
    return turns + DRIBBLE_DASHES


@kernel
def needs_turn(belief: Record, way: complex) -> bool:
    return along(way, belief.heading).real < 0.95
