"""From a task's name to everything that players, a referee and a learner need to know about it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

from touchline.core.errors import InputError
from touchline.core.game import Outcome
from touchline.core.records import MAX_TEAM, Record, Records, new_records
from touchline.core.task import Feature, Task
from touchline.soccer.params import DEFAULTS
from touchline.soccer.physics import CYCLE_SECONDS, GOAL_CENTER, GOAL_HALF_WIDTH, GOAL_LINE
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.features import TABLE_1, ground

MIN_FIELD, MAX_FIELD = 15.0, 66.0
END_ZONE = 5.0
GOAL_PART_OFFSET = 2 * GOAL_HALF_WIDTH / 3  # the middle of an outer third


class _Family(NamedTuple):
    kind: int
    roles: tuple[str, ...]
    score_name: str
    time_limit: int  # in cycles; KeepAway's is only a cap
    smallest_field: float  # for up to three learners; each further one adds `growth`
    growth: float
    version: int = 1


_FAMILIES = {
    "keepaway": _Family(r.KEEPAWAY, ("keepers", "takers"), "seconds of possession", 3000, 20.0, 5.0, 2),
    "movedownfield": _Family(r.MOVEDOWNFIELD, ("attackers", "defenders"), "metres gained", 250, 35.0, 4.0),
    "breakaway": _Family(r.BREAKAWAY, ("attackers", "defenders", "goalie"), "goals per game", 100, 28.0, 2.0),
}
_VISIONS = {
    "noisy": {"visible_angle": "541"},  # so that the narrow cone, which is seen every cycle, goes all round
    "cone": {},
    "full": {"fullstate_l": "true", "fullstate_r": "true"},
}
_GOAL_PARTS = {"goalLeft": r.GOAL_LEFT, "goalRight": r.GOAL_RIGHT, "goalCenter": r.GOAL_MIDDLE}
_MOVES = {"moveAhead": 0.0, "moveAway": 180.0, "moveLeft": -90.0, "moveRight": 90.0}
_DIFF_GOAL_DISTANCE = """
diffGoalDistance(Teammate, Value) :-
    DistTeammate is distBetween(Teammate, goal),
    DistA0 is distBetween(a0, goal),
    Value is DistA0 - DistTeammate.
"""


class Seat(NamedTuple):
    """One player's place in a task."""

    role: str
    team: str
    goalie: bool


@dataclass(frozen=True, eq=False)
class Setup:
    """A task with its soccer: `task` is what the learner sees, `rules` (of length 1) what compiled code reads."""

    task: Task
    field: float
    rules: Records
    roles: tuple[str, ...]
    policies: tuple[str, ...]
    physics: Mapping[str, str]  # the user's options of the server, which override the task's

    def seats(self, role: str | None = None) -> list[Seat]:
        """The players of one role, or all of them, in the order in which they join."""
        if role is not None and role not in self.roles:
            raise InputError(f"{self.task.name} has no role '{role}'. Choose from {', '.join(self.roles)}.")
        rules = self.rules[0]
        ours, theirs = self.roles[:2]
        seats = [Seat(ours, ours, False)] * rules.learners + [Seat(theirs, theirs, False)] * rules.outfield
        seats += [Seat("goalie", theirs, True)] * (rules.opponents - rules.outfield)
        return [seat for seat in seats if role in (None, seat.role)]

    def server_options(self, vision: str) -> dict[str, str]:
        """The official server's options for this task and kind of vision."""
        if vision not in _VISIONS:
            raise InputError(f"There is no vision '{vision}'. Choose from {', '.join(_VISIONS)}.")
        size = f"{self.field:g}"
        tireless = {"stamina_inc_max": "3500"} | ({"stamina_capacity": "-1"} if self.task.version > 1 else {})
        return (
            _VISIONS[vision]
            | {
                r.KEEPAWAY: {**tireless, "keepaway_length": size, "keepaway_width": size},
                r.MOVEDOWNFIELD: {},
                r.BREAKAWAY: {"catchable_area_l": "2"},  # the goalie's reach on the server of the paper's day
            }[self.rules[0].kind]
            | dict(self.physics)
        )


