"""Read game logs in JSON: an array of one-key objects, which lacks its closing bracket unless the server closed it."""

import json
import re
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from touchline.core.kernel import inline_kernel, kernel
from touchline.core.records import MAX_TEAM, Records
from touchline.protocol.logs.builder import MAX_NUMBER, MODE_NAME, Builder, numbered
from touchline.protocol.logs.log import COUNTS, Log, Message
from touchline.protocol.messages.scanning import QUOTE, SPACE, byte_at, key_of, read_key, read_number

# Records are found by their keys, so that a damaged one costs only itself. No string holds an unescaped quote.
RECORD = re.compile(
    rb'\{\s*"(version|timestamp|server_param|player_param|player_type|playmode|team|team_graphic|show|msg)"\s*:'
)
# A frame is scanned in compiled code, after this has put a space before every number, as `read_number` needs.
_SPACED = bytes.maketrans(b":\t\r\nE", b"    e")
_MEASURES = ("x", "y", "vx", "vy", "body", "neck", "vw", "stamina", "effort", "recovery", "capacity")
_BALL_KEYS = np.array([key_of(name) for name in _MEASURES[:4]])
_PLAYER_KEYS = np.array([key_of(name) for name in ("side", "unum", "type", "state", *_MEASURES, *COUNTS)])
_SIDE, _TIME, _BALL, _PLAYERS = map(key_of, ("side", "time", "ball", "players"))
_N_COUNTS = len(COUNTS)
_OBJECT, _END_OBJECT, _ARRAY, _END_ARRAY, _COMMA, _BACKSLASH, _L, _R = b"{}[],\\lr"
# A position past the end of any text, so that every step after one that failed fails too.
_BAD = 2**40


def read_json(data: bytes) -> Log:
    log = Builder("rcg-json", data.count(b'"show"'))
    decoder, numbers, line, counted = json.JSONDecoder(), np.empty(len(_PLAYER_KEYS)), 1, 0
    for match, following in pairwise(chain((match for _, match in numbered(RECORD.finditer(data))), [None])):
        assert match is not None
        start, stop = match.start(), following.start() if following else len(data)
        try:
            if match[1] == b"show":
                rest = _take_show(data[match.end() : stop], log, numbers)
            else:
                text = data[start:stop].decode(errors="replace")
                record, end = decoder.raw_decode(text)
                ((kind, value),) = record.items()
                _take(kind, value, log)
                rest = text[end:].encode()
            if not (rest := rest.lstrip(b", \t\r\n]")):
                continue
            start = max(start, stop - len(rest))
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            pass
        line, counted = line + data.count(b"\n", counted, start), start
        log.damage.add(line, last=stop == len(data))
    return log.finish(closed=data[-64:].rstrip().endswith(b"]"))


def _take_show(text: bytes, log: Builder, numbers: NDArray[np.float64]) -> bytes:
    """Keep the frame that the text starts with, and return the text after it."""
    end = _read_show(text.translate(_SPACED), log.frames, log.count, numbers)
    if end > len(text):
        log.frames[log.count] = 0
        raise ValueError(text)
    log.keep()
    return text[end:]


def _take(kind: str, value: Any, log: Builder) -> None:
    if kind == "playmode":
        if not re.fullmatch(MODE_NAME, value["mode"]):
            raise ValueError(value)
        log.mode = value["mode"]
    elif kind == "team":
        sides = value["l"], value["r"]
        shoot_out = any("pen_score" in side for side in sides)
        log.teams(
            [str(side["name"] or "") for side in sides],
            [_whole(side["score"]) for side in sides],
            [_whole(side.get("pen_score", 0)) for side in sides] if shoot_out else (),
        )
    elif kind == "msg":
        log.messages.append(Message(_whole(value["time"]), str(value["message"])))
    elif kind in ("server_param", "player_type"):
        values = {name: entry if isinstance(entry, str) else float(entry) for name, entry in value.items()}
        if not log.parameters(kind, values):
            raise ValueError(value)


def _whole(value: Any) -> int:
    if not (isinstance(value, int) and 0 <= value < MAX_NUMBER):
        raise ValueError(value)
    return value


