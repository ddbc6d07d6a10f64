"""Who has the ball, as one player believes."""

from touchline.agents.perception.belief import nearest
from touchline.agents.skills.running import first_to_ball
from touchline.core.kernel import kernel
from touchline.core.records import Record
from touchline.soccer.geometry import length, norm2
from touchline.soccer.physics import reach

NOBODY = -1
HELD_SPEED = 1.2  # metres a cycle, above which a ball at somebody's feet is on its way elsewhere
_SIGHT_ERROR = 0.03  # for each metre to the ball


@kernel
def holder_among(belief: Record, first: int, count: int) -> int:
    """Which of these tracks has the ball at its feet, if any."""
    i = nearest(belief, belief.ball.pos, first, count)
    slack = _SIGHT_ERROR * length(belief.ball.pos - belief.pos)
    return i if i >= 0 and length(belief.tracks[i].pos - belief.ball.pos) < reach(belief.params) + slack else NOBODY


@kernel
def next_holder(belief: Record, first: int, count: int) -> int:
    """Which of these tracks has the ball, or else can have it soonest."""
    holder = holder_among(belief, first, count)
    if holder == NOBODY or norm2(belief.ball.vel) > HELD_SPEED**2:
        return first_to_ball(belief, first, count, NOBODY, belief.ball.vel)[0]
    return holder