def load_task(
    name: str, field: float | None = None, *, physics: Mapping[str, object] | None = None, version: int | None = None
) -> Setup:
    """The task called `name`, such as `breakaway-3v2`, on a square field of this side in metres.

    `physics` holds options of the server, by their official names. `version` asks for the task as it once was.
    """
    family_name, learners, opponents = _parse(name)
    family = _FAMILIES[family_name]
    if version is not None and not 1 <= version <= family.version:
        raise InputError(f"This touchline has {name} up to version {family.version}, not {version}. Upgrade touchline.")
    if field is None:
        field = min(family.smallest_field + family.growth * max(0, learners - 3), MAX_FIELD)
    if not MIN_FIELD <= field <= MAX_FIELD:
        raise InputError(f"A field of {field:g} m is not playable. Give {MIN_FIELD:g} to {MAX_FIELD:g} metres.")

    all_rules = new_records(r.RULES, 1)
    rules = all_rules[0]
    rules.kind, rules.time_limit = family.kind, family.time_limit
    rules.learners, rules.opponents = learners, opponents
    rules.outfield = opponents - (family.kind == r.BREAKAWAY)
    _lay_out(rules, field)
    types, points = _vocabulary(rules)
    features = _add_features(rules, types, points, field)
    task = Task(
        name=f"{family_name}-{learners}v{opponents}",
        features=features,
        actions=_add_actions(rules, types, points),
        version=version or family.version,
        score_name=family.score_name,
        value_range={r.KEEPAWAY: 200.0, r.MOVEDOWNFIELD: field, r.BREAKAWAY: 1.0}[family.kind],
        types=types,
        synonyms=_synonyms(rules, types, features),
        definitions=_DIFF_GOAL_DISTANCE if family.kind == r.BREAKAWAY else "",
        intended_outcomes={"pass": (Outcome.RECEIVED, Outcome.SCORED), "shoot": (Outcome.SCORED,)},
    )
    policies = ("random", "hand-coded", "hold") if family.kind == r.KEEPAWAY else ("random", "hand-coded")
    options = {option.removeprefix("server::"): _spelt(value) for option, value in (physics or {}).items()}
    return Setup(task, float(field), all_rules, family.roles, policies, options)


def _spelt(value: object) -> str:
    """One spelling for each value, so that runs can be compared. A switch is 0 or 1."""
    text = str(value).strip()
    try:
        return f"{float({'true': '1', 'on': '1', 'false': '0', 'off': '0'}.get(text.lower(), text)):.12g}"
    except ValueError:
        return text


def _parse(name: str) -> tuple[str, int, int]:
    match = re.fullmatch(r"([a-z]+)-(\d{1,9})v(\d{1,9})", name.strip().lower())
    if not match or match[1] not in _FAMILIES:
        near = get_close_matches(re.sub("[^a-z]", "", name.lower()), _FAMILIES, n=1) or ["breakaway"]
        raise InputError(
            f"There is no task '{name}'. A task is keepaway-MvN, movedownfield-MvN or breakaway-MvN, "
            f"such as {near[0]}-3v2."
        )
    learners, opponents = int(match[2]), int(match[3])
    if not (2 <= learners <= MAX_TEAM and 1 <= opponents <= MAX_TEAM):
        raise InputError(f"{name} cannot be played. Give 2 to {MAX_TEAM} learners against 1 to {MAX_TEAM} opponents.")
    return match[1], learners, opponents


def _lay_out(rules: Record, field: float) -> None:
    rules.right = GOAL_LINE if rules.kind == r.BREAKAWAY else field / 2
    rules.left = rules.right - field
    rules.end = (
        rules.right + {r.KEEPAWAY: 0.0, r.MOVEDOWNFIELD: END_ZONE, r.BREAKAWAY: DEFAULTS["ball_size"]}[rules.kind]
    )
    rules.half_width = field / 2
    fixed = {
        r.FIELD_CENTER: complex(rules.right - field / 2),
        r.GOAL_LEFT: GOAL_CENTER - GOAL_PART_OFFSET * 1j,
        r.GOAL_RIGHT: GOAL_CENTER + GOAL_PART_OFFSET * 1j,
        r.GOAL_MIDDLE: GOAL_CENTER,
        r.TOP_RIGHT_CORNER: complex(rules.right, -rules.half_width),
    }
    for point, place in fixed.items():
        rules.fixed[point - r.FIXED] = place


