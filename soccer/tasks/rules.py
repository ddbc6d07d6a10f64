"""A task as compiled code reads it: its region, limits and roles, in one record."""

from touchline.core.kernel import kernel
from touchline.core.records import MAX_TEAM, Record, layout
from touchline.soccer.tasks.opponents import FAMILIES, STYLE

MAX_PLACES, MAX_LANDMARKS, MAX_CLOSEST = 8, 16, 64
MAX_FEATURES, MAX_ACTIONS = 256, 64

# Features and actions speak of points. These are the offsets of each group within a situation's `points`.
LEARNER = 0  # the keeper or attacker who has the ball or will have it next, and then the others
OPPONENT = LEARNER + MAX_TEAM  # the takers or defenders, without the goalie
GOALIE = OPPONENT + MAX_TEAM
BALL = GOALIE + 1
PLACE = BALL + 1  # places round the player who chooses
LANDMARK = PLACE + MAX_PLACES
CLOSEST = LANDMARK + MAX_LANDMARKS  # such as the taker nearest to k1
N_POINTS = CLOSEST + MAX_CLOSEST

# Of `count` players from point `first`, the one nearest to point `to`, or at the least angle from it at LEARNER.
CLOSEST_PLAYER = layout(by_angle="?", to="i8", first="i8", count="i8")

# How a feature is measured. A task's own function is called by its address.
DISTANCE, ANGLE, TO_RIGHT_EDGE, TIME_LEFT, NEARER_TEAMMATES, OWN = range(6)
MEASURE = layout(kind="i4", a="i4", b="i4", c="i4", low="f8", high="f8", address="i8")

# The skills that an action can use: with the ball, and without it.
HOLD, PASS, DRIBBLE, SHOOT = range(4)
GET_OPEN, LOSE_MARKER, GO_TO_BALL, COVER, MARK, BLOCK, GUARD = range(4, 11)
# `point` is the action's object. `amount` is a dribble's angle from that, or from the goal, or else a distance.
ACTION = layout(kind="i8", point="i8", amount="f8")

# What a player is doing, which decides the role that chooses for it.
ON_BALL, OFF_BALL, OUTFIELD, IN_GOAL = range(4)
ROLE = layout(
    period="i8",  # cycles between decisions without the ball
    me="i8",  # the chooser's point. Unless it has the ball, it comes after its team
    learners="i8",  # how many learners and outfield opponents come before it, or in all
    outfield="i8",
    n_places="i8",
    places=("c16", MAX_PLACES),
    n_closest="i8",
    closest=(CLOSEST_PLAYER, MAX_CLOSEST),
    n_features="i8",
    measures=(MEASURE, MAX_FEATURES),
    n_actions="i8",
    actions=(ACTION, MAX_ACTIONS),
)

# `SoccerTask` and `Region` describe the fields that they give.
RULES = layout(
    learners="i8",
    opponents="i8",  # with the goalie
    outfield="i8",  # without
    left="f8",
    right="f8",
    end="f8",
    half_width="f8",
    advancing="?",
    has_goal="?",
    has_goalie="?",
    support_limit="f8",
    time_limit="i8",
    time_up="i8",
    style=STYLE,  # the opponents', in this game
    families=FAMILIES,  # from which it is drawn
    landmarks=("c16", MAX_LANDMARKS),
    # The addresses of the task's functions. A reward's is 0 if there is none.
    start="i8",
    ending="i8",
    earned="i8",
    reward="i8",
    opponent_reward="i8",
    roles=(ROLE, IN_GOAL + 1),
)


@kernel
def margin(field: Record, point: complex) -> float:
    """How far inside the field a point is; negative outside. `field` is the rules, or a referee's `play`."""
    return min(point.real - field.left, field.end - point.real, field.half_width - abs(point.imag))
