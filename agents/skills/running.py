"""Skills without the ball at one's feet: going somewhere, and getting to the ball."""

import numpy as np

from touchline.agents.perception.belief import HORIZON
from touchline.agents.perception.tracking import LOST
from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import along, clamp, direction, hundredths, length, norm2, scale, wrap
from touchline.soccer.physics import MAX_POWER, dash_rate, turn_inertia
from touchline.soccer.tasks.rules import margin

_WIDEST_DASH = 20.0  # degrees off the body's line, beyond which a player who has far to go turns first
_WIDEST_TURN = 200.0  # the greatest moment, in degrees, that one turn is taken to come near enough to
_WORST_MISS = 2.0  # m beyond its arm, from which on a player just runs after the ball
_ARRIVED, _STAND_OFF = 0.6, 0.55  # m from the ball within which there is no need to run, and at which a sidestep aims
_LEEWAY, _MOST_LEEWAY = 0.06, 0.25  # m left for the noise: at once and for each cycle, and at most


@kernel
def set_command(command: Record, kind: int, power: float, angle: float) -> None:
    command.kind = kind
    command.power, command.angle = hundredths(clamp(power, 0.0, MAX_POWER)), hundredths(clamp(angle, -180.0, 180.0))


@kernel
def turn_by(belief: Record, command: Record, angle: float) -> None:
    set_command(command, rec.TURN, 0.0, wrap(angle) * turn_inertia(belief.params, length(belief.vel)))


@kernel
def face(belief: Record, command: Record, point: complex) -> None:
    turn_by(belief, command, direction(point - belief.pos - belief.vel) - belief.body)


@kernel
def dash(belief: Record, command: Record, accel: float, angle: float) -> None:
    """Accelerate by this much, or as much as possible, at this angle from the body."""
    angle = np.rint(angle)
    set_command(command, rec.DASH, accel / (belief.effort * dash_rate(belief.params, angle)), angle)


@kernel
def go_to(belief: Record, command: Record, point: complex, close_enough: float, sidestep: float) -> bool:
    """Head for a point, without turning if it is within `sidestep`. If already there, do nothing and return False."""
    glide = 1 / (1 - belief.params.player_decay)
    gap = along(point - belief.pos - scale(belief.vel, glide), belief.heading)
    distance = length(gap)
    if distance <= close_enough:
        return False
    angle = direction(gap)
    if abs(angle) > _WIDEST_DASH and distance > sidestep:
        turn_by(belief, command, angle)
    else:
        dash(belief, command, distance / glide, angle)
    return True


@kernel
def first_to_ball(belief: Record, first: int, count: int, but: int, ball_vel: complex) -> tuple[int, int, complex]:
    """Of `count` tracks from `first`, `but` for one: who can reach the ball soonest, in how many cycles, and where."""
    rolled, ranges = belief.rolled, belief.ranges
    vx, vy = np.float32(ball_vel.real), np.float32(ball_vel.imag)
    best, soonest, least, farthest = -1, HORIZON - 1, np.inf, np.inf
    for i in range(first, first + count):
        track = belief.tracks[np.uint64(i)]
        if i == but or track.age >= LOST:
            continue
        gap = belief.ball.pos - track.pos - track.vel
        if norm2(gap) > farthest * farthest:
            continue
        cycle = np.int32(HORIZON - 1)
        for k in range(HORIZON):  # with no early exit, this is a few vector operations
            x, y = np.float32(gap.real) + vx * rolled[k], np.float32(gap.imag) + vy * rolled[k]
            cycle = min(cycle, np.int32(np.int32(k) if x * x + y * y < ranges[k] * ranges[k] else HORIZON - 1))
        distance = norm2(gap + scale(ball_vel, np.float64(rolled[cycle])))
        if cycle < soonest or (cycle == soonest and distance < least):
            best, soonest, least = i, int(cycle), distance
            if soonest < HORIZON - 1:  # anyone further off would be later, even if the ball came straight to them
                farthest = 1.001 * (ranges[soonest] + length(ball_vel) * rolled[soonest])
    return best, soonest, belief.ball.pos + scale(ball_vel, np.float64(rolled[soonest]))


@kernel
def intercept(belief: Record, command: Record, rules: Record, ball_vel: complex, arm: float, facing: complex) -> None:
    """Get within `arm` of the ball as early as possible or, if it will leave the field first, as near as possible."""
    params = belief.params
    push = MAX_POWER * belief.effort
    forward = push * params.dash_power_rate
    inertia = turn_inertia(params, length(belief.vel))
    ball, me, vel = belief.ball.pos, belief.pos, belief.vel
    # How far a unit acceleration carries us by this cycle: given once; given every cycle; given from the next cycle
    # on; and from the one after.
    once = always = after_one = after_two = 0.0
    least_miss, kind, accel, angle = arm + _WORST_MISS, rec.NOTHING, 0.0, 0.0
    for cycle in range(1, HORIZON):
        ball += ball_vel
        ball_vel = scale(ball_vel, params.ball_decay)
        me += vel
        vel = scale(vel, params.player_decay)
        once = 1 + params.player_decay * once
        always, after_one, after_two = always + once, always, after_one
        if cycle > 1 and margin(rules, ball) < 0:
            break
        if norm2(ball - me) > (least_miss + forward * always) ** 2:
            continue
        gap = along(ball - me, belief.heading)
        distance, bearing = length(gap), direction(gap)
        if distance < _ARRIVED:
            face(belief, command, facing)
            return
        # Three ways to go: straight on, sideways at once, or a turn and then straight.
        straight = clamp(gap.real, 0.0, forward * always)
        by_straight = length(gap - straight)
        by_sideways = distance - push * dash_rate(params, bearing) * always
        by_turning = distance - forward * (after_one if abs(bearing) * inertia < _WIDEST_TURN else after_two)
        miss = min(by_straight, by_sideways, by_turning)
        if miss < least_miss:
            least_miss = miss
            if by_straight == miss:
                kind, accel, angle = rec.DASH, straight / once, 0.0
            elif by_turning == miss and by_sideways > _ARRIVED:
                kind, accel, angle = rec.TURN, 0.0, bearing
            else:
                kind, accel, angle = rec.DASH, (distance - _STAND_OFF) / once, bearing
            if miss < arm - min(_LEEWAY + _LEEWAY * cycle, _MOST_LEEWAY):
                break
    if kind == rec.DASH:
        dash(belief, command, accel, angle)
    elif kind == rec.TURN:
        turn_by(belief, command, angle)
    else:
        go_to(belief, command, ball, 0.0, 0.0)
