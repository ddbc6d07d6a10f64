"""Half Field Offense (Kalyanakrishnan, Liu and Stone, 2007), by the rules of Hausknecht et al. (2016)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from touchline.core.bits import pop_lowest
from touchline.core.game import GOING_ON, Outcome
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import along, clamp, direction, length, unit
from touchline.soccer.openings import PASS_ARC, goal_opening, pass_opening
from touchline.soccer.params import DEFAULTS
from touchline.soccer.physics import GOAL_CENTER, GOAL_LINE, TOUCH_LINE
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.breakaway import BreakAway, earned, shoot_or_pass
from touchline.soccer.tasks.opponents import STRONG_ON_HALF_A_PITCH, Family, spanning
from touchline.soccer.tasks.referee import draw, draw_below, is_goal
from touchline.soccer.tasks.roles import Action, Features, Predicate, Role, Rule
from touchline.soccer.tasks.spec import Region, SoccerTask

CAPTURED_AFTER = 2  # cycles with the ball in a defender's reach
UNTOUCHED_LIMIT = 100  # cycles with the ball in nobody's
PROGRESS_REWARD = 0.2  # for carrying the ball the field's whole length
_DEPTH, _WIDTH = 0.2, 0.8  # the shares of the field's length and width in which the ball, or a defender, starts
_OFFSETS = (-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j, 2j, -2j, -2 - 2j, -2 + 2j, 2 + 2j, 2 - 2j, 2 + 0j)
_ORIGINAL_OFFSETS = 10  # the last is only for an eleventh attacker
_INSIDE, _OUTSIDE = 0.01, 0.1  # metres from the left edge: the ball's least, and an attacker's most
_TACKLE_RISKS = (0.0, 0.5)  # the least and the greatest of the varied defenders
# An opponent covers 1 m a cycle, and a ball this many. It meets the ball this far along for each metre that it is off.
_KICK_SPEED, _SLANT = 2.6, 0.4
_AIM = 6.0  # metres from the goal's middle, at which a shot to one side is aimed
_DRIBBLE = 2.5  # metres
_WAYS = ("ahead", "aheadRight", "right", "behindRight", "behind", "behindLeft", "left", "aheadLeft")
# Places in `play.memory`. From _CARRIED on, each attacker has the ball's distance from the goal when it was last paid.
_LAST_TOUCH, _GOALIE_HAS_IT, _CARRIED = range(3)

Places = tuple[complex, complex, complex]


@kernel
def start(play: Record) -> None:
    depth, side = _DEPTH * (play.right - play.left), _WIDTH * play.half_width
    play.ball = complex(play.left + draw(play, _INSIDE, depth), draw(play, -side, side))
    choices, used = max(play.n_learners, _ORIGINAL_OFFSETS), 0
    for i in range(play.n_learners):
        choice = draw_below(play, choices)
        while used & (1 << choice):
            choice = draw_below(play, choices)
        used |= 1 << choice
        pos = play.ball + depth * (_OFFSETS[choice] + complex(draw(play, 0.0, 1.0), draw(play, 0.0, 1.0)))
        play.learners[i] = complex(clamp(pos.real, play.left - _OUTSIDE, play.right), clamp(pos.imag, -side, side))
    for i in range(play.n_opponents):
        is_goalie = i == play.n_opponents - 1
        play.opponents[i] = (
            GOAL_CENTER if is_goalie else complex(play.right - draw(play, 0.0, depth), draw(play, -side, side))
        )


@kernel
def ending(play: Record) -> int:
    memory = play.memory
    if play.caught or is_goal(play):
        return Outcome.CAUGHT if play.caught else Outcome.SCORED
    if play.out:
        return Outcome.OUT
    if memory[_GOALIE_HAS_IT] or play.contested >= CAPTURED_AFTER:
        return Outcome.CAUGHT if memory[_GOALIE_HAS_IT] else Outcome.TAKEN
    if play.clock - memory[_LAST_TOUCH] > UNTOUCHED_LIMIT:
        return Outcome.TIME_UP
    if play.ours or play.theirs:
        memory[_LAST_TOUCH] = play.clock
    memory[_GOALIE_HAS_IT] = play.theirs and length(play.opponents[play.n_opponents - 1] - play.ball) < play.reach
    return GOING_ON


@kernel
def reward(play: Record, attacker: int) -> float:
    if play.clock > 0 and not play.ours:
        return play.gain
    before, play.memory[_CARRIED + attacker] = play.memory[_CARRIED + attacker], length(GOAL_CENTER - play.ball)
    progress = (before - play.memory[_CARRIED + attacker]) / (play.right - play.left) if play.clock else 0.0
    return play.gain + PROGRESS_REWARD * progress


@kernel
def _opponents(situation: Record) -> int:
    """A bit for each opponent's point."""
    return ((1 << situation.outfield) - 1) << r.OPPONENT | situation.has_goalie << r.GOALIE


