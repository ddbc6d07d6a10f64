"""What a taker, a defender and the goalie do between their decisions, or with no policy."""

import math

import numpy as np

from touchline.agents.perception.belief import ME, OPPONENTS, can_kick, goalie_among
from touchline.agents.roles.covering import covering_spot
from touchline.agents.roles.positioning import (
    blocking_spot,
    goalie_spot,
    guarding_spot,
    lane_spot,
    marking_spot,
    open_lane,
)
from touchline.agents.roles.possession import HELD_SPEED, NOBODY, holder_among
from touchline.agents.skills.kicking import hold
from touchline.agents.skills.running import face, first_to_ball, go_to, intercept, set_command
from touchline.agents.skills.tackling import tackle
from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import along, clamp, direction, length, norm2, scale, unit
from touchline.soccer.physics import GOAL_CENTER, GOAL_HALF_WIDTH, GOAL_LINE, reach
from touchline.soccer.tasks import rules as r

# Lengths are in metres, and speeds in metres a cycle.
_CLOSE_ENOUGH, _GOALIE_CLOSE_ENOUGH = 0.5, 0.2  # from a player's spot
_SHUFFLE = 1.0  # from the spot of its action, within which the goalie moves without turning
_SHOT_SPEED, _SHOT_WIDE = 1.3, 1.0  # a ball this fast towards the goal, and no wider of it than this, is a shot
_RUSH_AREA = 18.0  # the goalie goes for an attacker only within this distance of the goal
_COVERED_AREA = 30.0  # and it covers with its defenders only while the ball is within this
# The catching rectangle: how much beyond it is worth a try, and the share of its width that may lie behind the goalie.
_STRETCH, _BEHIND = 0.05, 0.4
_NEAR_THE_END, _CORNER = 0.1, 0.35  # this near its end, the catch is aimed so as to use this share of its width


@kernel
def _target(mind: Record) -> complex:
    """Where the object of the action in hand is now."""
    return mind.assignment.point if mind.assignment.track == NOBODY else mind.belief.tracks[mind.assignment.track].pos


@kernel
def _assigned_spot(mind: Record, rules: Record, origin: complex) -> complex:
    """Where the action in hand says to stand, when the ball will be played from `origin`."""
    assignment, belief, target = mind.assignment, mind.belief, _target(mind)
    if assignment.kind == r.BLOCK:
        return lane_spot(belief.pos, origin, target)
    if assignment.kind == r.GUARD:
        return guarding_spot(origin, assignment.amount)
    if assignment.kind == r.MARK:
        return target + scale(unit((GOAL_CENTER if mind.duty == r.IN_GOAL else origin) - target), assignment.amount)
    return target


@kernel
def play_opponent(mind: Record, command: Record, rules: Record) -> None:
    """A taker or defender. Left to themselves, the nearest one or two press the ball, and the others mark, as their
    style says. Whatever its action, a player takes a ball that it can reach before anybody else."""
    belief, kind, style = mind.belief, mind.assignment.kind, rules.style
    if can_kick(belief):
        hold(belief, command, rules, belief.pos + belief.heading, True)
        return
    held = holder_among(belief, OPPONENTS, belief.n_theirs) != NOBODY and norm2(belief.ball.vel) < HELD_SPEED**2
    ball_vel = 0j if held and not rules.advancing else belief.ball.vel
    goalie = goalie_among(belief, ME + 1, belief.n_ours - 1) if rules.has_goalie else NOBODY
    first, ours, _ = first_to_ball(belief, ME, belief.n_ours, goalie, ball_vel)
    receiver, theirs, origin = first_to_ball(belief, OPPONENTS, belief.n_theirs, NOBODY, ball_vel)
    risk = max(style.tackle_risk if theirs <= ours else 0.0, _lunge_risk(belief, style))
    if risk > 0 and tackle(belief, command, risk):
        return
    is_ours, may_be_ours = first == ME and ours < theirs, first == ME and ours <= theirs + style.daring
    is_paired = style.pressers >= 2 and belief.clock < style.patience
    if style.anticipation > 0:
        if ours > theirs + style.daring:
            first = _nearest_mate(belief, origin, _bit(goalie))
        second = _nearest_mate(belief, origin, _bit(goalie) | _bit(first)) if is_paired else first
    else:
        second = first_to_ball(belief, ME, belief.n_ours, first, ball_vel)[0] if is_paired else first
    is_wide = style.handover > 0 and GOAL_LINE - origin.real < style.handover * abs(origin.imag)
    pressers = _bit(first) | _bit(second) if (style.pressers >= 1 and not is_wide) or may_be_ours else 0
    goes = pressers & _bit(ME) != 0 if kind == r.COVER else kind == r.GO_TO_BALL or is_ours
    covers = kind == r.COVER and style.covering > 0
    if not goes and not (covers and length(origin - belief.pos) < style.pounce):
        if covers:
            spot = covering_spot(mind, rules, origin, receiver, theirs, goalie)
        elif kind == r.COVER:
            spot = marking_spot(belief, rules, origin, max(receiver, 0), pressers | _bit(goalie))
        else:
            spot = _assigned_spot(mind, rules, origin)
    elif may_be_ours or receiver == NOBODY or length(origin - belief.pos) < style.pounce:
        mind.chasing = True
        intercept(belief, command, rules, ball_vel, reach(belief.params), belief.ball.pos)
        return
    elif kind == r.COVER and rules.advancing and origin.real < rules.right - style.line * (rules.right - rules.left):
        spot = blocking_spot(origin, style.stand_off)
    else:
        # They will have the ball first: close it down, from the goal's side if there is a goal, and along a lane.
        gap = length(origin - belief.pos)
        spot = blocking_spot(origin, style.goal_side * gap) if rules.advancing else origin
        share = 0.0 if kind != r.COVER else style.shadow if first == ME else style.pincer
        if share > 0:
            partners = ~_bit(goalie) if style.anticipation > 0 or first == ME else _bit(first)
            spot += scale(open_lane(belief, rules, origin, receiver, partners), share * gap)
        elif kind == r.GO_TO_BALL and mind.assignment.amount > 0:
            spot += scale(unit(_target(mind) - origin), mind.assignment.amount * gap)
        go_to(belief, command, spot, 0.0, 0.0)
        return
    if not go_to(belief, command, spot, _CLOSE_ENOUGH, style.sidestep):
        face(belief, command, belief.ball.pos)


