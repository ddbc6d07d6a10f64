"""The fixed opponents by name. Each name is a family of styles, from which every game draws one.

A style is the plan that the defending team has agreed on. It changes where its players go, and never their bodies or
their senses.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from numba import literal_unroll

from touchline.core.errors import InputError
from touchline.core.kernel import kernel
from touchline.core.records import Record, layout
from touchline.core.streams import below, seed_streams, uniform

DEFAULT_OPPONENTS = "varied"
MAX_FAMILIES = 8
_STREAMS_OF_THE_STYLES = 16


class Style(NamedTuple):
    """Lengths are in metres. The defaults are those of the `basic` defenders and goalie."""

    # Going for the ball.
    pressers: float = 1.0  # its whole part is how many players close the ball down: 0, 1 or 2
    patience: float = 1e6  # cycles after which a second presser gives up, and marks
    daring: float = 1.0  # cycles by which the first may seem too late for the ball, and still try to cut it off
    pounce: float = 1.5  # from where the ball will be received, within which a presser goes for the ball itself
    # Shares of a presser's distance from the ball, by which it aims away from it.
    goal_side: float = 0.4  # towards the goal
    shadow: float = 0.0  # the first presser, along a passing lane, so as to block that as it comes
    pincer: float = 0.6  # the second, along another
    own_side: float = 0.5  # the weight of a lane's being on the presser's side, against its being left open
    # Depth. Further from the right edge than this share of the field's length, the ball is only contained.
    line: float = 2.0
    stand_off: float = 0.0  # from a ball that is contained
    # Marking.
    ball_gap: float = 2.0  # from the marked player towards the ball
    goal_gap: float = 2.0  # and towards the goal
    blocking: float = 0.0  # from 0, which stays with that player, to 1, which takes the nearest point of its lane
    sidestep: float = 1.5  # from its spot, within which a player moves without turning
    # Cycles of their run by which opponents are foreseen, or below 0 trailed. Above 0, players also share out their
    # jobs by where a pass will be received, and by which lanes all their teammates cover.
    anticipation: float = 0.0
    # The goalie.
    depth: float = 6.0  # from its line
    narrowing: float = 0.0  # metres further out for each by which the ball is within shooting range
    shading: float = 0.0  # share of the way to its place for the likeliest receiver, while the ball is out of range
    rush: float = 3.0  # it goes for an attacker this near
    shuffle: float = 4.0  # its own `sidestep`
    # An outfield player tackles for a ball that it cannot get first, if its chance of missing is below this.
    tackle_risk: float = 0.0
    # A wide ball is left to the goalie, and everyone else marks, if its distance from the goal line is below this share
    # of its distance from the pitch's axis.
    handover: float = 0.0
    # Any player tackles for a kicked ball that is going past it, if its chance of missing is below this.
    lunge_risk: float = 0.0
    # Above 0, the goalie and those who would mark take the places of `covering.py`, and go for a ball within `pounce`.
    # The value is what progress is worth to the attackers there, where a goal is worth 1.
    covering: float = 0.0


class Family(NamedTuple):
    """Each trait is drawn evenly between its values in these two styles."""

    low: Style
    high: Style


def spanning(base: Style, **ranges: tuple[float, float]) -> Family:
    """The styles that differ from one only in these traits."""
    return Family(*(base._replace(**{trait: ends[end] for trait, ends in ranges.items()}) for end in (0, 1)))


_BASIC_TAKERS = Style(pressers=2.0, ball_gap=4.0)
_ANY_TEAM = {"daring": (0.0, 2.0), "pounce": (1.0, 2.5), "blocking": (0.0, 1.0), "anticipation": (-1.0, 4.0)}
# Two takers who both press can be played round for minutes, so the second keeps it up only for 5 to 40 s.
_VARIED_TAKERS = spanning(
    _BASIC_TAKERS,
    **_ANY_TEAM,
    pressers=(1.0, 3.0),
    patience=(50.0, 400.0),
    shadow=(0.0, 0.6),
    pincer=(0.0, 0.8),
    own_side=(0.5, 1.0),
    ball_gap=(2.0, 6.0),
)
_ANY_DEFENCE = _ANY_TEAM | {
    "goal_side": (0.1, 0.7),
    "shadow": (0.0, 0.4),
    "pincer": (0.0, 0.6),
    "line": (0.3, 1.3),
    "stand_off": (3.0, 10.0),
    "ball_gap": (1.0, 4.0),
    "goal_gap": (0.0, 4.0),
}
_VARIED_AT_A_LINE = spanning(Style(), **_ANY_DEFENCE, pressers=(1.0, 2.5))
# With a goalie behind them, the defenders may all mark.
_VARIED_AT_A_GOAL = spanning(
    Style(),
    **_ANY_DEFENCE,
    pressers=(0.75, 2.5),
    depth=(1.0, 8.0),
    narrowing=(0.0, 0.2),
    shading=(0.0, 0.3),
    rush=(0.0, 6.0),
    shuffle=(2.0, 6.0),
)
# The strong styles were searched against attackers who kept learning, on the tuning seeds.
_STRONG = Style(anticipation=3.8, sidestep=3.0, tackle_risk=0.35, lunge_risk=0.75)
_STRONG_TAKERS = _STRONG._replace(daring=0.6, pounce=0.9, shadow=0.42, own_side=0.3, ball_gap=5.0, blocking=0.27)
_STRONG_PAIR_AT_A_LINE = _STRONG._replace(daring=1.4, pounce=2.7, shadow=0.5, own_side=0.65, covering=0.3)
_STRONG_AT_A_LINE = _STRONG._replace(daring=2.2, pounce=3.9, shadow=0.35, own_side=0.75, ball_gap=2.5, goal_gap=1.3)
_STRONG_AT_A_GOAL = _STRONG._replace(
    pressers=0.0, daring=1.9, pounce=1.8, depth=4.0, shuffle=1.2, tackle_risk=0.5, covering=0.05
)
# With more room and time than in BreakAway, attackers who are not pressed walk the ball in.
STRONG_ON_HALF_A_PITCH = _STRONG_AT_A_LINE._replace(pounce=3.2, goal_side=0.25, shadow=0.54, own_side=0.5, shuffle=1.2)
# A goalie alone is beaten nearly every time in any one style, and does best by being hard to foresee.
_STRONG_GOALIE = spanning(_STRONG._replace(shuffle=1.7), depth=(1.0, 8.0), rush=(3.0, 12.0))


def built_in_families(advancing: bool, has_goal: bool, opponents: int) -> dict[str, Family]:
    if not advancing:
        return {"basic": spanning(_BASIC_TAKERS), "varied": _VARIED_TAKERS, "strong": spanning(_STRONG_TAKERS)}
    if has_goal:
        varied, strong = _VARIED_AT_A_GOAL, spanning(_STRONG_AT_A_GOAL) if opponents > 1 else _STRONG_GOALIE
    else:
        varied, strong = _VARIED_AT_A_LINE, spanning(_STRONG_AT_A_LINE if opponents > 2 else _STRONG_PAIR_AT_A_LINE)
    return {"basic": spanning(Style()), "varied": varied, "strong": strong}


def read_names(given: str | Sequence[str], families: Mapping[str, Family]) -> tuple[str, ...]:
    """One name, or several in a list or between commas, without repeats and in the order of `families`."""
    names = [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]
    for name in names or [""]:
        if name not in families:
            raise InputError(f"There are no opponents called '{name}'. Choose from {', '.join(families)}.")
    if len(set(names)) > MAX_FAMILIES:
        raise InputError(f"Give at most {MAX_FAMILIES} kinds of opponents.")
    return tuple(name for name in families if name in names)


_TRAITS = Style._fields
STYLE = layout(**dict.fromkeys(_TRAITS, "f8"))
FAMILIES = layout(count="i8", low=(STYLE, MAX_FAMILIES), high=(STYLE, MAX_FAMILIES), streams=("u8", 1))


def write_families(rules: Record, families: Sequence[Family]) -> None:
    own, count = rules.families, len(families)
    own["count"], rules["style"] = count, families[0].low
    own["low"][:count], own["high"][:count] = ([*styles] for styles in zip(*families, strict=True))


@kernel
def draw_style(rules: Record, seed: int) -> None:
    """Settle how the opponents play the game of this seed."""
    families = rules.families
    seed_streams(families.streams, seed, _STREAMS_OF_THE_STYLES)
    drawn = below(families.streams, 0, families.count)
    style, low, high = rules.style, families.low[drawn], families.high[drawn]
    for trait in literal_unroll(_TRAITS):
        style[trait] = uniform(families.streams, 0, low[trait], high[trait])
