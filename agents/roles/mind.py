"""One player, a cycle at a time: `update` with a percept, `start_action` if a duty is due, then `act`."""

import math

from touchline.agents.perception.belief import BELIEF, ME, OPPONENTS, forget, goalie_among, learn_physics, perceive
from touchline.agents.perception.tracking import LOST
from touchline.agents.roles.attacking import has_ball, play_learner
from touchline.agents.roles.defending import play_goalie, play_opponent
from touchline.agents.roles.positioning import GRID
from touchline.agents.roles.possession import NOBODY, next_holder
from touchline.agents.skills.looking import SECTORS, best_neck
from touchline.agents.skills.running import turn_by
from touchline.agents.skills.talking import listen, speak
from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import Record, layout
from touchline.soccer.geometry import unit
from touchline.soccer.physics import GOAL_CENTER
from touchline.soccer.tasks import Seat, Setup
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.features import SITUATION, arrange

NO_DUTY = -1
_NOWHERE = -200.0 + 0j  # where an outfield player who has never been seen is taken to be
_FIRST_LOOK = 6  # cycles for which a learner holds the ball, at most, until it has seen everyone
_MOST_TOUCHES = 3  # for one pass, shot or dribble
_SEARCH_TURN = 60.0  # degrees a cycle, while the ball is lost
_NECK_ERROR = 1.5  # degrees. The reading is truncated, so within this our own count is better

PLAN = layout(
    kind="i8",  # the action in hand, with the touches that it may still take
    touches="i8",
    mate="i8",  # a pass's receiver
    way="c16",  # a dribble's direction, or a shot's target
    run="i8",  # cycles left of a dribble's run
    spot="c16",  # where to get open, while this teammate has the ball and until this cycle
    holder="i8",
    rethink="i8",
    catch_from="i8",
)
# The action in hand without the ball: its skill, the track or else the point that it is about, and its last cycle.
ASSIGNMENT = layout(kind="i8", track="i8", point="c16", amount="f8", until="i8")
MIND = layout(
    duty="i8",  # without the ball: OFF_BALL, OUTFIELD or IN_GOAL
    playing="?",
    belief=BELIEF,
    plan=PLAN,
    assignment=ASSIGNMENT,
    situation=SITUATION,
    grid=GRID,
    width="i8",
    has_state="?",
    saw="?",
    chasing="?",  # whether it is going for the ball, and so must keep its eyes on it
    sector_age=("i8", SECTORS),
    sector_worth=("f8", SECTORS),
)


def seat_mind(mind: Record, setup: Setup, params: Record, seat: Seat, side: int, unum: int) -> None:
    """Prepare a blank mind for a player who has joined with these parameters."""
    belief = mind.belief
    mind.duty = r.OFF_BALL + setup.roles.index(seat.role)
    learn_physics(belief, params)
    belief.side, belief.unum = side, unum
    sizes = (setup.spec.learners, setup.spec.opponents)
    belief.n_ours, belief.n_theirs = sizes if mind.duty == r.OFF_BALL else sizes[::-1]


@kernel
def restart(mind: Record) -> None:
    forget(mind.belief)
    plan = mind.plan
    mind.playing, mind.chasing = True, False
    plan.touches = plan.run = plan.rethink = 0
    mind.assignment.kind, mind.assignment.until = r.COVER, -1
    # The ban on catching again may outlast the two cycles between games. Waiting it out keeps games independent.
    plan.catch_from = int(mind.belief.params.catch_ban_cycle) - 2
    for s in range(SECTORS):
        mind.sector_age[s] = LOST


@kernel
def update(mind: Record, rules: Record, percept: Record) -> None:
    if percept.call == rec.START:
        restart(mind)
    elif percept.call == rec.STOP:
        mind.playing = False
    mind.width, mind.has_state, mind.saw = percept.width, percept.has_state, percept.saw
    if abs(percept.neck - mind.belief.neck) > _NECK_ERROR:
        mind.belief.neck = percept.neck
    if mind.playing:
        perceive(mind.belief, percept)
        if percept.heard_from and mind.belief.clock > 0:  # earlier words are about the last game
            listen(mind.belief, rules, percept)


@kernel
def due_duty(mind: Record, decides_off_ball: bool) -> int:
    """The duty in which the player must now choose an action, or NO_DUTY."""
    belief, is_learner = mind.belief, mind.duty == r.OFF_BALL
    if not mind.playing or mind.plan.run > 0 or mind.plan.touches > 0:
        return NO_DUTY
    if is_learner and has_ball(belief):
        return r.ON_BALL if belief.clock >= _FIRST_LOOK or _has_seen_everyone(belief) else NO_DUTY
    is_due = decides_off_ball and belief.clock > mind.assignment.until and belief.ball.age < LOST
    return mind.duty if is_due and not (is_learner and mind.chasing) else NO_DUTY


