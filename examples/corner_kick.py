"""A soccer task of one's own. Copy this file, and from its folder run:

PYTHONPATH=. touchline train corner_kick:CornerKick
"""

from touchline.core.game import GOING_ON, Outcome
from touchline.core.records import Record
from touchline.soccer.physics import GOAL_CENTER
from touchline.soccer.tasks import Predicate, breakaway
from touchline.soccer.tasks.referee import draw, draw_below, within
from touchline.soccer.tasks.rules import OPPONENT

CLEARED = 24.0  # metres from the goal line
CROWD = 6.0  # metres within which a defender crowds an attacker
BOX = 16.5  # metres from the middle of the goal


def crowding(situation: Record, places: tuple[complex, complex, complex]) -> float:
    """How many defenders are round a player, each counting for more the nearer it is."""
    total = 0.0
    for i in range(situation.outfield):
        total += max(0.0, 1.0 - abs(situation.points[OPPONENT + i] - places[0]) / CROWD)
    return total


class CornerKick(breakaway.BreakAway):
    """Attackers try to score from a corner of the field.

    Start: one attacker has the ball in either corner. The others wait at the edge of the penalty area, and the
    defenders between them and the goal.
    Reward: 1 for a goal, and 0.1 the first time that an attacker has the ball near the goal. Only goals score.
    End: as in BreakAway, or the ball is CLEARED metres from the goal line, or 8 s have passed.
    """

    sizes = (4, 3)
    time_limit = 80
    features = (*breakaway.BreakAway.features, Predicate("crowding(Attacker)", crowding, low=0.0, high=3.0))

    def default_field(self) -> float:
        return 44.0

    @staticmethod
    def start(play: Record) -> None:
        side = 1.0 if draw_below(play, 2) else -1.0
        play.ball = complex(play.right - 1.5, side * (play.half_width - 1.5))
        play.learners[0], play.learners_facing[0] = play.ball + side * 0.6j, -90.0 * side
        for i in range(1, play.n_learners):
            play.learners[i] = within(play, GOAL_CENTER - 15.0, 3.0, 14.0)
        for i in range(play.n_opponents - 1):
            play.opponents[i] = within(play, GOAL_CENTER - 7.0, 2.0, 8.0)
        play.opponents[play.n_opponents - 1] = GOAL_CENTER + complex(-1.0, side * draw(play, 0.0, 3.0))

    @staticmethod
    def ending(play: Record) -> int:
        ending = breakaway.ending(play)
        return Outcome.OUT if ending == GOING_ON and play.right - play.ball.real > CLEARED else ending

    @staticmethod
    def reward(play: Record, attacker: int) -> float:
        if play.ours and abs(play.ball - GOAL_CENTER) < BOX and not play.memory[attacker]:
            play.memory[attacker] = 1.0
            return play.gain + 0.1
        return play.gain
