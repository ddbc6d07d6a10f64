"""What a soccer task declares. Ours are subclasses of `SoccerTask`, as a user's is."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from touchline.core.game import Outcome
from touchline.core.records import Record
from touchline.soccer.physics import GOAL_CENTER, GOAL_LEFT, GOAL_RIGHT
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.opponents import Family, built_in_families
from touchline.soccer.tasks.roles import Action, Features, Role, Rule, roles_without_the_ball


class Region(NamedTuple):
    """The field, in the server's metres. The ball is out on or beyond x = `left`, x = `end` and |y| = `half_width`."""

    left: float
    right: float  # the right edge, a line to cross or the goal line
    end: float
    half_width: float


class SoccerTask:
    """A game for teams of any size. The learners attack towards +x, or keep the ball.

    `start`, `ending`, `earned` and the rewards take no `self`: Numba compiles them, and gives them the referee's `play`
    record, which `referee.py` describes.
    """

    teams: ClassVar[tuple[str, str]] = ("attackers", "defenders")
    sizes: ClassVar[tuple[int, int]] = (3, 2)  # if the task's name gives none
    least_sizes: ClassVar[tuple[int, int]] = (2, 1)
    fields: ClassVar[tuple[float, float]] = (15.0, 66.0)  # the least and greatest side
    # Raise this whenever the rules change. Runs record it, and an instance holds the one that it is to play.
    version: int = 1

    # What the fixed players play for.
    advancing: ClassVar[bool] = True  # the learners want to get forward, and not only to keep the ball
    has_goal: ClassVar[bool] = False  # the right goal is in play, and the last opponent keeps it
    support_limit: ClassVar[float] = 0.0  # how far beyond the right edge a learner may run to get open

    time_limit: ClassVar[int] = 250  # in cycles
    time_up: ClassVar[Outcome] = Outcome.TIME_UP  # or CUT, if the limit is no part of the game
    score_name: ClassVar[str] = "total reward"

    # The role of the player with the ball.
    features: Features
    actions: Sequence[Action]
    policies: ClassVar[Mapping[str, Rule]] = {}
    definitions: ClassVar[str] = ""  # in the advice language

    start: Callable[[Record], None]  # places the ball and the players
    ending: Callable[[Record], int]  # in each cycle, an ending or GOING_ON
    earned: Callable[[Record], float]  # in each cycle, all that the learners have earned so far
    # `reward(play, number)`: a cycle's reward for the learner, or the opponent, of this number. Without these it is
    # `play.gain` for a learner and minus that for an opponent. They never change the score.
    reward: Any = None
    opponent_reward: Any = None

    def __init__(self, learners: int, opponents: int, field: float | None = None) -> None:
        self.learners, self.opponents = learners, opponents
        self.field = float(self.default_field() if field is None else field)

    def default_field(self) -> float:
        return 30.0

    def region(self) -> Region:
        half = self.field / 2
        return Region(half - self.field, half, half, half)

    def landmarks(self) -> dict[str, complex]:
        """The fixed points that features and actions may name."""
        left, right, _, half_width = self.region()
        points = {"fieldCenter": complex(right - (right - left) / 2), "topRightCorner": complex(right, -half_width)}
        return points | {"goalLeft": GOAL_LEFT, "goalRight": GOAL_RIGHT, "goalCenter": GOAL_CENTER}

    def server_options(self) -> dict[str, str]:
        """The official server's options, where they differ from its defaults."""
        return {}

    def score(self, earned: float) -> float:
        """A game's score, from all that was earned in it."""
        return earned

    def value_range(self) -> float:
        """Roughly the span of Q-values between good and bad play."""
        return 1.0

    def families(self) -> dict[str, Family]:
        """The fixed opponents, by name."""
        return built_in_families(self.advancing, self.has_goal, self.opponents)

    def roles(self) -> dict[str, Role]:
        """At most one role for each duty, by name. The first is that of the player with the ball."""
        on_ball = Role(r.ON_BALL, self.features, self.actions, self.policies)
        return {self.teams[0]: on_ball, **roles_without_the_ball(self.teams, self.advancing, self.has_goal)}