@kernel
def _has_seen_everyone(belief: Record) -> bool:
    for first, count in ((ME, belief.n_ours), (OPPONENTS, belief.n_theirs)):
        for i in range(first, first + count):
            if not belief.tracks[i].ever_seen:
                return False
    return True


@kernel
def describe(mind: Record, rules: Record, duty: int) -> None:
    """Arrange the mind's situation from its belief, as the role of this duty sees it."""
    belief, situation, role = mind.belief, mind.situation, rules.roles[duty]
    learners, opponents = (ME, OPPONENTS) if duty <= r.OFF_BALL else (OPPONENTS, ME)
    holder, goalie = ME, ME if duty == r.IN_GOAL else NOBODY
    if duty != r.ON_BALL:
        others = int(duty == r.OFF_BALL)
        holder = max(next_holder(belief, learners + others, rules.learners - others), learners + others)
    if rules.has_goalie and duty != r.IN_GOAL:
        others = int(duty == r.OUTFIELD)
        goalie = goalie_among(belief, opponents + others, rules.opponents - others)
    for first, count, free in ((learners, rules.learners, r.LEARNER + 1), (opponents, rules.opponents, r.OPPONENT)):
        for i in range(first, first + count):
            point = role.me if i == ME else r.LEARNER if i == holder else r.GOALIE if i == goalie else free
            free += i != ME and i != holder and i != goalie
            unseen = GOAL_CENTER if i == goalie else _NOWHERE
            situation.points[point], situation.source[point] = (
                belief.tracks[i].pos if belief.tracks[i].ever_seen else unseen,
                i,
            )
    situation.points[r.BALL], situation.ball_vel = belief.ball.pos, belief.ball.vel
    situation.cycles_left = rules.time_limit - belief.clock
    arrange(rules, role, situation)


@kernel
def start_action(mind: Record, role: Record, index: int) -> None:
    """Take up the action that the policy chose in the mind's arranged situation."""
    belief, plan, action = mind.belief, mind.plan, role.actions[index]
    point = mind.situation.points[action.point]
    track = mind.situation.source[action.point] if action.point <= r.GOALIE else NOBODY
    if action.kind > r.SHOOT:
        assignment = mind.assignment
        assignment.kind, assignment.track, assignment.point, assignment.amount = (
            action.kind,
            track,
            point,
            action.amount,
        )
        assignment.until = belief.clock + role.period - 1
        return
    plan.kind, plan.touches, plan.mate, plan.way = action.kind, _MOST_TOUCHES, track, point
    if action.kind == r.PASS and track != NOBODY and not belief.tracks[track].ever_seen:
        plan.kind = r.HOLD
    elif action.kind == r.DRIBBLE:
        angle, aim = math.radians(action.amount), GOAL_CENTER if action.point == r.LEARNER else point
        plan.way = unit(aim - belief.pos) * complex(math.cos(angle), math.sin(angle))


@kernel
def act(mind: Record, rules: Record, command: Record) -> None:
    """Write this cycle's command."""
    belief, neck = mind.belief, 0.0
    begin_command(mind, command)
    if mind.playing:
        if belief.ball.age >= LOST:
            mind.plan.run = mind.plan.touches = 0
            turn_by(belief, command, _SEARCH_TURN)
        elif mind.duty == r.OFF_BALL:
            play_learner(mind, command, rules)
        elif mind.duty == r.OUTFIELD:
            play_opponent(mind, command, rules)
        else:
            play_goalie(mind, command, rules)
        if belief.blinkered:
            neck = best_neck(mind, command)
    finish_command(mind, rules, command, neck)


@kernel
def begin_command(mind: Record, command: Record) -> None:
    command.kind, command.power, command.angle = rec.NOTHING, 0.0, 0.0
    mind.belief.ball_push, mind.chasing = 0j, False
    for i in range(rec.SAY_LENGTH):
        command.say[i] = 0


@kernel
def finish_command(mind: Record, rules: Record, command: Record, neck: float) -> None:
    """Turn the neck to this angle, see to the view and to what is said, and remember what was done."""
    belief = mind.belief
    if mind.playing and belief.blinkered:
        speak(belief, rules, command)
    # A narrow view comes every cycle. With the true state, the wide view's rarer sights are less to throw away.
    width = rec.WIDE if mind.has_state else rec.NARROW
    command.neck, belief.neck = neck - belief.neck + 0.0, neck
    command.width = rec.KEEP_VIEW if width == mind.width else width
    belief.done.kind, belief.done.angle = command.kind, command.angle
