"""What one player takes the world to be, from its own percepts and commands alone."""

import numpy as np

from touchline.agents.perception.localisation import UNKNOWN_VARIANCE, locate
from touchline.agents.perception.tracking import BALL, LOST, MATCHING, TRACK, coast, track_ball, track_players
from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import COMMAND, MAX_PLAYERS, MAX_TEAM, Record, layout
from touchline.soccer.geometry import norm2, polar
from touchline.soccer.params import PARAMS
from touchline.soccer.physics import GOAL_CENTER, reach, top_speed
from touchline.soccer.vision import view_angle

# In `tracks`, our team starts at ME, the player itself, and theirs at OPPONENTS.
ME, OPPONENTS = 0, MAX_TEAM
HORIZON = 32  # cycles of the ball's path that are worth looking at
_FIRST_STRIDE = 0.4  # the share of top speed at which a run begins
_KICK_MARGIN = 0.02  # m within its reach that the ball must seem to be, for a player to kick
_GOALIE_RANGE = 10.0  # m from the goal, beyond which a player in sight is less likely the goalie than one unseen

BELIEF = layout(
    params=PARAMS,
    # By each cycle from now: how far a ball of unit speed rolls, and how far off a player can reach it.
    rolled=("f4", HORIZON),
    ranges=("f4", HORIZON),
    side="i8",
    unum="i8",
    n_ours="i8",
    n_theirs="i8",
    blinkered="?",  # whether it sees only within a cone
    clock="i8",  # cycles since the game began
    pos="c16",
    vel="c16",
    body="f8",
    heading="c16",  # the unit vector along the body
    neck="f8",
    effort="f8",
    is_down="?",  # after a tackle, so that the server will take no main command in this cycle
    pos_variance="f8",
    body_variance="f8",
    ball=BALL,
    tracks=(TRACK, MAX_PLAYERS),
    matching=MATCHING,
    done=COMMAND,  # the last command, and the push that it was expected to give the ball
    ball_push="c16",
)


def learn_physics(belief: Record, params: Record) -> None:
    cycles = np.arange(HORIZON)
    belief.params = params
    belief.rolled[1:] = np.cumsum(params.ball_decay ** cycles[:-1])
    # It takes about a cycle to turn or to get up speed.
    belief.ranges[:] = reach(params) + top_speed(params) * np.maximum(_FIRST_STRIDE * cycles, cycles - 1)


@kernel
def forget(belief: Record) -> None:
    """Start a game with no idea where anything is."""
    belief.clock, belief.pos, belief.body, belief.heading = -1, 0j, 0.0, 1 + 0j
    belief.pos_variance = belief.body_variance = UNKNOWN_VARIANCE
    belief.done.kind, belief.ball_push = rec.NOTHING, 0j
    belief.ball.pos, belief.ball.vel, belief.ball.age, belief.ball.vel_variance = 0j, 0j, LOST, 1.0
    for i in range(MAX_PLAYERS):
        track = belief.tracks[i]
        track.pos, track.vel, track.body = 0j, 0j, np.nan
        track.unum, track.goalie, track.age, track.ever_seen = 0, False, LOST, False


@kernel
def perceive(belief: Record, percept: Record) -> None:
    """Bring the belief up to this cycle."""
    belief.clock += 1
    if belief.is_down:
        belief.done.kind, belief.ball_push = rec.NOTHING, 0j
    belief.effort, belief.is_down = percept.effort, percept.tackle_expires > 0
    belief.blinkered = not percept.has_state and view_angle(belief.params, rec.NARROW) < 360.0
    if percept.has_state:
        _copy_state(belief, percept.state)
    else:
        locate(belief, percept)
        coast(belief)
        track_ball(belief, percept)
        if percept.saw:
            track_players(belief, percept)
    me = belief.tracks[ME]
    me.pos, me.vel, me.body, me.unum = belief.pos, belief.vel, belief.body, belief.unum
    me.age, me.ever_seen = 0, True


@kernel
def _copy_state(belief: Record, state: Record) -> None:
    belief.ball.pos, belief.ball.vel, belief.ball.age = state.ball_pos, state.ball_vel, 0
    ours, theirs = ME + 1, OPPONENTS
    for i in range(state.count):
        body = state.players[i]
        if body.side != belief.side:
            slot, theirs = theirs, theirs + 1
        elif body.unum != belief.unum:
            slot, ours = ours, ours + 1
        else:
            belief.pos, belief.vel, belief.body, belief.pos_variance = body.pos, body.vel, body.body, 0.0
            belief.heading = polar(1.0, body.body)
            continue
        track = belief.tracks[slot]
        track.pos, track.vel, track.body = body.pos, body.vel, body.body
        track.unum, track.goalie, track.age, track.ever_seen = body.unum, body.goalie, 0, True


@kernel
def can_kick(belief: Record) -> bool:
    sure_reach = reach(belief.params) - _KICK_MARGIN
    return belief.ball.age < LOST and norm2(belief.ball.pos - belief.pos) <= sure_reach**2


@kernel
def nearest(belief: Record, point: complex, first: int, count: int) -> int:
    """Of `count` tracks from `first`, the one nearest the point, or -1 if none has been seen."""
    best, least = -1, np.inf
    for i in range(first, first + count):
        distance = norm2(belief.tracks[i].pos - point)
        if distance < least and belief.tracks[i].ever_seen:
            best, least = i, distance
    return best


@kernel
def goalie_among(belief: Record, first: int, count: int) -> int:
    """The track that was seen to be the goalie, or else the likeliest, which may be one that has not been seen."""
    best, least = -1, np.inf
    for i in range(first, first + count):
        track = belief.tracks[i]
        if track.goalie:
            return i
        # Whoever is near enough for its shirt number to be read would have been known for a goalie.
        doubt = 1e6 if track.unum else norm2(track.pos - GOAL_CENTER) if track.ever_seen else _GOALIE_RANGE**2
        if doubt < least:
            best, least = i, doubt
    return best
