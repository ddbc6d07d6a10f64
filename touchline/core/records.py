"""The plain records that pass between a server and its clients, whichever transport carries them.

Metres, cycles and degrees; points and vectors are complex numbers, x + yj, in the trainer's frame for both teams.
Every number in a record is one that the wire can carry exactly, so a record survives the trip to text and back
unchanged. That is what makes a game the same with sockets and without.
"""

from functools import cache
from typing import Any

import numpy as np

from touchline.core.landmarks import LINES, N_LANDMARKS

# One element of a structured array. Fields are attributes, in compiled code and in Python alike.
Record = Any
# A one-dimensional structured array of such elements.
Records = Any

MAX_TEAM = 11
MAX_PLAYERS = 2 * MAX_TEAM
SAY_LENGTH = 10

LEFT, RIGHT = 0, 1
NARROW, NORMAL, WIDE = 0, 1, 2  # the `width` of the view cone

# What was announced. START: the trainer said "start", or the server's referee began a KeepAway episode.
# STOP: the trainer said "stop".
NO_CALL, START, STOP = 0, 1, 2

# Bits of a percept's `collisions`.
HIT_BALL, HIT_PLAYER, HIT_POST = 1, 2, 4

# A sighting's form: not sensed; felt close by, outside the view cone; distance and direction only; every field.
UNSEEN, FELT, REDUCED, FULL = 0, 1, 2, 3
# A sighted player's team.
OURS, THEIRS, UNKNOWN = 0, 1, 2

# A command's kind. The kinds, and the three extras after them, also index a percept's `counts`.
NOTHING, DASH, TURN, KICK, CATCH, MOVE, TACKLE, TURN_NECK, CHANGE_VIEW, SAY = range(10)
KEEP_VIEW = -1


def layout(**fields: Any) -> np.dtype:
    """A record type with these fields, each a type or a (type, length) pair."""
    return np.dtype(list(fields.items()), align=True)


def new_records(dtype: np.dtype, count: int) -> Records:
    """An array of zeroed records. From Python, a kernel takes such an array ten times as fast as one record."""
    return np.zeros(count, _with_attributes(dtype))


def as_records(array: np.ndarray) -> Records:
    """A view of records that lie inside others, which is as quick to pass as those of `new_records`."""
    return array.view(_with_attributes(array.dtype))


@cache
def _with_attributes(dtype: np.dtype) -> np.dtype:
    """One object for each layout. At every call Numba compares any other with the first, field by field."""
    return np.dtype((np.record, dtype))


def new_record(dtype: np.dtype) -> Record:
    """One zeroed record."""
    return new_records(dtype, 1)[0]


# A player is `tackling` for as long as it lies on the ground after a tackle.
BODY = layout(side="i8", unum="i8", goalie="?", tackling="?", pos="c16", vel="c16", body="f8", neck="f8")

# The true state, to six significant digits: `see_global` for the trainer, `fullstate` for a player.
# `players[:count]` are those on the pitch, the left team first, each team in shirt order.
SCENE = layout(
    time="i8",
    ball_pos="c16",
    ball_vel="c16",
    count="i8",
    players=(BODY, MAX_PLAYERS),
    caught="?",  # the trainer has heard of a goalie's catch since the last scene
)

SIGHTING = layout(
    form="i8",
    team="i8",
    unum="i8",  # 0 unless the form is FULL, as are the changes and the two angles after them
    goalie="?",
    kicked="?",
    tackling="?",
    dist="f8",
    dir="f8",
    dist_change="f8",
    dir_change="f8",
    body="f8",
    head="f8",
)

# All that one player was told in one cycle.
PERCEPT = layout(
    # sense_body
    time="i8",
    width="i8",
    stamina="f8",
    effort="f8",
    capacity="f8",
    speed="f8",
    speed_dir="f8",
    neck="f8",
    collisions="i8",
    tackle_expires="i8",  # cycles for which it is still down, and the server takes no main command from it
    counts=("i8", SAY + 1),
    # see: the rest of this group means nothing unless `saw`. A distance of -1 marks an unseen flag or line.
    saw="?",
    flag_dist=("f8", N_LANDMARKS),
    flag_dir=("f8", N_LANDMARKS),
    line_dist=("f8", len(LINES)),
    line_dir=("f8", len(LINES)),
    ball=SIGHTING,
    n_players="i8",
    players=(SIGHTING, MAX_PLAYERS - 1),
    # fullstate
    has_state="?",
    state=SCENE,
    # hear: a call, and at most one teammate's message (`heard_from` is 0 if there is none), padded with NULs
    call="i8",
    heard_from="i8",
    heard=("u1", SAY_LENGTH),
)

# All that one player does in one cycle, with numbers rounded to 0.01. A dash and a kick use `power` and `angle`, a
# turn and a catch `angle`, a tackle `angle` and `foul`, a move `target`. `neck` is a turn_neck moment, 0 for none.
# `say` is padded with NULs.
COMMAND = layout(
    kind="i8", power="f8", angle="f8", target="c16", neck="f8", width="i8", say=("u1", SAY_LENGTH), foul="?"
)

# All that the trainer does in one cycle, with numbers rounded to 0.01. Unless `call` is NO_CALL: move the ball and then
# each player of `scene` there, the players at rest and facing `body`; and say "start" or "stop". A START also
# restores stamina and reseeds a server that can be seeded.
ORDERS = layout(call="i8", seed="i8", scene=SCENE)
