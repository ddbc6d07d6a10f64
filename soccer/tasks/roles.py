"""Roles, and those that every task has for its players without the ball."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from touchline.core.records import Record
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.hand_coded import first_action


class Predicate(NamedTuple):
    """Features of a task's own, such as `crowding(Attacker)`, with values kept within [low, high].

    `measure(situation, places)` is compiled. `places` holds the positions of up to three objects, as the chooser
    believes them, and `situation` is described in `features.py`.
    """

    name: str
    measure: Callable[[Record, tuple[complex, complex, complex]], float]
    low: float
    high: float


Features = Sequence[str | Predicate]


class Action(NamedTuple):
    """Actions such as `pass(Teammate)`, which use one of the skills in `rules.py` on their object, if they have one."""

    name: str
    skill: int
    amount: float = 0.0


class Rule(NamedTuple):
    """A fixed policy that reads the situation itself, rather than its features.

    `choose(situation, role, thresholds)` is compiled, and gives an action's index. The policy `tuned` is the rule
    called `hand-coded` with its thresholds searched within `ranges`, or else from 0 to twice their values.
    """

    choose: Callable[..., int]
    thresholds: Sequence[float] = ()
    ranges: Sequence[tuple[float, float]] = ()


@dataclass(frozen=True)
class Role:
    """When some of the players decide, what they observe, and which actions they have.

    The player with the ball decides whenever it has no action in hand, and its team's decisions form one trajectory.
    Any other decides every `period` cycles, and has a trajectory of its own.
    """

    duty: int  # ON_BALL, OFF_BALL, OUTFIELD or IN_GOAL
    features: Features
    actions: Sequence[Action]
    policies: Mapping[str, Rule] = field(default_factory=dict)
    period: int = 5
    places: Mapping[str, complex] = field(default_factory=dict)  # the constants of `Place`, as offsets from the chooser


# Cycles between decisions. One player's choice has to last long enough to show in the whole team's reward.
_RUN_PERIOD, _GOAL_PERIOD = 25, 10
_RUN = 6.0  # metres
_PLACES = {"ahead": complex(_RUN), "behind": complex(-_RUN), "left": -_RUN * 1j, "right": _RUN * 1j}


def roles_without_the_ball(teams: tuple[str, str], advancing: bool, has_goal: bool) -> dict[str, Role]:
    """The first action of each is what its player does when it has no policy."""
    ours, theirs = (team.removesuffix("s").capitalize() for team in teams)
    holder = f"{teams[0][0]}0"
    # How near an object is to what the learners play for.
    threat = (
        "distBetween({}, goalCenter)"
        if has_goal
        else "distToRightEdge({})"
        if advancing
        else "distBetween({}, fieldCenter)"
    )
    usual = {"hand-coded": Rule(first_action)}
    clock = ["timeLeft"] * advancing

    def openness(point: str) -> list[str]:
        return [
            f"distBetween({holder}, {point})",
            f"distBetween({point}, minDist{theirs}({point}))",
            f"angleDefinedBy({point}, {holder}, minAngle{theirs}({point}))",
            threat.format(point),
        ]

    pressure = [f"distBetween({holder}, minDist{theirs}({holder}))", threat.format(holder)]
    off_ball = Role(
        r.OFF_BALL,
        [
            *openness("me"),
            "distBetween(me, minDistTeammate(me))",
            f"distBetween(Place, minDist{theirs}(Place))",
            threat.format("Place"),
            *pressure,
            *clock,
        ],
        [
            Action("getOpen", r.GET_OPEN),
            Action("loseMarker", r.LOSE_MARKER, 1.3),
            *[Action("runForward", r.GET_OPEN, 5.0)] * advancing,
            *[Action("runIn(goalCenter)", r.LOSE_MARKER, 10.0)] * has_goal,
            Action("runTo(Place)", r.LOSE_MARKER, 5.0 if advancing else 10.0),
        ],
        usual,
        _RUN_PERIOD,
        _PLACES,
    )
    facing = [
        f"distBetween(me, {ours})",
        f"angleDefinedBy(Receiver, {holder}, me)",
        *openness("Receiver"),
        f"distBetween({holder}, ball)",
        *pressure,
        *clock,
    ]
    way_forward = [f"angleDefinedBy(goalCenter, {holder}, me)"] * advancing
    period = _GOAL_PERIOD if has_goal else Role.period
    shots = [f"angleDefinedBy(GoalPart, {holder}, {keeper})" for keeper in ("me", "goalie")] * has_goal
    outfield = Role(
        r.OUTFIELD,
        [*facing, f"nearerTeammates({ours})", threat.format("me"), *(shots or way_forward)],
        [
            Action("defend", r.COVER),
            Action("goToBall", r.GO_TO_BALL),
            Action("press(Receiver)", r.GO_TO_BALL, 0.4),
            Action("mark(Receiver)", r.MARK, 1.5),
            Action("blockPass(Receiver)", r.BLOCK),
            *[Action("block(GoalPart)", r.BLOCK)] * has_goal,
        ],
        usual,
        period,
    )
    goalie = Role(
        r.IN_GOAL,
        [*facing, threat.format("me"), *shots[:1]],
        [
            Action("guard", r.COVER),
            Action("goToBall", r.GO_TO_BALL),
            Action("stay", r.GUARD, 1.5),
            Action("stepOut", r.GUARD, 4.5),
            Action("comeOut", r.GUARD, 8.0),
            Action("mark(Receiver)", r.MARK, 3.0),
        ],
        usual,
        period,
    )
    return {"off-ball": off_ball, teams[1]: outfield} | ({"goalie": goalie} if has_goal else {})
