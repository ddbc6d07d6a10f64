"""Write `see` messages. They are most of a server's text, so this writer is compiled."""

import numpy as np
from numpy.typing import NDArray

from touchline.core.kernel import kernel
from touchline.core.landmarks import LANDMARKS, LINES, N_LANDMARKS
from touchline.core.records import FELT, FULL, MAX_PLAYERS, UNKNOWN, UNSEEN, Record, Records
from touchline.protocol.messages import versions

Text = NDArray[np.uint8]
Angles = NDArray[np.float64]

NO_ARMS = np.full(MAX_PLAYERS - 1, np.nan)

# Rows of the table of words: the landmarks as seen, then as felt, the lines, and the rest, which ends with the teams.
_FELT_LANDMARKS = N_LANDMARKS
_LINES = 2 * N_LANDMARKS
_SEE = _LINES + len(LINES)
_BALL, _FELT_BALL, _FELT_PLAYER, _GOALIE, _KICKED, _TACKLING, _TEAMS = range(_SEE + 1, _SEE + 8)
_WORDS = [
    *(f" (({name})" for name in LANDMARKS),
    *(f" (({name[0].upper()})" for name in LANDMARKS),
    *(f" (({name})" for name in LINES),
    *("(see", " ((b)", " ((B)", " ((P)", " goalie", " k", " t"),
]
_SPACE, _CLOSE, _MINUS, _POINT, _ZERO = b" )-.0"
# Room for every object with the longest name and with numbers of twenty digits.
_CAPACITY = 16384


class SightWriter:
    """Writes what those players of one team see who speak one version."""

    def __init__(self, ours: str, theirs: str, version: int = versions.NEWEST) -> None:
        words = np.array([*_WORDS, f' ((p "{ours}"', f' ((p "{theirs}"', " ((p"], dtype="S32")
        if version < versions.KICK_MARK:
            words[_KICKED] = ""
        if version < versions.TACKLE_MARK:
            words[_TACKLING] = ""
        self._words = words.view(np.uint8).reshape(len(words), -1)
        self._text = np.zeros(_CAPACITY, np.uint8)
        self._view = self._text.data

    def write(self, percepts: Records, landmarks: Records, arms: Angles = NO_ARMS, is_low: bool = False) -> bytes:
        """The `see` message of `percepts[0]`. At low quality it has only names and directions.

        A percept holds only the distance and direction of the flags in view. `landmarks`, a sighting for each, adds the
        changes of those whose form is FULL, and those that are FELT. `arms` adds where each sighted player points, or
        is NaN.
        """
        return bytes(self._view[: _write(self._text, self._words, percepts, landmarks, arms, is_low)])


@kernel
def _write(text: Text, words: Text, percepts: Records, landmarks: Records, arms: Angles, is_low: bool) -> int:
    percept = percepts[0]
    end = _number(text, _word(text, 0, words, _SEE), float(percept.time))
    for i in range(N_LANDMARKS):
        mark = landmarks[i]
        if percept.flag_dist[i] >= 0:
            end = _place(text, _word(text, end, words, i), percept.flag_dist[i], percept.flag_dir[i], is_low)
            if mark.form == FULL and not is_low:
                end = _pair(text, end, mark.dist_change, mark.dir_change)
            end = _close(text, end)
        elif mark.form == FELT:
            end = _close(text, _place(text, _word(text, end, words, _FELT_LANDMARKS + i), mark.dist, mark.dir, is_low))
    ball = percept.ball
    if ball.form != UNSEEN:
        end = _word(text, end, words, _FELT_BALL if ball.form == FELT else _BALL)
        end = _place(text, end, ball.dist, ball.dir, is_low)
        if ball.form == FULL and not is_low:
            end = _pair(text, end, ball.dist_change, ball.dir_change)
        end = _close(text, end)
    for i in range(percept.n_players):
        end = _close(text, _player(text, end, words, percept.players[i], arms[i], is_low))
    for i in range(len(percept.line_dist)):
        if percept.line_dist[i] >= 0:
            end = _word(text, end, words, _LINES + i)
            end = _close(text, _place(text, end, percept.line_dist[i], percept.line_dir[i], is_low))
    return _close(text, end)


@kernel
def _player(text: Text, end: int, words: Text, player: Record, arm: float, is_low: bool) -> int:
    if player.form == FELT:
        return _place(text, _word(text, end, words, _FELT_PLAYER), player.dist, player.dir, is_low)
    end = _word(text, end, words, _TEAMS + player.team)
    if player.form == FULL:
        end = _number(text, end, float(player.unum))
        if player.goalie:
            end = _word(text, end, words, _GOALIE)
    end = _place(text, _close(text, end), player.dist, player.dir, is_low)
    if is_low or player.team == UNKNOWN:
        return end
    if player.form == FULL:
        end = _pair(text, _pair(text, end, player.dist_change, player.dir_change), player.body, player.head)
    if not np.isnan(arm):
        end = _number(text, end, arm)
    if player.tackling or player.kicked:
        end = _word(text, end, words, _TACKLING if player.tackling else _KICKED)
    return end


@kernel
def _place(text: Text, end: int, distance: float, angle: float, is_low: bool) -> int:
    return _number(text, end if is_low else _number(text, end, distance), angle)


@kernel
def _word(text: Text, end: int, words: Text, row: int) -> int:
    column = 0
    while words[row, column]:
        text[end + column] = words[row, column]
        column += 1
    return end + column


@kernel
def _close(text: Text, end: int) -> int:
    text[end] = _CLOSE
    return end + 1


@kernel
def _pair(text: Text, end: int, first: float, second: float) -> int:
    return _number(text, _number(text, end, first), second)


@kernel
def _number(text: Text, end: int, value: float) -> int:
    """Append a space and the value to three decimals, the finest that a sight has, with no trailing zeros."""
    text[end] = _SPACE
    end += 1
    if np.signbit(value):
        text[end] = _MINUS
        end += 1
    rest = int(abs(value) * 1000 + 0.5) if abs(value) < 1e15 else 10**18
    unit = 1000
    while rest // unit >= 10:
        unit *= 10
    while unit >= 1000 or rest:
        if unit == 100:
            text[end] = _POINT
            end += 1
        text[end] = _ZERO + rest // unit
        end += 1
        rest %= unit
        unit //= 10
    return end
