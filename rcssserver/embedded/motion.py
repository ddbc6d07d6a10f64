"""How commands become motion: dashes, kicks, tackles, catches, stamina, goal posts and collisions."""

import math

import numpy as np

from touchline.core.kernel import inline_kernel, kernel
from touchline.core.records import HIT_BALL, HIT_PLAYER, HIT_POST, MAX_TEAM, Record
from touchline.core.streams import uniform
from touchline.rcssserver.embedded.state import PHYSICS, TACKLE_FAILED, TACKLE_IN_RANGE
from touchline.soccer.geometry import along, cap, clamp, direction, length, norm2, polar, scale, unit, wrap
from touchline.soccer.physics import (
    GOAL_HALF_WIDTH,
    GOAL_LINE,
    MAX_POWER,
    POST_RADIUS,
    REBOUND,
    dash_rate,
    kick_handicap,
    reach,
    tackle_chance,
    tackle_power,
    tackle_rate,
    turn_inertia,
)

_GAP = 1e-10  # left between two things that have been pushed apart


@kernel
def _draw(world: Record, low: float, high: float) -> float:
    return uniform(world.streams, PHYSICS, low, high)


@inline_kernel
def _noise(world: Record, most: float) -> complex:
    if most <= 0:
        return 0j
    size = _draw(world, 0.0, most)
    return polar(size, _draw(world, -180.0, 180.0))


@kernel
def _wobble(world: Record) -> float:
    return 1.0 + _draw(world, -world.params.player_rand, world.params.player_rand)


@kernel
def dash(world: Record, player: Record, power: float, angle: float) -> None:
    params = world.params
    power = clamp(power, 0.0, MAX_POWER)
    angle = clamp(angle, -180.0, 180.0)
    if params.dash_angle_step > 0:
        angle = params.dash_angle_step * np.rint(angle / params.dash_angle_step)
    rate = player.effort * dash_rate(params, angle)
    spent = min(power, player.stamina + params.extra_stamina)
    player.stamina = max(0.0, player.stamina - spent)
    if spent < power:  # an exhausted player's legs push unequally
        left, right = spent, 2 * spent * power / (spent + power)
        power = (left + right) / 2
        veer = rate * (left - right) * polar(1.0, angle).real / (2 * params.player_size)
        player.turn = math.degrees(veer) * _wobble(world)
    player.mover.accel += polar(rate * power, player.body + angle)


@kernel
def turn(world: Record, player: Record, moment: float) -> None:
    player.turn = clamp(moment, -180.0, 180.0) * _wobble(world) / turn_inertia(world.params, length(player.mover.vel))


@kernel
def kick(world: Record, player: Record, power: float, angle: float) -> bool:
    params, ball = world.params, world.ball
    offset = ball.pos - player.mover.pos
    if length(offset) > reach(params):
        return False
    power = clamp(power, -MAX_POWER, MAX_POWER)
    handicap = kick_handicap(params, length(offset), wrap(direction(offset) - player.body))
    ball.accel += polar(power * params.kick_power_rate * (1 - handicap), player.body + clamp(angle, -180.0, 180.0))
    ball.accel += _noise(world, params.kick_rand * abs(power) / MAX_POWER * (1 + handicap + _haste(world)))
    return True


@kernel
def _haste(world: Record) -> float:
    """What the ball's speed adds to the noise of a kick or a tackle."""
    return 0.5 * length(world.ball.vel) / (world.params.ball_speed_max * world.params.ball_decay)


@kernel
def tackle(world: Record, slot: int, argument: float, foul: bool) -> None:
    """With no referees a foul goes unpunished. It is likelier to reach the ball, and then its player stays up."""
    params, player = world.params, world.players[slot]
    offset = along(world.ball.pos - player.mover.pos, polar(1.0, player.body))
    foul = foul and _has_ball(world, slot >= MAX_TEAM)
    chance = tackle_chance(params, offset, foul)
    player.tackle_cycles = int(params.tackle_cycles)
    if _draw(world, 0.0, 1.0) >= chance:
        player.tackle_bits = TACKLE_FAILED | (TACKLE_IN_RANGE if chance > 0 else 0)
        return
    player.tackle_bits = TACKLE_IN_RANGE
    if not world.playing:
        return
    if foul:
        player.tackle_cycles = 0
    angle = clamp(argument, -180.0, 180.0)
    power, noise = tackle_power(params, angle), params.kick_rand * params.tackle_rand_factor
    if player.tackles_by_power:
        angle, power = 0.0, clamp(argument, -params.max_back_tackle_power, params.max_tackle_power)
        noise *= power / (params.max_tackle_power if power > 0 else -params.max_back_tackle_power) if power else 0.0
    world.ball.accel += polar(power * tackle_rate(params, direction(offset)), player.body + angle)
    world.ball.accel += _noise(world, noise * (1 + chance / 2 + _haste(world)))


@kernel
def _has_ball(world: Record, left: bool) -> bool:
    """Whether a player of the left team, or else of the right, could kick the ball."""
    for slot in world.slots[: world.count]:
        if (slot < MAX_TEAM) == left and length(world.ball.pos - world.players[slot].mover.pos) <= reach(world.params):
            return True
    return False


