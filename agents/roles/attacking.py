"""What a keeper or attacker does between its decisions."""

from touchline.agents.perception.belief import ME, can_kick, nearest
from touchline.agents.roles.positioning import GETTING_OPEN, LOSING_MARKER, area_round, open_spot, usual_area
from touchline.agents.roles.possession import HELD_SPEED, NOBODY, holder_among
from touchline.agents.skills.kicking import dribble, hold, needs_turn, pass_speed, send
from touchline.agents.skills.running import dash, face, first_to_ball, go_to, intercept, turn_by
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import along, direction, norm2, scale
from touchline.soccer.physics import GOAL_CENTER, reach
from touchline.soccer.tasks import rules as r

_RETHINK = 2  # cycles for which a spot to get open at is kept
_CLOSE_ENOUGH, _SIDESTEP = 0.4, 2.0  # metres from that spot
# Cycles of its run by which a pass leads a teammate. One who cannot see all round notices the pass later.
_LEAD, _BLINKERED_LEAD = 4.0, 7.0
_LEAD_MARGIN = 1.5  # metres from the boundary, beyond which a pass leads nobody


@kernel
def _forward(rules: Record) -> complex:
    """What a learner with nothing better to look at faces."""
    return GOAL_CENTER if rules.advancing else 0j


@kernel
def has_ball(belief: Record) -> bool:
    return can_kick(belief) and nearest(belief, belief.ball.pos, ME, belief.n_ours) == ME


@kernel
def play_learner(mind: Record, command: Record, rules: Record) -> None:
    """Carry out the chosen action, or else go for the ball or get open."""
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
    holder = holder_among(belief, ME + 1, belief.n_ours - 1)
    origin = belief.ball.pos
    if holder == NOBODY or norm2(belief.ball.vel) > HELD_SPEED**2:
        holder, _, origin = first_to_ball(belief, ME, belief.n_ours, NOBODY, belief.ball.vel)
    if holder == ME:
        mind.chasing = True
        intercept(belief, command, rules, belief.ball.vel, reach(belief.params), _forward(rules))
        return
    if belief.clock >= plan.rethink or holder != plan.holder:
        weights = LOSING_MARKER if mind.assignment.kind == r.LOSE_MARKER else GETTING_OPEN
        plan.spot = open_spot(belief, rules, mind.grid, origin, holder, _area(mind, rules, origin), weights)
        plan.holder, plan.rethink = holder, belief.clock + _RETHINK
    if not go_to(belief, command, plan.spot, _CLOSE_ENOUGH, _SIDESTEP):
        face(belief, command, belief.ball.pos)


@kernel
def _area(mind: Record, rules: Record, origin: complex) -> tuple[complex, complex]:
    """Where to get open: round the point that the action names, or else in the usual area, stretched by its amount."""
    assignment = mind.assignment
    if assignment.kind == r.COVER:
        return usual_area(rules, origin, 0.0)
    if assignment.track == NOBODY:
        return area_round(rules, assignment.point, assignment.amount)
    return usual_area(rules, origin, assignment.amount)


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
        if plan.mate != NOBODY:
            mate = belief.tracks[plan.mate]
            target = mate.pos + scale(mate.vel, _BLINKERED_LEAD if belief.blinkered else _LEAD)
            if r.margin(rules, target) < min(_LEAD_MARGIN, r.margin(rules, mate.pos)):
                target = mate.pos
        speed = pass_speed(belief, target)
    if send(belief, command, rules, target, speed, plan.touches > 0):
        plan.touches = min(plan.touches, 1)  # if the ball is still in reach next cycle, help it on its way