def _vocabulary(rules: Record) -> tuple[dict[str, tuple[str, ...]], dict[str, int]]:
    """The constants of each type of variable, and the point that each term names."""
    ours, theirs = ("Keeper", "Taker") if rules.kind == r.KEEPAWAY else ("Attacker", "Defender")
    learners = tuple(f"{ours[0].lower()}{i}" for i in range(rules.learners))
    opponents = tuple(f"{theirs[0].lower()}{i}" for i in range(rules.outfield))
    types = {
        "Player": learners + opponents,
        ours: learners,
        "Teammate": learners[1:],
        "OtherTeammate": learners[1:],
        theirs: opponents,
        "Opponent": opponents,
    }
    points = {name: r.LEARNER + i for i, name in enumerate(learners)}
    points |= {name: r.OPPONENT + i for i, name in enumerate(opponents)}
    points |= {"fieldCenter": r.FIELD_CENTER, "topRightCorner": r.TOP_RIGHT_CORNER, "goalie": r.GOALIE, **_GOAL_PARTS}
    closest = {
        f"min{measure}{theirs}({mate})": first + i
        for measure, first in (("Dist", r.NEAREST), ("Angle", r.TIGHTEST))
        for i, mate in enumerate(learners[1:], start=1)
        if opponents
    }
    points |= closest
    types[f"Closest{theirs}"] = opponents if len(opponents) == 1 else (*opponents[:1], *closest)
    if rules.kind == r.BREAKAWAY:
        types |= {"GoalPart": tuple(_GOAL_PARTS), "Opponent": (*opponents, "goalie")}
    return types, points


def _add_features(
    rules: Record, types: dict[str, tuple[str, ...]], points: dict[str, int], field: float
) -> tuple[Feature, ...]:
    features: list[Feature] = []
    for predicate in TABLE_1[rules.kind]:
        for name, kind, terms in ground(predicate, types, points):
            high = {
                r.DISTANCE: math.ceil(field * math.sqrt(2) / (2 if r.FIELD_CENTER in terms else 1)),
                r.ANGLE: 180,
                r.TO_RIGHT_EDGE: field,
                r.TIME_LEFT: rules.time_limit * CYCLE_SECONDS,
            }[kind]
            rules.measures[len(features)] = (kind, *[*terms, 0, 0, 0][:3], high)
            features.append(Feature(name, 0.0, float(high), predicate))
    rules.n_features = len(features)
    return tuple(features)


def _add_actions(rules: Record, types: dict[str, tuple[str, ...]], points: dict[str, int]) -> tuple[str, ...]:
    if rules.kind == r.KEEPAWAY:
        actions = {"holdBall": (r.HOLD, 0, 0.0)}
    else:
        actions = {name: (r.DRIBBLE, 0, angle) for name, angle in _MOVES.items()}
    actions |= {f"pass({mate})": (r.PASS, points[mate], 0.0) for mate in types["Teammate"]}
    actions |= {f"shoot({part})": (r.SHOOT, points[part], 0.0) for part in types.get("GoalPart", ())}
    rules.n_actions = len(actions)
    for i, action in enumerate(actions.values()):
        rules.actions[i] = action
    return tuple(actions)


def _synonyms(rules: Record, types: dict[str, tuple[str, ...]], features: tuple[Feature, ...]) -> dict[str, str]:
    if rules.kind == r.KEEPAWAY:
        synonyms = {"a0": "k0", "minDistTaker(k0)": "t0"}
    else:
        synonyms = {"minDistDefender(a0)": "d0"} if rules.outfield else {}
    if "GoalPart" in types:
        synonyms |= {"goal": "goalCenter", "oppositePart(goalLeft)": "goalRight", "oppositePart(goalRight)": "goalLeft"}
    for feature in features:
        names = {feature.name}
        if rules.outfield == 1:  # the only opponent is everybody's nearest
            names.add(re.sub(r"min\w+\(\w+\)", types["Opponent"][0], feature.name))
        for name in sorted(names):
            head, _, tail = name.partition("(")
            if ", " in tail:
                synonyms[name] = synonyms[f"{head}({', '.join(reversed(tail[:-1].split(', ')))})"] = feature.name
    return {term: meaning for term, meaning in synonyms.items() if term != meaning}
