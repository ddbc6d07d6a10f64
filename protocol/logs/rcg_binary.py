"""Read game logs of versions 2 and 3: the server's C structures, big-endian, each after a 16-bit tag."""

import struct
from itertools import repeat
from typing import Any

import numpy as np

from touchline.core.records import MAX_PLAYERS, Records, layout
from touchline.protocol.logs.builder import Builder, numbered
from touchline.protocol.logs.log import COUNTS, Log, Message, Parameters
from touchline.protocol.messages.official import PLAY_MODES

_SHOW, _MESSAGE, _DRAW, _BLANK, _PLAY_MODE, _TEAMS, _PLAYER_TYPE, _SERVER_PARAM, _PLAYER_PARAM = range(1, 10)
# Fixed-point units in one metre. Version 3 has its angles in radians.
_UNITS = {2: 16.0, 3: 65536.0}
_TWO_TEAMS = struct.Struct(">16sh16sh")

_PLACE_2 = layout(state=">u2", side=">i2", unum=">i2", body=">i2", pos=(">i2", 2))
_COUNTS_3 = ("kick", "dash", "turn", "say", "turn_neck", "catch", "move", "change_view")
_PLAYER_3 = layout(
    state=">u2",
    type=">i2",
    pos=(">i4", 2),
    vel=(">i4", 2),
    **dict.fromkeys(("body", "neck", "view_angle"), ">i4"),
    view_quality=">i2",
    **dict.fromkeys(("stamina", "effort", "recovery"), ">i4"),
    counts=(">u2", len(_COUNTS_3)),
)
_SHOWS = {
    2: layout(mode=">i2", teams=("u1", _TWO_TEAMS.size), ball=_PLACE_2, players=(_PLACE_2, MAX_PLAYERS), time=">u2"),
    3: layout(ball_pos=(">i4", 2), ball_vel=(">i4", 2), players=(_PLAYER_3, MAX_PLAYERS), time=">u2"),
}
_SIZES = {
    _MESSAGE: 4,  # and then the text
    _DRAW: 74,
    _BLANK: 0,
    _PLAY_MODE: 1,
    _TEAMS: _TWO_TEAMS.size,
    _PLAYER_TYPE: 88,
    _SERVER_PARAM: 396,
    _PLAYER_PARAM: 132,
}
# Where the parameters that an analysis needs lie in their structures.
_SERVER_OFFSETS = {
    "player_size": 8,
    "ball_size": 104,
    "ball_decay": 108,
    "kickable_margin": 136,
    "keepaway_length": 344,
    "keepaway_width": 348,
}
_TYPE_OFFSETS = {"player_speed_max": 4, "player_decay": 12, "player_size": 24, "kickable_margin": 28}


def read_binary(data: bytes, version: int) -> Log:
    show = _SHOWS[version]
    sizes = _SIZES | {_SHOW: show.itemsize}
    log = Builder(f"rcg-v{version}", len(data) // (2 + show.itemsize))
    shows, at, cycle, notes = bytearray(), 4, 0, []
    for _ in numbered(repeat(None)):
        if at == len(data):
            break
        tag = int.from_bytes(data[at : at + 2])
        size = sizes.get(tag, 0) + (int.from_bytes(data[at + 4 : at + 6]) if tag == _MESSAGE else 0)
        body = data[at + 2 : at + 2 + size]
        if at + 2 + size > len(data):
            log.damage.cut = True
            break
        # Nothing marks where a record ends. If no tag follows it, bytes were lost or added, and the thread is lost.
        after = data[at + 2 + size : at + 4 + size]
        fits = tag in sizes and (len(after) < 2 or int.from_bytes(after) in sizes)
        if not (fits and _take(tag, body, version, log)):
            notes.append(f"The log is damaged at byte {at:,} of {len(data):,}, and was read only that far.")
            break
        if tag == _SHOW:
            shows += body
            # The cycle has 16 bits, which a long KeepAway run goes round.
            cycle += (int(np.frombuffer(body, show)["time"][0]) - cycle) % 2**16
            log.frames["time"][log.count] = cycle
            log.keep()
        at += 2 + size
    frames, records = log.frames[: log.count], np.frombuffer(shows, show)
    if version == 2:
        _convert_2(records, frames)
        return log.finish(("vel", "neck", "view_angle", "stamina", "effort", "recovery", "capacity"), notes=notes)
    _convert_3(records, frames)
    return log.finish(["capacity"], notes=notes)


def _take(tag: int, body: bytes, version: int, log: Builder) -> bool:
    """Take all of a record but its players and ball, and return whether it made sense."""
    if tag == _SHOW and version == 2:
        return _take(_PLAY_MODE, body, version, log) and _take(_TEAMS, body[2:], version, log)
    if tag == _PLAY_MODE:
        if not 1 <= body[0] <= len(PLAY_MODES):
            return False
        log.mode = PLAY_MODES[body[0] - 1]
    elif tag == _TEAMS:
        left, left_score, right, right_score = _TWO_TEAMS.unpack_from(body)
        names = _text(left), _text(right)
        log.teams(names, (left_score if names[0] else 0, right_score if names[1] else 0))
    elif tag == _MESSAGE:
        log.messages.append(Message(int(log.frames["time"][log.count - 1]) if log.count else 0, _text(body[4:])))
    elif tag == _SERVER_PARAM:
        log.parameters("server_param", _parameters(body, _SERVER_OFFSETS))
    elif tag == _PLAYER_TYPE:
        log.parameters("player_type", {"id": float(int.from_bytes(body[:2]))} | _parameters(body, _TYPE_OFFSETS))
    return True


def _text(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode(errors="replace")


def _parameters(body: bytes, offsets: dict[str, int]) -> Parameters:
    return {name: round(struct.unpack_from(">i", body, at)[0] / _UNITS[3], 4) for name, at in offsets.items()}


def _points(pairs: Any, version: int) -> Any:
    return (pairs[..., 0] + 1j * pairs[..., 1]) / _UNITS[version]


def _convert_2(shows: Records, frames: Records) -> None:
    frames["ball_pos"], frames["ball_vel"] = _points(shows["ball"]["pos"], 2), np.nan
    players, theirs = frames["players"], shows["players"]
    players["pos"], players["body"], players["state"] = _points(theirs["pos"], 2), theirs["body"], theirs["state"]


def _convert_3(shows: Records, frames: Records) -> None:
    frames["ball_pos"], frames["ball_vel"] = _points(shows["ball_pos"], 3), _points(shows["ball_vel"], 3)
    players, theirs = frames["players"], shows["players"]
    players["pos"], players["vel"] = _points(theirs["pos"], 3), _points(theirs["vel"], 3)
    players["state"], players["type"] = theirs["state"], theirs["type"]
    for name in ("body", "neck", "view_angle"):
        players[name] = np.degrees(theirs[name] / _UNITS[3])
    for name in ("stamina", "effort", "recovery"):
        players[name] = theirs[name] / _UNITS[3]
    players["counts"][..., [COUNTS.index(name) for name in _COUNTS_3]] = theirs["counts"]