@kernel
def catch(world: Record, player: Record, angle: float) -> tuple[bool, bool]:
    """Whether the ball was within reach, and whether it was caught. With no referees, a caught ball rolls on."""
    params, ball = world.params, world.ball
    if not player.goalie or player.catch_ban > 0:
        return False, False
    player.catch_ban = int(params.catch_ban_cycle)
    offset, hands = ball.pos - player.mover.pos, polar(1.0, player.body + clamp(angle, -90.0, 90.0))
    local = along(offset, hands)
    if not (0 <= local.real <= params.catchable_area_l and abs(local.imag) <= params.catchable_area_w / 2):
        return False, False
    if _draw(world, 0.0, 1.0) >= params.catch_probability:
        ball.accel += _reflect(ball.vel, hands) - ball.vel
        return True, False
    # The official goalie lands exactly against the ball, and rounding decides whether they collide. Ours never does.
    jump = scale(unit(offset), length(offset) - params.ball_size - params.player_size - _GAP)
    player.mover.pos += jump
    player.mover.vel = 0j
    player.turn = direction(jump) - player.body
    collide(world)
    return True, True


@kernel
def rest(params: Record, player: Record) -> None:
    """One cycle's change in stamina, effort and recovery."""
    if player.stamina <= params.recover_dec_thr * params.stamina_max:
        player.recovery = max(player.recovery - params.recover_dec, params.recover_min)
    if player.stamina <= params.effort_dec_thr * params.stamina_max:
        player.effort = max(player.effort - params.effort_dec, params.effort_min)
    if player.stamina >= params.effort_inc_thr * params.stamina_max:
        player.effort = min(player.effort + params.effort_inc, params.effort_init)
    gain = min(params.stamina_inc_max * player.recovery, params.stamina_max - player.stamina)
    if params.stamina_capacity >= 0:
        gain = min(gain, player.capacity)
        player.capacity -= gain
    player.stamina += gain


@kernel
def travel(
    world: Record, mover: Record, size: float, most_accel: float, most_speed: float, noise: float, decay: float
) -> None:
    """Move the ball or a player through one cycle."""
    if mover.accel != 0:
        vel = mover.vel + mover.accel
        if norm2(mover.accel) > most_accel * most_accel or norm2(vel) > most_speed * most_speed:  # rare, and slow
            vel = cap(mover.vel + cap(mover.accel, most_accel), most_speed)
        mover.vel, mover.accel = vel, 0j
    speed = length(mover.vel)
    mover.vel += _noise(world, noise * speed)
    if abs(abs(mover.pos.real) - GOAL_LINE) < 2 * speed + size + 1:
        _pass_post(mover, size + POST_RADIUS)
    else:
        mover.pos += mover.vel
    mover.vel = scale(mover.vel, decay)


@kernel
def _pass_post(mover: Record, radius: float) -> None:
    """Move along the velocity, bouncing off the nearest post."""
    post = complex(
        math.copysign(GOAL_LINE - POST_RADIUS, mover.pos.real),
        math.copysign(GOAL_HALF_WIDTH + POST_RADIUS, mover.pos.imag),
    )
    if length(mover.pos - post) < radius:
        mover.pos = post + scale(unit(mover.pos - post), radius + _GAP)
        mover.vel = _reflect(mover.vel, unit(mover.pos - post))
        mover.hits |= HIT_POST
    heading, speed = unit(mover.vel), length(mover.vel)
    ahead = along(post - mover.pos, heading)
    if abs(ahead.imag) < radius:
        to_contact = ahead.real - math.sqrt(radius * radius - ahead.imag * ahead.imag)
        if 0 <= to_contact <= speed and speed > 0:
            contact = mover.pos + scale(heading, to_contact)
            mover.vel = _reflect(mover.vel, unit(contact - post))
            mover.pos = contact + scale(mover.vel, 1 - to_contact / speed)
            mover.hits |= HIT_POST
            return
    mover.pos += mover.vel


@kernel
def _reflect(vel: complex, normal: complex) -> complex:
    return vel - scale(normal, 2 * along(vel, normal).real)


@kernel
def collide(world: Record) -> None:
    """Push overlapping things apart, in up to ten rounds, and then reverse and damp all that touched."""
    params, ball = world.params, world.ball
    from_ball, from_player = params.ball_size + params.player_size, 2 * params.player_size
    touched = 0  # a bit for each slot, and one after them for the ball
    for _ in range(10):
        found = False
        for i in range(world.count):
            one = world.players[world.slots[i]].mover
            if norm2(ball.pos - one.pos) < from_ball * from_ball:
                _part(world, ball, one, from_ball, 0.5 if world.playing else 0.0)
                one.hits |= HIT_BALL
                ball.hits |= HIT_PLAYER
                found = True
            for j in range(i):
                other = world.players[np.uint64(world.slots[j])].mover
                if norm2(other.pos - one.pos) < from_player * from_player:
                    _part(world, other, one, from_player, 0.5)
                    one.hits |= HIT_PLAYER
                    other.hits |= HIT_PLAYER
                    found = True
        if not found:
            break
        for i in range(world.count + 1):
            mover = world.players[world.slots[i]].mover if i < world.count else ball
            if mover.pushes:
                mover.pos = scale(mover.push, 1 / mover.pushes)
                mover.push, mover.pushes = 0j, 0
                if not touched & (1 << i):
                    mover.vel = scale(mover.vel, REBOUND)
                    touched |= 1 << i


@kernel
def _part(world: Record, a: Record, b: Record, apart: float, share: float) -> None:
    """Note where each of two that overlap should go. `a` gives way by this share of the overlap."""
    away = unit(a.pos - b.pos) if a.pos != b.pos else polar(1.0, _draw(world, -180.0, 180.0))
    overlap = scale(away, apart + 2 * _GAP) - (a.pos - b.pos)
    a.push += a.pos + scale(overlap, share)
    b.push += b.pos - scale(overlap, 1 - share)
    a.pushes += 1
    b.pushes += 1