@kernel
def open_goal(situation: Record, places: Places) -> float:
    return goal_opening(places[0], situation.points[:], _opponents(situation))


@kernel
def open_pass(situation: Record, places: Places) -> float:
    return pass_opening(situation.points[r.LEARNER], places[0], situation.points[:], _opponents(situation))


@kernel
def head_start(situation: Record, places: Places) -> float:
    """By about how many cycles a hard kick at an object beats the opponent who is best placed to cut it off."""
    me, waiting, least = situation.points[r.LEARNER], _opponents(situation), np.inf
    while waiting:
        i, waiting = pop_lowest(waiting)
        opponent = along(situation.points[i] - me, unit(places[0] - me))
        meeting = clamp(opponent.real + _SLANT * abs(opponent.imag), 0.0, length(places[0] - me))
        least = min(least, length(opponent - meeting) - meeting / _KICK_SPEED)
    return least


@kernel
def room(situation: Record, places: Places) -> float:
    """The distance from an object to the nearest opponent, who may be the goalie."""
    waiting, least = _opponents(situation), np.inf
    while waiting:
        i, waiting = pop_lowest(waiting)
        least = min(least, length(situation.points[i] - places[0]))
    return least


@kernel
def off_course(situation: Record, places: Places) -> float:
    """The angle from the way to the goal to an object, which is negative on the left."""
    me = situation.points[r.LEARNER]
    return direction(along(places[0] - me, GOAL_CENTER - me))


class HalfFieldOffense(SoccerTask):
    """Attackers try to score past defenders and a goalie, on the right half of the pitch.

    Start: the ball lies loose in the fifth of the field that is furthest from the goal, with the attackers scattered
    round it. The defenders stand in the nearest fifth, and the goalie on its line.
    Reward: 1 for a goal, and up to PROGRESS_REWARD for bringing the ball nearer to it. Only goals score.
    End: a goal; the ball is out; the goalie has reached it, or defenders have for CAPTURED_AFTER cycles; nobody has
    for 10 s; or 100 s have passed.
    """

    sizes, least_sizes = (4, 5), (1, 0)
    fields = (20.0, GOAL_LINE)  # the length; the width keeps its proportion
    has_goal = True
    support_limit = BreakAway.support_limit
    time_limit = 1000
    score_name = BreakAway.score_name
    features: Features = (
        *BreakAway.features,
        "angleDefinedBy(GoalPart, a0, minAngleDefender(GoalPart))",
        Predicate("goalOpening(Attacker)", open_goal, 0.0, 180.0),
        Predicate("passOpening(Teammate)", open_pass, 0.0, PASS_ARC),
        *(Predicate(f"headStart({kind})", head_start, -15.0, 15.0) for kind in ("Teammate", "GoalPart")),
        *(Predicate(f"bearingOf({thing})", off_course, -180.0, 180.0) for thing in ("d0", "goalie", "fieldCenter")),
        Predicate("room(Place)", room, 0.0, 10.0),
        Predicate("bearingOf(Place)", off_course, -180.0, 180.0),
    )
    actions: Sequence[Action] = (*BreakAway.actions, Action("dribble(Place)", r.DRIBBLE))
    # BreakAway's rule. With that task's thresholds it would hardly ever score at 4v5.
    policies: ClassVar = {"hand-coded": Rule(shoot_or_pass, (5.0, 90.0, 5.0, 4.5, 16.0, 17.0, 8.0))}
    definitions = BreakAway.definitions
    start, ending, earned = staticmethod(start), staticmethod(ending), staticmethod(earned)
    reward = staticmethod(reward)

    def families(self) -> dict[str, Family]:
        families = super().families()
        ends = zip(families["varied"], _TACKLE_RISKS, strict=True)
        families["varied"] = Family(*(style._replace(tackle_risk=risk) for style, risk in ends))
        return families | {"strong": spanning(STRONG_ON_HALF_A_PITCH)} if self.opponents > 1 else families

    def landmarks(self) -> dict[str, complex]:
        return super().landmarks() | {"goalLeft": GOAL_CENTER - _AIM * 1j, "goalRight": GOAL_CENTER + _AIM * 1j}

    def roles(self) -> dict[str, Role]:
        roles, places = super().roles(), {way: _DRIBBLE * 1j ** (i / 2) for i, way in enumerate(_WAYS)}
        return roles | {self.teams[0]: replace(roles[self.teams[0]], places=places)}

    def default_field(self) -> float:
        return GOAL_LINE

    def region(self) -> Region:
        end = GOAL_LINE + DEFAULTS["ball_size"]
        return Region(GOAL_LINE - self.field, GOAL_LINE, end, TOUCH_LINE * self.field / GOAL_LINE)
