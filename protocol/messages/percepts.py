"""Reading the messages that come every cycle, straight into a player's PERCEPT or the trainer's SCENE.

Each reader takes one datagram and says what it was. OTHER leaves the record alone: see `replies.py`.
Whatever the bytes, a record holds only finite numbers, shirt numbers up to 11 and counts that fit its arrays.
"""

import itertools

import numpy as np

from touchline.core.kernel import kernel
from touchline.core.landmarks import LANDMARKS, LINES, N_LANDMARKS
from touchline.core.records import (
    FELT,
    FULL,
    HIT_BALL,
    HIT_PLAYER,
    HIT_POST,
    LEFT,
    MAX_PLAYERS,
    MAX_TEAM,
    NARROW,
    NORMAL,
    OURS,
    REDUCED,
    RIGHT,
    SAY_LENGTH,
    START,
    STOP,
    TACKLE,
    THEIRS,
    UNKNOWN,
    UNSEEN,
    WIDE,
    Record,
    Records,
)
from touchline.protocol.messages.scanning import (
    CLOSE,
    OPEN,
    QUOTE,
    SPACE,
    byte_at,
    find,
    is_whole,
    key_of,
    read_key,
    read_number,
)

OTHER, MALFORMED, SENSE_BODY, SEE, FULLSTATE, HEAR, SEE_GLOBAL = range(7)

_SENSE_BODY, _SEE, _FULLSTATE, _HEAR, _SEE_GLOBAL = map(
    key_of, ("sense_body", "see", "fullstate", "hear", "see_global")
)
_VIEW_MODE, _STAMINA, _SPEED, _HEAD_ANGLE = map(key_of, ("view_mode", "stamina", "speed", "head_angle"))
_NARROW, _WIDE, _BALL, _PLAYER, _POST = map(key_of, ("high narrow", "high wide", "ball", "player", "post"))
_OUR, _COACH, _REFEREE, _TRAINING = map(key_of, ("our", "coach", "referee", "training"))
_SAID_START, _SAID_STOP, _SAID_FIELD = map(key_of, ('"start"', '"stop"', '"field'))
_B, _FELT_B, _P, _FELT_P, _G, _K, _L, _T = b"bBpPgklt"

# In the order of a percept's `counts`, from DASH on.
_COUNTERS = np.array(
    [*map(key_of, ("dash", "turn", "kick", "catch", "move", "tackle", "turn_neck", "change_view", "say"))]
)

# Flags and then lines, in a table with no collisions.
_MARK_KEYS = np.array([key_of(name) for name in (*LANDMARKS, *LINES)])
_MARK_SLOTS = next(size for size in itertools.count(256) if len(set(_MARK_KEYS % size)) == len(_MARK_KEYS))
_MARKS = np.zeros(_MARK_SLOTS, np.int64)
_MARKS[_MARK_KEYS % _MARK_SLOTS] = range(len(_MARK_KEYS))


@kernel
def read_percept(data: bytes, team: bytes, percepts: Records, index: int) -> int:
    """Read a datagram sent to a player of `team` into `percepts[index]`.

    A `sense_body` opens a cycle, and so forgets the last one's sight, state and message. It leaves `call` for the
    caller to clear, because the server's referee speaks before it.
    """
    percept = percepts[index]
    kind, at = _read_kind(data)
    time, start = read_number(data, at)
    if kind == _HEAR:
        return _read_hearing(data, start, percept)
    if kind != _SEE and kind != _SENSE_BODY and kind != _FULLSTATE:
        return OTHER
    if start == at or not 0 <= time < 2.0**53 or not is_whole(data):
        return MALFORMED
    if kind == _SEE:
        percept.saw = _read_sight(data, start, team, percept)
        return SEE if percept.saw else MALFORMED
    if kind == _FULLSTATE:
        percept.state.time = int(time)
        percept.has_state = _read_scene(data, start, team, percept.state)
        return FULLSTATE if percept.has_state else MALFORMED
    percept.time = int(time)
    percept.saw = percept.has_state = False
    percept.heard_from = 0
    return SENSE_BODY if _read_body(data, start, percept) else MALFORMED


@kernel
def read_scene(data: bytes, left_team: bytes, scenes: Records, index: int) -> int:
    """Read a datagram sent to the trainer into `scenes[index]`. Players of any team but `left_team` are RIGHT."""
    kind, at = _read_kind(data)
    if kind != _SEE_GLOBAL:
        return OTHER
    time, start = read_number(data, at)
    if start == at or not 0 <= time < 2.0**53 or not is_whole(data):
        return MALFORMED
    scenes[index].time = int(time)
    return SEE_GLOBAL if _read_scene(data, start, left_team, scenes[index]) else MALFORMED


