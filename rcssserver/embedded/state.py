"""The simulator's true state."""

from touchline.core.records import MAX_PLAYERS, SAY, SAY_LENGTH, SCENE, layout
from touchline.rcssserver.embedded.ranging import TARGETS
from touchline.soccer.params import PARAMS

# The ball and the players move alike. `hits` holds the HIT_ bits of the last step; `push` and `pushes` add up the
# places that its collisions would put it in.
MOVER = layout(pos="c16", vel="c16", accel="c16", hits="i8", push="c16", pushes="i8")

# As game logs tell a tackle: the ball was within its range; it failed.
TACKLE_IN_RANGE, TACKLE_FAILED = 1, 2
PLAYER = layout(
    present="?",
    column="u8",  # its place in the world's `targets` and `columns`
    goalie="?",
    mover=MOVER,
    body="f8",
    neck="f8",
    turn="f8",  # the turn that the next step applies
    width="i8",
    unseen_for="i8",  # steps since its last sight
    stamina="f8",
    effort="f8",
    recovery="f8",
    capacity="f8",
    catch_ban="i8",
    tackle_cycles="i8",  # for which it is still down
    tackle_bits="i8",  # of the tackle that kept it down in the last step
    tackles_by_power="?",  # as before protocol version 12: the argument is a power, and the ball goes straight ahead
    counts=("i8", SAY + 1),
    # Its main command before the last step, and whether a kick or catch reached the ball.
    did="i8",
    succeeded="?",
    said=("u1", SAY_LENGTH),
)

# What the sensors work on, with an array for each quantity so that loops over them are vectorised: first the ball, then
# the players who are present, then spare places that fill the last vector.
_COLUMN = ("f8", MAX_PLAYERS + 2)
COLUMNS = layout(
    **dict.fromkeys(("vx", "vy", "body", "neck"), _COLUMN),
    # As each player feels them, and the unit vector along its head.
    **dict.fromkeys(("speed", "speed_dir", "ray_x", "ray_y"), _COLUMN),
    # As the last player to look saw them.
    **dict.fromkeys(("dist_change", "dir_change", "seen_body", "seen_head"), _COLUMN),
)

# Slots 0 to 10 are the left team's shirts 1 to 11, and slots 11 to 21 the right team's; `slots[:count]` are in use.
# There is a random stream for each player's senses, and after those one for the physics.
PHYSICS = MAX_PLAYERS
WORLD = layout(
    params=PARAMS,
    time="i8",
    playing="?",
    # Where only our own players play, leave out what they ignore: far flags, the distance of a line, the rounding
    # of their stamina's capacity, and the whole sight between games or beside the true state.
    spare_sights="?",
    call="i8",  # set before a step, for the players to hear after it
    called="i8",
    catcher="i8",  # the slot of a goalie who has just caught the ball, or -1
    ball=MOVER,
    players=(PLAYER, MAX_PLAYERS),
    count="i8",
    slots=("i8", MAX_PLAYERS),
    streams=("u8", MAX_PLAYERS + 1),
    # If `scene_fresh`: the state as printed, and the state as the players' sensors need it.
    scene=SCENE,
    targets=TARGETS,
    columns=COLUMNS,
    anyone_spoke="?",
    scene_fresh="?",
)
