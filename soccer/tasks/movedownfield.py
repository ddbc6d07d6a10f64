"""MoveDownfield (Torrey et al., 2010)."""

from collections.abc import Sequence
from typing import ClassVar

from touchline.core.game import GOING_ON, Outcome
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.hand_coded import PASSING_RANGES, PROGRESS_RANGE, pass_if_pressed
from touchline.soccer.tasks.referee import AT_THE_FEET, draw_below, within
from touchline.soccer.tasks.roles import Action, Features, Rule
from touchline.soccer.tasks.spec import Region, SoccerTask

END_ZONE = 5.0


@kernel
def start_in_lanes(play: Record, depth: float, defenders: int, back: float) -> None:
    """Give each attacker a lane in the middle 80% of the width, and the middle one the ball; and each defender a lane
    in the middle 60%. Attackers stand 2 to 2 + 2 × `depth` metres in, and defenders `back` ± 2 short of the line."""
    count, first = play.n_learners, draw_below(play, play.n_learners)
    lane = 1.6 * play.half_width / count
    for i in range(count):
        rank = (first + i) % count
        y = lane * ((rank + count // 2) % count + 0.5) - 0.8 * play.half_width
        play.learners[i] = within(play, complex(play.left + 2.0 + depth, y), depth, 0.4 * lane)
        if rank == 0:
            play.ball = play.learners[i] + AT_THE_FEET
    for i in range(defenders):
        lane = 1.2 * play.half_width / defenders
        y = lane * (i + 0.5) - 0.6 * play.half_width
        play.opponents[i] = within(play, complex(play.right - back, y), 2.0, 0.4 * lane)


@kernel
def start(play: Record) -> None:
    start_in_lanes(play, 2.0, play.n_opponents, 0.9 * play.half_width)


@kernel
def ending(play: Record) -> int:
    if play.caught or play.out or play.taken:
        return Outcome.CAUGHT if play.caught else Outcome.OUT if play.out else Outcome.TAKEN
    return Outcome.SCORED if play.ours and play.ball.real >= play.right else GOING_ON


@kernel
def earned(play: Record) -> float:
    return min(play.ball.real, play.right) - play.first_ball.real if play.ours and not play.out else play.earned


class MoveDownfield(SoccerTask):
    """Attackers carry the ball over the right edge of a square at the centre of the pitch, into an end zone.

    Start: attackers stand in lanes near the left edge, and defenders in lanes near the middle.
    Reward: the ball's change in x, counted while an attacker has it.
    End: the ball is out or taken, an attacker has it on or beyond the line, or 25 s have passed.
    """

    support_limit = 2.0
    score_name = "metres gained"
    features: Features = (
        "distBetween(a0, Player)",
        "distBetween(Attacker, minDistDefender(Attacker))",
        "angleDefinedBy(Attacker, a0, minAngleDefender(Attacker))",
        "distToRightEdge(Attacker)",
        "timeLeft",
    )
    actions: Sequence[Action] = (
        Action("moveAhead", r.DRIBBLE, 0.0),
        Action("moveAway", r.DRIBBLE, 180.0),
        Action("moveLeft", r.DRIBBLE, -90.0),
        Action("moveRight", r.DRIBBLE, 90.0),
        Action("pass(Teammate)", r.PASS),
    )
    policies: ClassVar = {"hand-coded": Rule(pass_if_pressed, (5.0, 0.0, 4.0, 1.0), (*PASSING_RANGES, PROGRESS_RANGE))}
    start, ending, earned = staticmethod(start), staticmethod(ending), staticmethod(earned)

    def default_field(self) -> float:
        return min(35.0 + 4.0 * max(0, self.learners - 3), self.fields[1])

    def region(self) -> Region:
        square = super().region()
        return square._replace(end=square.right + END_ZONE)

    def value_range(self) -> float:
        return self.field
