"""Skills with the ball at one's feet: hold, pass, shoot and dribble."""

import math

import numpy as np

from touchline.agents.perception.belief import OPPONENTS
from touchline.agents.perception.tracking import LOST
from touchline.agents.skills.running import face, set_command
from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import along, cap, direction, length, norm2, polar, scale, unit, wrap
from touchline.soccer.physics import MAX_POWER, kick_handicap, launch_speed, reach
from touchline.soccer.tasks.rules import margin

PASS_ARRIVAL_SPEED = 1.7  # m/cycle
DRIBBLE_DASHES = 3
_AROUND = np.exp(2j * np.pi * np.arange(12) / 12)
# An opponent's next stride, in m: along its body, and in any direction. One further off than _FAR is ignored.
_LUNGE, _STEP, _FAR = 0.25, 0.35, 9.0
# How far beyond its reach, in m, an opponent must be for us to be at ease, for a spot to be safe, and not to press us.
_AT_EASE, _SAFE, _PRESSED = 1.2, 0.6, 0.3
# At ease, the ball is kept _AHEAD m in front. It has settled if it is _CLEAR m from us, _LEAST_AHEAD m in front,
# _WELL_WITHIN m inside our reach, and slower than _STILL m/cycle.
_AHEAD, _CLEAR, _LEAST_AHEAD, _WELL_WITHIN, _STILL = 0.52, 0.42, 0.3, 0.35, 0.2
_SHIELD_WITHIN, _EDGE = 0.28, 0.3  # m inside our reach, and inside the field, that a shielded ball is kept
# In m of room, the cost of each m/cycle of kick, of each that is more than a kick can give, and of each m past _EDGE.
_PUSH_COST, _EXCESS_COST, _EDGE_COST = 0.1, 2, 4
_ENOUGH, _ENOUGH_IF_PRESSED = 0.8, 0.5  # the share of the speed wanted at which a kick is taken at once
_SLOWEST = 0.5  # m/cycle, of a pass or a shot
# A dribble puts the ball so many m to one side, and ahead of the run's end or else of the player, whom it must clear.
_ASIDE, _AHEAD_OF_RUN, _AHEAD_OF_PLAYER, _CLEARANCE = 0.3, 0.5, 0.45, 0.08
_STRAIGHT = 0.95  # the cosine of the widest angle, 18°, at which to dribble without a turn


@kernel
def kick_rate(belief: Record) -> float:
    offset = along(belief.ball.pos - belief.pos, belief.heading)
    return belief.params.kick_power_rate * (1 - kick_handicap(belief.params, length(offset), direction(offset)))


@kernel
def kick_to_velocity(belief: Record, command: Record, vel: complex) -> None:
    """Give the ball this velocity, or come as near as one kick can."""
    rate = kick_rate(belief)
    belief.ball_push = cap(vel - belief.ball.vel, MAX_POWER * rate)
    angle = wrap(direction(belief.ball_push) - belief.body)
    set_command(command, rec.KICK, length(belief.ball_push) / rate, angle)


@kernel
def _room(belief: Record, point: complex) -> float:
    """How near to a point any opponent can get in the next cycle."""
    least = _FAR
    for i in range(OPPONENTS, OPPONENTS + belief.n_theirs):
        track = belief.tracks[i]
        gap = point - track.pos - track.vel
        if track.age < LOST and norm2(gap) < _FAR**2:
            lunge = 0j if np.isnan(track.body) else polar(_LUNGE, track.body)
            least = min(least, length(gap - lunge) - _STEP)
    return least


@kernel
def hold(belief: Record, command: Record, rules: Record, facing: complex, may_turn: bool) -> None:
    """Keep the ball in reach: away from opponents who are close, and otherwise ahead, ready for a hard kick."""
    me = belief.pos + belief.vel
    far = reach(belief.params)
    if _room(belief, me) > far + _AT_EASE:
        rolled = belief.ball.pos + belief.ball.vel
        settled = _CLEAR**2 < norm2(rolled - me) < (far - _WELL_WITHIN) ** 2 and norm2(belief.ball.vel) < _STILL**2
        if may_turn and settled and along(rolled - me, unit(facing - me)).real > _LEAST_AHEAD:
            face(belief, command, facing)
        else:
            kick_to_velocity(belief, command, me + scale(unit(facing - me), _AHEAD) - belief.ball.pos)
        return
    most = MAX_POWER * kick_rate(belief)
    best, best_score = me, -np.inf
    for i in range(len(_AROUND)):
        spot = me + scale(_AROUND[i], far - _SHIELD_WITHIN)
        push = length(spot - belief.ball.pos - belief.ball.vel)
        score = min(_room(belief, spot), far + _SAFE) - _PUSH_COST * push - _EXCESS_COST * max(0.0, push - most)
        score += _EDGE_COST * min(0.0, margin(rules, spot) - _EDGE)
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
    most = min(MAX_POWER * kick_rate(belief), belief.params.ball_accel_max)
    possible = vel.real + math.sqrt(max(0.0, most * most - vel.imag * vel.imag))
    pressed = _room(belief, belief.pos + belief.vel) < reach(belief.params) + _PRESSED
    if patient and possible < (_ENOUGH_IF_PRESSED if pressed else _ENOUGH) * speed:
        hold(belief, command, rules, target, False)
        return False
    kick_to_velocity(belief, command, scale(line, min(speed, max(possible, _SLOWEST))))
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
    side = math.copysign(_ASIDE, along(belief.ball.pos - belief.pos, way).imag)
    kick = scale(me + complex(_AHEAD_OF_RUN, side) * way - belief.ball.pos, 1 / rolled)
    next_me = belief.pos + belief.vel
    if length(belief.ball.pos + kick - next_me) < params.player_size + params.ball_size + _CLEARANCE:
        kick_to_velocity(belief, command, next_me + complex(_AHEAD_OF_PLAYER, side) * way - belief.ball.pos)
        return 0
    kick_to_velocity(belief, command, kick)
    return turns + DRIBBLE_DASHES


@kernel
def needs_turn(belief: Record, way: complex) -> bool:
    return along(way, belief.heading).real < _STRAIGHT
