"""BreakAway (Torrey et al., 2010)."""

import math
from collections.abc import Sequence
from typing import ClassVar

from touchline.core.game import GOING_ON, Floats, Outcome
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import length
from touchline.soccer.params import DEFAULTS
from touchline.soccer.physics import GOAL_LINE
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.hand_coded import NO_ACTION, PASSING_RANGES, PROGRESS_RANGE, best_pass, best_shot, pressure
from touchline.soccer.tasks.movedownfield import MoveDownfield, start_in_lanes
from touchline.soccer.tasks.referee import is_goal, within
from touchline.soccer.tasks.roles import Action, Features, Rule
from touchline.soccer.tasks.spec import Region, SoccerTask


@kernel
def start(play: Record) -> None:
    defenders = play.n_opponents - 1
    start_in_lanes(play, 0.45 * play.half_width, defenders, 0.5 * play.half_width)
    if play.n_opponents:
        play.opponents[defenders] = within(play, complex(play.right - 2.0), 0.5, 2.0)


@kernel
def ending(play: Record) -> int:
    if play.caught or is_goal(play):
        return Outcome.CAUGHT if play.caught else Outcome.SCORED
    return Outcome.OUT if play.out else Outcome.TAKEN if play.taken else GOING_ON


@kernel
def earned(play: Record) -> float:
    return 1.0 if play.ending == Outcome.SCORED else 0.0


@kernel
def shoot_or_pass(situation: Record, role: Record, thresholds: Floats) -> int:
    """Take an open shot, or else play as `pass_if_pressed`, whose thresholds come first. The others are the least
    angle and the greatest length of a shot, and how much further off the goalie counts as pressing."""
    shot = best_shot(situation, role, thresholds[4], thresholds[5])
    if shot != NO_ACTION:
        return shot
    goalie = length(situation.points[r.GOALIE] - situation.points[r.LEARNER]) if situation.has_goalie else math.inf
    if min(pressure(situation), goalie - thresholds[6]) > thresholds[0]:
        return 0
    return best_pass(situation, role, thresholds[1], thresholds[2], thresholds[3])


class BreakAway(SoccerTask):
    """Attackers try to score past defenders and a goalie, inside a square against the right goal line.

    Start: attackers stand in lanes in the left half, defenders in lanes a quarter of the way out, and the goalie in
    goal.
    Reward: 1 for a goal.
    End: a goal; the ball is caught, out or taken; or 10 s have passed.
    """

    least_sizes = (1, 0)
    has_goal = True
    support_limit = -7.0
    time_limit = 100
    score_name = "goals per game"
    features: Features = (
        *MoveDownfield.features[:3],
        "distBetween(Attacker, GoalPart)",
        "distBetween(Attacker, goalie)",
        "angleDefinedBy(Attacker, a0, goalie)",
        "angleDefinedBy(GoalPart, a0, goalie)",
        "angleDefinedBy(topRightCorner, goalCenter, a0)",
        "timeLeft",
    )
    actions: Sequence[Action] = (*MoveDownfield.actions, Action("shoot(GoalPart)", r.SHOOT))
    policies: ClassVar = {
        "hand-coded": Rule(
            shoot_or_pass,
            (5.0, 0.0, 4.0, 1.0, 22.0, 18.0, 3.0),
            (*PASSING_RANGES, PROGRESS_RANGE, (0.0, 45.0), (5.0, 30.0), (-5.0, 15.0)),
        )
    }
    definitions = """
diffGoalDistance(Teammate, Value) :-
    DistTeammate is distBetween(Teammate, goal),
    DistA0 is distBetween(a0, goal),
    Value is DistA0 - DistTeammate.
"""
    start, ending, earned = staticmethod(start), staticmethod(ending), staticmethod(earned)

    def default_field(self) -> float:
        return 28.0 + 2.0 * max(0, self.learners - 3)

    def region(self) -> Region:
        return Region(GOAL_LINE - self.field, GOAL_LINE, GOAL_LINE + DEFAULTS["ball_size"], self.field / 2)

    def server_options(self) -> dict[str, str]:
        return {"catchable_area_l": "2"}  # the goalie's reach on the server of the paper's day