@kernel
def _read_kind(data: bytes) -> tuple[int, int]:
    at = find(data, 0, OPEN)
    return read_key(data, at + 1, SPACE)


@kernel
def _read_body(data: bytes, at: int, percept: Record) -> bool:
    """`(view_mode high WIDTH) (stamina S EFFORT CAPACITY) (speed S DIR) (head_angle NECK) (kick N) … (collision …)`"""
    percept.collisions = 0
    found = 0
    while True:
        at = find(data, at, OPEN)
        if at >= len(data):
            return found == 3 + len(_COUNTERS)
        key, at = read_key(data, at + 1, SPACE)
        first, after = read_number(data, at)
        second, after = read_number(data, after)
        numbered = after > at
        if key == _VIEW_MODE:
            width, at = read_key(data, at + 1, CLOSE)
            percept.width = NARROW if width == _NARROW else WIDE if width == _WIDE else NORMAL
        elif key == _STAMINA:
            percept.stamina, percept.effort, percept.capacity = first, second, read_number(data, after)[0]
            found += numbered
        elif key == _SPEED:
            percept.speed, percept.speed_dir = first, second
            found += numbered
        elif key == _HEAD_ANGLE:
            percept.neck = first
            found += numbered
        elif key == _COUNTERS[TACKLE - 1]:  # `(tackle (expires N) (count N))`
            first, at = read_number(data, find(data, find(data, at, OPEN), SPACE))
            second, at = read_number(data, find(data, find(data, at, OPEN), SPACE))
            if 0 <= first < 2.0**53 and 0 <= second < 2.0**53:
                percept.tackle_expires, percept.counts[TACKLE] = int(first), int(second)
                found += 1
        elif key == _BALL:
            percept.collisions |= HIT_BALL
        elif key == _PLAYER:
            percept.collisions |= HIT_PLAYER
        elif key == _POST:
            percept.collisions |= HIT_POST
        elif 0 <= first < 2.0**53:
            for counter in range(len(_COUNTERS)):
                if key == _COUNTERS[counter]:
                    percept.counts[counter + 1] = int(first)
                    found += numbered


@kernel
def _read_sight(data: bytes, at: int, team: bytes, percept: Record) -> bool:
    """`((NAME) DIST DIR [DIST_CHG DIR_CHG [BODY HEAD]] [ARM] [k|t]) …`"""
    for flag in range(N_LANDMARKS):
        percept.flag_dist[flag] = -1.0
    for line in range(len(LINES)):
        percept.line_dist[line] = -1.0
    percept.ball.form = UNSEEN
    percept.n_players = 0
    while byte_at(data, at) == SPACE:
        name = at + 3
        key, at = read_key(data, name, CLOSE)
        dist, middle = read_number(data, at + 1)
        direction, at = read_number(data, middle)
        if at == middle or dist < 0:
            return False
        mark = _MARKS[key % _MARK_SLOTS]
        if _MARK_KEYS[mark] == key:
            if mark < N_LANDMARKS:
                percept.flag_dist[mark], percept.flag_dir[mark] = dist, direction
            else:
                percept.line_dist[mark - N_LANDMARKS], percept.line_dir[mark - N_LANDMARKS] = dist, direction
        elif key in (_B, _FELT_B):
            percept.ball.dist, percept.ball.dir = dist, direction
            _read_sighting(data, name, at, team, percept.ball)
        elif byte_at(data, name) == _P or key == _FELT_P:
            if percept.n_players == MAX_PLAYERS - 1:
                return False
            seen = percept.players[percept.n_players]
            seen.dist, seen.dir = dist, direction
            _read_sighting(data, name, at, team, seen)
            percept.n_players += 1
        at = find(data, at, CLOSE) + 1
    return byte_at(data, at) == CLOSE


