"""The fixed behaviour of each role: keeper and attacker, taker and defender, and goalie."""

import math

from touchline.agents.perception.belief import ME, OPPONENTS, can_kick, goalie_among, nearest
from touchline.agents.roles.positioning import blocking_spot, guarding_spot, marking_spot, open_spot, pincer_spot
from touchline.agents.skills.kicking import dribble, hold, needs_turn, pass_speed, send
from touchline.agents.skills.running import dash, face, first_to_ball, go_to, intercept, set_command, turn_by
from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import along, clamp, direction, length, norm2, scale, unit
from touchline.soccer.physics import GOAL_CENTER, GOAL_HALF_WIDTH, GOAL_LINE, reach
from touchline.soccer.tasks import rules as r

NOBODY = -1
_MOST_TOUCHES = 3  # for one pass, shot or dribble


@kernel
def _forward(rules: Record) -> complex:
    """What a learner with nothing better to look at faces."""
    return 0j if rules.kind == r.KEEPAWAY else GOAL_CENTER


@kernel
def _holder(belief: Record, first: int, count: int) -> int:
    """Which of these tracks has the ball at its feet, if any."""
    i = nearest(belief, belief.ball.pos, first, count)
    slack = 0.03 * length(belief.ball.pos - belief.pos)
    return i if i >= 0 and length(belief.tracks[i].pos - belief.ball.pos) < reach(belief.params) + slack else NOBODY


@kernel
def has_ball(belief: Record) -> bool:
    return can_kick(belief) and nearest(belief, belief.ball.pos, ME, belief.n_ours) == ME


@kernel
def play_learner(mind: Record, command: Record, rules: Record) -> None:
    """A keeper or attacker: carry out the chosen action, or else go for the ball or get open."""
    belief, plan = mind.belief, mind.plan
    if plan.run > 0:
        plan.run -= 1
        if needs_turn(belief, plan.way):
            turn_by(belief, command, direction(along(plan.way, belief.heading)))
            return
        if plan.run > 0:
            dash(belief, command, 1.0, direction(along(plan.way, belief.heading)))
            return
    elif has_ball(belief):
        _use_ball(mind, command, rules)
        return
    plan.touches = 0
    holder = _holder(belief, ME + 1, belief.n_ours - 1)
    origin = belief.ball.pos
    if holder == NOBODY or norm2(belief.ball.vel) > 1.2**2:
        holder, _, origin = first_to_ball(belief, ME, belief.n_ours, NOBODY, belief.ball.vel)
    if holder == ME:
        mind.chasing = True
        intercept(belief, command, rules, belief.ball.vel, reach(belief.params), _forward(rules))
        return
    if belief.clock >= plan.rethink or holder != plan.holder:
        plan.spot, plan.holder, plan.rethink = (
            open_spot(belief, rules, mind.grid, origin, holder),
            holder,
            belief.clock + 2,
        )
    if not go_to(belief, command, plan.spot, 0.4, 2.0):
        face(belief, command, belief.ball.pos)


@kernel
def _use_ball(mind: Record, command: Record, rules: Record) -> None:
    belief, plan = mind.belief, mind.plan
    if plan.touches == 0 or plan.kind == r.HOLD:
        plan.touches = 0
        hold(belief, command, rules, _forward(rules), True)
        return
    plan.touches -= 1
    if plan.kind == r.DRIBBLE:
        plan.run = dribble(belief, command, plan.way)
        if plan.run:
            plan.touches = 0
        return
    target, speed = plan.way, belief.params.ball_speed_max
    if plan.kind == r.PASS:
        mate = belief.tracks[plan.mate]
        # A runner who cannot see all round runs on for longer before it notices the pass.
        target = mate.pos + scale(mate.vel, 7.0 if belief.blinkered else 4.0)
        if r.margin(rules, target) < min(1.5, r.margin(rules, mate.pos)):  # lead no runner off the field
            target = mate.pos
        speed = pass_speed(belief, target)
    if send(belief, command, rules, target, speed, plan.touches > 0):
        plan.touches = min(plan.touches, 1)  # if the ball is still in reach next cycle, help it on its way


