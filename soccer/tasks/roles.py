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

    pressure = [
        f"distBetween({holder}, minDist{theirs}({holder}))",
        f"distBetween({holder}, ball)",
        threat.format(holder),
    ]
    off_ball = Role(
        r.OFF_BALL,
        [
            *openness("me"),
            *openness("Place"),
            "distBetween(me, Teammate)",
            "distBetween(Place, minDistTeammate(Place))",
            *pressure,
            *clock,
        ],
        [Action("getOpen", r.GET_OPEN), Action("runTo(Place)", r.RUN_TO)],
        usual,
        places=_PLACES,
    )
    facing = [
        f"distBetween(me, {ours})",
        f"angleDefinedBy(Receiver, {holder}, me)",
        *openness("Receiver"),
        *pressure,
        *clock,
    ]
    shots = [f"angleDefinedBy(GoalPart, {holder}, {keeper})" for keeper in ("me", "goalie")] * has_goal
    outfield = Role(
        r.OUTFIELD,
        [*facing, threat.format("me"), *shots],
        [
            Action("defend", r.COVER),
            Action("goToBall", r.GO_TO_BALL),
            Action("mark(Receiver)", r.MARK, 1.5),
            Action("blockPass(Receiver)", r.BLOCK),
            *[Action("block(GoalPart)", r.BLOCK)] * has_goal,
        ],
        usual,
    )
    goalie = Role(
        r.IN_GOAL,
        [*facing, threat.format("me"), *shots[:1]],
        [
            Action("guard", r.COVER),
            Action("goToBall", r.GO_TO_BALL),
            Action("stay", r.GUARD, 1.5),
            Action("stepOut", r.GUARD, 3.5),
            Action("comeOut", r.GUARD, 8.0),
            Action("mark(Receiver)", r.MARK, 3.0),
        ],
        usual,
    )
    return {"off-ball": off_ball, teams[1]: outfield} | ({"goalie": goalie} if has_goal else {})
