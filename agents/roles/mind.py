"""One player, a cycle at a time: `update` with a percept, `start_action` if it `must_choose`, then `act`."""

import numpy as np
from numpy.typing import NDArray

from touchline.agents.perception.belief import BELIEF, ME, OPPONENTS, forget, goalie_among, learn_physics, perceive
from touchline.agents.perception.tracking import LOST
from touchline.agents.roles.play import has_ball, play_goalie, play_learner, play_opponent
from touchline.agents.roles.positioning import GRID
from touchline.agents.skills.looking import SECTORS, best_neck
from touchline.agents.skills.running import turn_by
from touchline.agents.skills.talking import listen, speak
from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import Record, layout
from touchline.soccer.physics import GOAL_CENTER
from touchline.soccer.tasks import Seat, Setup
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.features import SITUATION, arrange, measure

LEARNER, OPPONENT, GOALIE = range(3)
_NOWHERE = -200.0 + 0j  # where an outfield player who has never been seen is taken to be
_FIRST_LOOK = 6  # cycles for which a learner holds the ball, at most, until it has seen everyone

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
MIND = layout(
    role="i8",
    playing="?",
    belief=BELIEF,
    plan=PLAN,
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
    rules, belief = setup.rules[0], mind.belief
    mind.role = LEARNER if seat.role == setup.roles[0] else GOALIE if seat.goalie else OPPONENT
    learn_physics(belief, params)
    belief.side, belief.unum = side, unum
    sizes = (rules.learners, rules.opponents)
    belief.n_ours, belief.n_theirs = sizes if mind.role == LEARNER else sizes[::-1]


@kernel
def restart(mind: Record) -> None:
    forget(mind.belief)
    plan = mind.plan
    mind.playing = True
    plan.touches = plan.run = plan.rethink = 0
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
    if abs(percept.neck - mind.belief.neck) > 1.5:  # the reading is truncated, so our own count is better
        mind.belief.neck = percept.neck
    if mind.playing:
        perceive(mind.belief, percept)
        if percept.heard_from and mind.belief.clock > 0:  # earlier words are about the last game
            listen(mind.belief, rules, percept)


@kernel
def must_choose(mind: Record) -> bool:
    """Whether this is a learner with the ball and no action in hand."""
    belief = mind.belief
    if mind.role != LEARNER or not mind.playing or mind.plan.run > 0 or mind.plan.touches > 0 or not has_ball(belief):
        return False
    if belief.clock < _FIRST_LOOK:
        for first, count in ((ME, belief.n_ours), (OPPONENTS, belief.n_theirs)):
            for i in range(first, first + count):
                if not belief.tracks[i].ever_seen:
                    return False
    return True


@kernel
def describe(mind: Record, rules: Record, features: NDArray[np.float64]) -> None:
    """Arrange the mind's situation from its belief, and write that situation's features."""
    belief, points = mind.belief, mind.situation.points
    goalie = goalie_among(belief, OPPONENTS, belief.n_theirs) if rules.kind == r.BREAKAWAY else -1
    for first, count, point in ((ME, belief.n_ours, r.LEARNER), (OPPONENTS, belief.n_theirs, r.OPPONENT)):
        for i in range(first, first + count):
            track = belief.tracks[i]
            if i == goalie:
                points[r.GOALIE] = track.pos if track.ever_seen else GOAL_CENTER
            else:
                points[point] = track.pos if track.ever_seen else _NOWHERE
                point += 1
    mind.situation.cycles_left = rules.time_limit - belief.clock
    arrange(rules, mind.situation)
    measure(rules, mind.situation, features)


@kernel
def act(mind: Record, rules: Record, command: Record) -> None:
    """Write this cycle's command."""
    belief = mind.belief
    command.kind, command.power, command.angle = rec.NOTHING, 0.0, 0.0
    belief.ball_push, mind.chasing = 0j, False
    # A narrow view comes every cycle. With the true state, the wide view's rarer sights are less to throw away.
    width = rec.WIDE if mind.has_state else rec.NARROW
    neck = 0.0
    for i in range(rec.SAY_LENGTH):
        command.say[i] = 0
    if mind.playing:
        if belief.ball.age >= LOST:
            mind.plan.run = mind.plan.touches = 0
            turn_by(belief, command, 60.0)
        elif mind.role == LEARNER:
            play_learner(mind, command, rules)
        elif mind.role == OPPONENT:
            play_opponent(mind, command, rules)
        else:
            play_goalie(mind, command, rules)
        if belief.blinkered:
            neck = best_neck(mind, command)
            speak(belief, rules, command)
    command.neck, belief.neck = neck - belief.neck + 0.0, neck
    command.width = rec.KEEP_VIEW if width == mind.width else width
    belief.done.kind, belief.done.angle = command.kind, command.angle
