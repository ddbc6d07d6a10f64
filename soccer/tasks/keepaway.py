"""KeepAway (Stone, Sutton and Kuhlmann, 2005)."""

from collections.abc import Sequence
from typing import ClassVar

from touchline.core.game import GOING_ON, Outcome
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.physics import CYCLE_SECONDS
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.hand_coded import PASSING_RANGES, first_action, pass_if_pressed
from touchline.soccer.tasks.referee import draw, draw_below, within
from touchline.soccer.tasks.roles import Action, Features, Rule
from touchline.soccer.tasks.spec import SoccerTask

_SQUARE = 1.5  # half the side of a corner square, in metres
_BALL_INSET = 4.0


@kernel
def start(play: Record) -> None:
    corner, first = play.half_width - _SQUARE, draw_below(play, play.n_learners)
    for i in range(play.n_learners):
        spot = (first + i) % play.n_learners
        centre = complex(corner if spot else -corner, corner if spot == 2 else -corner)
        play.learners[i] = within(play, centre, _SQUARE, _SQUARE) if spot < 3 else within(play, 0j, 1.0, 1.0)
    for i in range(play.n_opponents):
        play.opponents[i] = within(play, complex(play.left + _SQUARE, corner), _SQUARE, _SQUARE)
    play.ball = complex(play.left + _BALL_INSET, _BALL_INSET - play.half_width)
    for i in range(play.n_learners):
        play.learners_facing[i] = draw(play, -180.0, 180.0)
    for i in range(play.n_opponents):
        play.opponents_facing[i] = draw(play, -180.0, 180.0)


@kernel
def ending(play: Record) -> int:
    return Outcome.CAUGHT if play.caught else Outcome.OUT if play.out else Outcome.TAKEN if play.taken else GOING_ON


@kernel
def earned(play: Record) -> float:
    return play.clock


class KeepAway(SoccerTask):
    """Keepers keep the ball from takers, inside a square at the centre of the pitch.

    Start: three keepers stand in corner squares, in a random rotation, and any others at the centre. The takers share
    the fourth corner, and the ball lies near the first keeper. Everyone faces at random.
    Reward: 1 for each cycle. The score is in seconds.
    End: the ball is out or taken. After 300 s the game is cut short.
    """

    teams = ("keepers", "takers")
    version = 2
    advancing = False
    time_limit, time_up = 3000, Outcome.CUT
    score_name = "seconds of possession"
    features: Features = (
        "distBetween(k0, Player)",
        "distBetween(Keeper, minDistTaker(Keeper))",
        "angleDefinedBy(Keeper, k0, minAngleTaker(Keeper))",
        "distBetween(Player, fieldCenter)",
    )
    actions: Sequence[Action] = (Action("holdBall", r.HOLD), Action("pass(Teammate)", r.PASS))
    policies: ClassVar = {
        "hand-coded": Rule(pass_if_pressed, (5.0, 90.0, 4.0, 0.0), (*PASSING_RANGES, (0.0, 0.0))),
        "hold": Rule(first_action),
    }
    start, ending, earned = staticmethod(start), staticmethod(ending), staticmethod(earned)

    def default_field(self) -> float:
        return 20.0 + 5.0 * max(0, self.learners - 3)

    def server_options(self) -> dict[str, str]:
        size = f"{self.field:g}"
        tireless = {"stamina_inc_max": "3500"} | ({"stamina_capacity": "-1"} if self.version > 1 else {})
        return {**tireless, "keepaway_length": size, "keepaway_width": size}

    def score(self, earned: float) -> float:
        return round(earned * CYCLE_SECONDS, 1)

    def value_range(self) -> float:
        return 200.0
