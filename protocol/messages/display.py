"""Write a game for people to watch: frames for the monitor, and the lines of .rcg (version 6) and .rcl logs."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from touchline.core.records import HIT_BALL, HIT_PLAYER, HIT_POST, MAX_PLAYERS, MAX_TEAM, SAY, TACKLE
from touchline.protocol.messages.official import PLAY_MODES
from touchline.protocol.messages.write_senses import SIDES, Condition, logged_counts

RCG_HEADER = b"ULG6\n"
# A version 6 log holds players as a version 5 monitor gets them.
_RCG_VERSION = 5
# Bits of a player's state. The one above a kick's, a catch's or a tackle's marks it as failed.
_PRESENT, _KICKED, _GOALIE, _CAUGHT, _TACKLED = 0x1, 0x2, 0x8, 0x10, 0x1000
_HITS = {HIT_BALL: 0x400, HIT_PLAYER: 0x800, HIT_POST: 0x10000}


class Figure(NamedTuple):
    """A player on the pitch."""

    pos: complex
    vel: complex
    body: float
    neck: float
    view_angle: float
    condition: Condition
    counts: Sequence[int]
    goalie: bool = False
    caught: bool = False  # like `kicked`, true of any attempt
    failed: bool = False
    collisions: int = 0
    tackle_bits: int = 0  # 1 if the ball was within its range, 2 if it failed
    is_low: bool = False  # the quality of its view


class Frame(NamedTuple):
    """One cycle. A team that has not joined has an empty name; `figures` go by slot, left 1..11 and right 1..11."""

    time: int
    mode: bytes
    teams: Sequence[bytes]
    ball_pos: complex
    ball_vel: complex
    figures: Mapping[int, Figure]


def write_show(frame: Frame, version: int) -> bytes:
    """A frame for a monitor of version 3, 4 or 5."""
    mode = PLAY_MODES.index(frame.mode.decode()) + 1
    return b"(show %d (pm %d) (tm %b) %b)" % (frame.time, mode, _teams(frame), _objects(frame, version))


def write_rcg(frame: Frame, previous: Frame | None) -> bytes:
    """A frame's lines in a game log: the play mode and the teams if they have changed, then the show."""
    lines = b""
    if previous is None or frame.mode != previous.mode:
        lines += b"(playmode %d %b)\n" % (frame.time, frame.mode)
    if previous is None or frame.teams != previous.teams:
        lines += b"(team %d %b)\n" % (frame.time, _teams(frame))
    return lines + b"(show %d %b)\n" % (frame.time, _objects(frame, _RCG_VERSION))


def write_rcl(time: int, stopped: int, sender: bytes | None, text: bytes) -> bytes:
    """A line of the command log: a datagram from `Coach` or `TEAM_UNUM`, or with no sender the referee's words."""
    line = b"Recv %b: %b" % (sender, b" ".join(text.splitlines())) if sender else b"(referee %b)" % text
    return b"%d,%d\t%b\n" % (time, stopped, line)


def _teams(frame: Frame) -> bytes:
    return b"%b %b 0 0" % (frame.teams[0] or b"null", frame.teams[1] or b"null")


def _objects(frame: Frame, version: int) -> bytes:
    players = (
        _player(slot, frame.figures[slot], version, True) if slot in frame.figures else _absent(slot, version)
        for slot in range(MAX_PLAYERS)
    )
    return b"((b) %b) %b" % (_motion(frame.ball_pos, frame.ball_vel), b" ".join(players))


def _motion(pos: complex, vel: complex) -> bytes:
    return b"%g %g %g %g" % (round(pos.real, 4), round(pos.imag, 4), round(vel.real, 4), round(vel.imag, 4))


@cache
def _absent(slot: int, version: int) -> bytes:
    side, number = divmod(slot, MAX_TEAM)
    bench = complex(3 * (number + 1) * (1 if side else -1), -37)
    figure = Figure(bench, 0j, 0, 0, 90, Condition(8000, 1, 1, 130600, False), [0] * (SAY + 1))
    return _player(slot, figure, version, False)


def _player(slot: int, figure: Figure, version: int, present: bool) -> bytes:
    side, number = divmod(slot, MAX_TEAM)
    attempt = _KICKED * figure.condition.kicked + _CAUGHT * figure.caught
    state = _PRESENT * present + _GOALIE * figure.goalie + attempt + (attempt << 1) * figure.failed
    state += _TACKLED * figure.tackle_bits + sum(flag for bit, flag in _HITS.items() if figure.collisions & bit)
    stamina = b"%g %g %g" % figure.condition[:3] + (b" %g" % figure.condition.capacity if version >= 4 else b"")
    who = b"(%b %d) 0 %b" % (SIDES[side], number + 1, b"%#x" % state if state else b"0")
    view = b"l" if figure.is_low else b"h", figure.view_angle
    pose = b"%g %g (v %b %g)" % (round(figure.body, 3), round(figure.neck, 3), *view)
    counts = b"%d %d %d %d %d %d %d %d %d 0 0" % (*logged_counts(figure.counts), figure.counts[TACKLE])
    if version >= 5:
        pose, counts = pose + b" (fp 0 0)", counts + b" 0"
    return b"(%b %b %b (s %b) (c %b))" % (who, _motion(figure.pos, figure.vel), pose, stamina, counts)
