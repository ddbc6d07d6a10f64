"""How things moved from frame to frame. Worked out from places alone, since version 2 logs have no velocities."""

import math

import numpy as np
from numpy.typing import NDArray

from touchline.core.records import Record
from touchline.protocol.logs import Log
from touchline.protocol.logs.log import TOUCHED_BALL
from touchline.soccer.params import make_params
from touchline.soccer.physics import GOAL_HALF_WIDTH, GOAL_LINE, POST_RADIUS

# More than any player covers in a cycle, even when pushed out of a collision, and more than the ball does.
LONGEST_STEP, LONGEST_ROLL = 2.0, 5.0


def log_params(log: Log, player_type: int = 0) -> Record:
    """The parameters of the log's server for one type of player, with today's defaults for those that it lacks."""
    values = log.server_param | log.player_types.get(player_type, {})
    return make_params({name: v for name, v in values.items() if isinstance(v, float) and math.isfinite(v)})


def steps(log: Log) -> NDArray[np.float64]:
    """Frames by slots: how far each player is from where it was a frame before, or 0 if it was not there."""
    moved, present = np.zeros(log.players.shape), log.present
    moved[1:] = np.abs(np.diff(log.players["pos"], axis=0)) * (present[1:] & present[:-1])
    return moved


def rolls(log: Log) -> NDArray[np.float64]:
    """For each frame, how far the ball is from where it was a frame before. Infinite in the first."""
    return np.abs(np.diff(log.ball_pos, prepend=np.inf))


def find_jumps(log: Log) -> NDArray[np.bool_]:
    """For each frame, whether the ball or a player has gone further than it can by itself."""
    return (rolls(log) > LONGEST_ROLL) | (steps(log).max(axis=1, initial=0.0) > LONGEST_STEP)


def find_placed(log: Log) -> NDArray[np.bool_]:
    """For each frame, whether a referee or trainer has just moved things by hand. True of the first frame too."""
    at_rest = (log.ball_vel == 0) & ((log.players["vel"] == 0) | ~log.present).all(axis=1)
    bumped = (log.players["state"] & TOUCHED_BALL).any(axis=1)
    return find_jumps(log) | (at_rest & (rolls(log) > 0.1) & ~bumped)


def find_uncalled_goals(log: Log) -> NDArray[np.bool_]:
    """Frames by sides: the ball has just rolled into the goal that this side attacks, and the server played on."""
    goals, line = np.zeros((len(log.frames), 2), np.bool_), GOAL_LINE + log_params(log).ball_size
    ball = log.ball_pos[:, None] * [1, -1]
    for frame, side in np.argwhere((ball[:-2].real <= line) & (ball[1:-1].real > line)).tolist():
        before, after = ball[frame : frame + 2, side]
        across = np.interp(line, [before.real, after.real], [before.imag, after.imag])
        rolled_in = abs(after - before) <= LONGEST_ROLL and abs(across) <= GOAL_HALF_WIDTH + POST_RADIUS
        counted = np.ptp(log.scores[frame : frame + 3, side]) > 0
        goals[frame + 1, side] = rolled_in and log.mode[frame + 1] == "play_on" and not counted
    return goals