@kernel
def _lunge_risk(belief: Record, style: Record) -> float:
    """The style's, if a kicked ball is as near as it will come, and otherwise 0."""
    offset, vel = belief.ball.pos - belief.pos, belief.ball.vel
    return style.lunge_risk if norm2(vel) > HELD_SPEED**2 and norm2(offset + vel - belief.vel) > norm2(offset) else 0.0


@kernel
def _bit(track: int) -> int:
    return 0 if track == NOBODY else 1 << track


@kernel
def _nearest_mate(belief: Record, point: complex, but: int) -> int:
    """The track of our team that is nearest a point, of those without a bit in `but`."""
    best, least = NOBODY, np.inf
    for i in range(ME, belief.n_ours):
        track = belief.tracks[i]
        distance = norm2(track.pos + track.vel - point)
        if distance < least and track.ever_seen and not but & _bit(i):
            best, least = i, distance
    return best


@kernel
def play_goalie(mind: Record, command: Record, rules: Record) -> None:
    """Catch what is in range, chase shots and loose balls, and otherwise narrow the angle or do as its action says."""
    belief, params, kind = mind.belief, mind.belief.params, mind.assignment.kind
    mind.chasing = True
    if _catches(mind, command):
        return
    if can_kick(belief):
        hold(belief, command, rules, belief.pos - 1.0, True)
        return
    ball, risk = belief.ball, _lunge_risk(belief, rules.style)
    if risk > 0 and tackle(belief, command, risk):
        return
    _, ours, _ = first_to_ball(belief, ME, ME + 1, NOBODY, ball.vel)
    receiver, theirs, origin = first_to_ball(belief, OPPONENTS, belief.n_theirs, NOBODY, ball.vel)
    to_line = GOAL_LINE - ball.pos.real
    shot = (
        ball.vel.real > _SHOT_SPEED
        and abs(ball.pos.imag + ball.vel.imag * to_line / ball.vel.real) < GOAL_HALF_WIDTH + _SHOT_WIDE
    )
    unstoppable = theirs == 0 or theirs >= ours or origin.real > belief.pos.real  # by any attacker, before it gets here
    close = length(origin - belief.pos) < rules.style.rush and length(origin - GOAL_CENTER) < _RUSH_AREA
    if (shot and unstoppable) or ours < theirs or close or kind == r.GO_TO_BALL:
        intercept(belief, command, rules, ball.vel, params.catchable_area_l, ball.pos)
        return
    if kind != r.COVER:
        spot = _assigned_spot(mind, rules, origin)
    elif rules.style.covering > 0 and length(origin - GOAL_CENTER) < _COVERED_AREA:
        spot = covering_spot(mind, rules, origin, receiver, theirs, ME)
    else:
        spot = goalie_spot(belief, rules, origin, receiver)
    if not go_to(belief, command, spot, _GOALIE_CLOSE_ENOUGH, rules.style.shuffle if kind == r.COVER else _SHUFFLE):
        face(belief, command, origin)


@kernel
def _catches(mind: Record, command: Record) -> bool:
    belief, params = mind.belief, mind.belief.params
    offset = along(belief.ball.pos - belief.pos, belief.heading)
    in_range = length(offset) < params.catchable_area_l + _STRETCH and offset.real > -_BEHIND * params.catchable_area_w
    if not in_range or belief.clock < mind.plan.catch_from:
        return False
    mind.plan.catch_from = belief.clock + int(params.catch_ban_cycle)
    angle = clamp(direction(offset), -90.0, 90.0)
    if length(offset) > params.catchable_area_l - _NEAR_THE_END:  # the rectangle's corner reaches furthest
        angle -= math.copysign(math.degrees(math.atan2(_CORNER * params.catchable_area_w, length(offset))), angle)
    set_command(command, rec.CATCH, 0.0, angle)
    return True