@kernel
def _read_sighting(data: bytes, name: int, at: int, team: bytes, seen: Record) -> None:
    """All but the distance and direction, from a name such as `p "TEAM" 2 goalie` and the fields from `at` on."""
    letter = byte_at(data, name)
    is_ball = letter in (_B, _FELT_B)
    seen.team = OURS if is_ball else UNKNOWN
    seen.unum, seen.goalie = 0, False
    if byte_at(data, name + 2) == QUOTE:
        ours, name = _read_team(data, name + 3, team)
        seen.team = OURS if ours else THEIRS
        seen.unum, seen.goalie, name = _read_shirt(data, name)
    first, middle = read_number(data, at)
    second, at = read_number(data, middle)
    full = at > middle  # a lone third number is a pointing arm
    seen.form = FULL if full else REDUCED if letter in (_B, _P) else FELT
    seen.dist_change, seen.dir_change = first if full else 0.0, second
    seen.body, at = read_number(data, at)
    seen.head, at = read_number(data, at)
    mark = byte_at(data, read_number(data, at)[1] + 1)
    seen.kicked, seen.tackling = mark == _K, mark == _T


@kernel
def _read_team(data: bytes, at: int, team: bytes) -> tuple[bool, int]:
    """Whether the name up to the next quote is `team`, and the position after that quote."""
    end = find(data, at, QUOTE)
    same = end - at == len(team)
    for place in range(len(team)):
        same = same and byte_at(data, at + place) == team[place]
    return same, end + 1


@kernel
def _read_shirt(data: bytes, at: int) -> tuple[int, bool, int]:
    """` UNUM [g|goalie]`: the number, or 0 if there is none, and whether a goalie wears it."""
    unum, at = read_number(data, at)
    return int(unum) if 1 <= unum <= MAX_TEAM else 0, byte_at(data, at + 1) == _G, at


@kernel
def _read_scene(data: bytes, at: int, left_team: bytes, scene: Record) -> bool:
    """The objects of a `fullstate` or a `see_global`: `((b) x y vx vy) ((p WHO) x y vx vy body neck …) …`"""
    scene.count = 0
    has_ball = False
    while True:
        at = find(data, at, OPEN) + 1
        if at >= len(data):
            return has_ball
        letter = byte_at(data, at + 1)
        if byte_at(data, at) != OPEN or (letter != _B and letter != _P):
            continue
        name = at + 3
        x, at = read_number(data, find(data, at, CLOSE) + 1)
        y, at = read_number(data, at)
        vx, middle = read_number(data, at)
        vy, at = read_number(data, middle)
        if at == middle:
            return False
        if letter == _B:
            scene.ball_pos, scene.ball_vel = complex(x, y), complex(vx, vy)
            has_ball = True
            continue
        if byte_at(data, name) == QUOTE:
            left, name = _read_team(data, name + 1, left_team)
        else:
            left, name = byte_at(data, name) == _L, name + 1
        unum, goalie, name = _read_shirt(data, name)
        if unum == 0 or scene.count == MAX_PLAYERS:
            return False
        player = scene.players[scene.count]
        player.side, player.unum, player.goalie = LEFT if left else RIGHT, unum, goalie
        player.pos, player.vel = complex(x, y), complex(vx, vy)
        player.body, at = read_number(data, at)
        player.neck, at = read_number(data, at)
        player.tackling = _is_marked(data, at, _T)
        scene.count += 1


@kernel
def _is_marked(data: bytes, at: int, letter: int) -> bool:
    """Whether this letter stands alone among the rest of a player's fields, outside any brackets of their own."""
    while at < len(data) and data[at] != CLOSE:
        if data[at] == letter:
            return True
        at = find(data, at, CLOSE) + 1 if data[at] == OPEN else at + 1
    return False


@kernel
def _read_hearing(data: bytes, at: int, percept: Record) -> int:
    """`DIR our UNUM "TEXT")`, `coach "start"|"stop")` or `referee training Keepaway 1)`."""
    sender, at = read_key(data, read_number(data, at)[1] + 1, SPACE)
    if sender == _OUR:
        unum, _, at = _read_shirt(data, at)
        length = find(data, at + 2, QUOTE) - (at + 2)
        if unum == 0 or byte_at(data, at + 1) != QUOTE or byte_at(data, at + 3 + length) != CLOSE:
            return MALFORMED
        percept.heard_from = unum
        for place in range(SAY_LENGTH):
            percept.heard[place] = data[at + 2 + place] if place < length else 0
        return HEAR
    word = read_key(data, at + 1, SPACE)[0]
    if sender == _REFEREE:
        if word != _TRAINING:
            return OTHER
        percept.call = START
    elif sender == _COACH and word == _SAID_START:
        percept.call = START
    elif sender == _COACH and word == _SAID_STOP:
        percept.call = STOP
    elif sender == _COACH and word == _SAID_FIELD:
        return OTHER
    return HEAR