@kernel
def _read_show(text: bytes, frames: Records, index: int, numbers: NDArray[np.float64]) -> int:
    """Fill a frame from `{"time": T, "ball": {...}, "players": [...]}}`, and return the position after that."""
    frame, found = frames[index], 0
    at, more = _past(text, 0, _OBJECT), True
    while more:
        key, at = _key(text, at)
        if key == _TIME:
            time, at = _number(text, at)
            frame.time = time
            found |= 1 if frame.time == abs(time) else 0
        elif key == _BALL:
            at = _read_object(text, at, _BALL_KEYS, numbers)
            frame.ball_pos, frame.ball_vel = complex(numbers[0], numbers[1]), complex(numbers[2], numbers[3])
            found |= 2
        elif key == _PLAYERS:
            at = _read_players(text, at, frame.players, numbers)
            found |= 4
        else:
            at = _skip(text, at)
        more, at = _more(text, at)
    return _past(text, _past(text, at, _END_OBJECT), _END_OBJECT) if found == 7 else _BAD


@kernel
def _read_players(text: bytes, at: int, players: Records, numbers: NDArray[np.float64]) -> int:
    at = _past(text, at, _ARRAY)
    more = _past(text, at, _END_ARRAY) == _BAD
    while more:
        at = _read_object(text, at, _PLAYER_KEYS, numbers)
        side, unum = numbers[0], numbers[1]
        if at == _BAD or (side != _L and side != _R) or unum != int(unum) or not 1 <= unum <= MAX_TEAM:
            return _BAD
        player = players[int(unum) - 1 + (MAX_TEAM if side == _R else 0)]
        player.type, player.state = numbers[2], numbers[3]
        player.pos, player.vel = complex(numbers[4], numbers[5]), complex(numbers[6], numbers[7])
        player.body, player.neck, player.view_angle = numbers[8], numbers[9], numbers[10]
        player.stamina, player.effort = numbers[11], numbers[12]
        player.recovery, player.capacity = numbers[13], numbers[14]
        for i in range(_N_COUNTS):
            player.counts[i] = numbers[15 + i]
        more, at = _more(text, at)
    return _past(text, at, _END_ARRAY)


@kernel
def _read_object(text: bytes, at: int, keys: NDArray[np.int64], numbers: NDArray[np.float64]) -> int:
    """Put the value of each of these keys in `numbers`, a side as its letter's code. All must be there."""
    at, more, found, i = _past(text, at, _OBJECT), True, 0, 0
    while more:
        key, at = _key(text, at)
        for _ in range(len(keys)):  # from where the last was found, since the server keeps to this order
            if keys[i] == key:
                break
            i = i + 1 if i + 1 < len(keys) else 0
        if keys[i] != key:
            at = _skip(text, at)
        else:
            if key == _SIDE:
                numbers[i], at = _key(text, at)
            else:
                numbers[i], at = _number(text, at)
            found |= 1 << i
        more, at = _more(text, at)
    return _past(text, at, _END_OBJECT) if found == (1 << len(keys)) - 1 else _BAD


@inline_kernel
def _blank(text: bytes, at: int) -> int:
    while byte_at(text, at) == SPACE:
        at += 1
    return at


@inline_kernel
def _past(text: bytes, at: int, byte: int) -> int:
    at = _blank(text, at)
    return at + 1 if byte_at(text, at) == byte else _BAD


@inline_kernel
def _more(text: bytes, at: int) -> tuple[bool, int]:
    after = _past(text, at, _COMMA)
    return (False, at) if after == _BAD else (True, after)


@inline_kernel
def _key(text: bytes, at: int) -> tuple[int, int]:
    key, at = read_key(text, _past(text, at, QUOTE), QUOTE)
    return key, _past(text, at, QUOTE)


@inline_kernel
def _number(text: bytes, at: int) -> tuple[float, int]:
    at = _blank(text, at) - 1
    value, end = read_number(text, at)
    return (value, end) if end > at and abs(value) < MAX_NUMBER else (0.0, _BAD)


@kernel
def _skip(text: bytes, at: int) -> int:
    """The position after a value that a log has no place for."""
    depth, quoted = 0, False
    while at < len(text):
        byte = text[at]
        if quoted and byte == _BACKSLASH:
            at += 1
        elif quoted or byte == QUOTE:
            quoted ^= byte == QUOTE
        elif depth == 0 and (byte == _COMMA or byte == _END_OBJECT):  # noqa: SIM109
            return at
        else:
            depth += (byte == _OBJECT or byte == _ARRAY) - (byte == _END_OBJECT or byte == _END_ARRAY)  # noqa: SIM109
        at += 1
    return _BAD