@kernel
def start_action(mind: Record, action: Record) -> None:
    """Take up the action that the policy chose in the mind's arranged situation."""
    belief, plan = mind.belief, mind.plan
    plan.kind, plan.touches = action.kind, _MOST_TOUCHES
    if action.kind == r.PASS:
        plan.mate = ME + mind.situation.source[action.point] - r.LEARNER
        if not belief.tracks[plan.mate].ever_seen:
            plan.kind = r.HOLD
    elif action.kind == r.SHOOT:
        plan.way = mind.situation.points[action.point]
    elif action.kind == r.DRIBBLE:
        angle = math.radians(action.angle)
        plan.way = unit(GOAL_CENTER - belief.pos) * complex(math.cos(angle), math.sin(angle))


@kernel
def play_opponent(mind: Record, command: Record, rules: Record) -> None:
    """A taker or defender. The two nearest takers, or the nearest defender, go for the ball; the others mark."""
    belief = mind.belief
    if can_kick(belief):
        hold(belief, command, rules, belief.pos + belief.heading, True)
        return
    holder = _holder(belief, OPPONENTS, belief.n_theirs)
    held = holder != NOBODY and norm2(belief.ball.vel) < 1.2**2
    ball_vel = 0j if held and rules.kind == r.KEEPAWAY else belief.ball.vel
    goalie = goalie_among(belief, ME + 1, belief.n_ours - 1) if rules.kind == r.BREAKAWAY else NOBODY
    chaser, ours, _ = first_to_ball(belief, ME, belief.n_ours, goalie, ball_vel)
    receiver, theirs, origin = first_to_ball(belief, OPPONENTS, belief.n_theirs, NOBODY, ball_vel)
    second = first_to_ball(belief, ME, belief.n_ours, chaser, ball_vel)[0] if rules.kind == r.KEEPAWAY else chaser
    if chaser != ME and second != ME:
        busy = (1 << max(chaser, 1)) | (1 << max(second, 1)) | (1 << goalie if goalie > 0 else 0)
        if not go_to(belief, command, marking_spot(belief, rules, origin, max(receiver, 0), busy), 0.5, 1.5):
            face(belief, command, belief.ball.pos)
        return
    if (ours <= theirs + 1 and chaser == ME) or receiver == NOBODY or length(origin - belief.pos) < 1.5:
        mind.chasing = True
        intercept(belief, command, rules, ball_vel, reach(belief.params), belief.ball.pos)
        return
    # They will have the ball first: close it down, from the goal's side if there is a goal.
    if rules.kind != r.KEEPAWAY:
        origin = blocking_spot(origin, 0.4 * length(origin - belief.pos))
    elif chaser != ME:
        origin = pincer_spot(belief, origin, receiver, chaser)
    go_to(belief, command, origin, 0.0, 0.0)


@kernel
def play_goalie(mind: Record, command: Record, rules: Record) -> None:
    """Catch what is in range, chase shots and loose balls, and otherwise narrow the angle."""
    belief, params = mind.belief, mind.belief.params
    mind.chasing = True
    ball = belief.ball
    offset = along(ball.pos - belief.pos, belief.heading)
    angle = clamp(direction(offset), -90.0, 90.0)
    in_range = length(offset) < params.catchable_area_l + 0.05 and offset.real > -0.4 * params.catchable_area_w
    if in_range and belief.clock >= mind.plan.catch_from:
        mind.plan.catch_from = belief.clock + int(params.catch_ban_cycle)
        # The corner of the catching rectangle reaches furthest.
        if length(offset) > params.catchable_area_l - 0.1:
            angle -= math.copysign(math.degrees(math.atan2(0.35 * params.catchable_area_w, length(offset))), angle)
        set_command(command, rec.CATCH, 0.0, angle)
        return
    if can_kick(belief):
        hold(belief, command, rules, belief.pos - 1.0, True)
        return
    _, ours, _ = first_to_ball(belief, ME, ME + 1, NOBODY, ball.vel)
    _, theirs, origin = first_to_ball(belief, OPPONENTS, belief.n_theirs, NOBODY, ball.vel)
    to_line = GOAL_LINE - ball.pos.real
    shot = ball.vel.real > 1.3 and abs(ball.pos.imag + ball.vel.imag * to_line / ball.vel.real) < GOAL_HALF_WIDTH + 1
    unstoppable = theirs == 0 or theirs >= ours or origin.real > belief.pos.real  # by any attacker, before it gets here
    close = length(origin - belief.pos) < 3.0 and length(origin - GOAL_CENTER) < 18.0
    if (shot and unstoppable) or ours < theirs or close:
        intercept(belief, command, rules, ball.vel, params.catchable_area_l, ball.pos)
    elif not go_to(belief, command, guarding_spot(rules, origin), 0.2, 4.0):
        face(belief, command, origin)
