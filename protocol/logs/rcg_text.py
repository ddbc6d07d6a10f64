"""Read game logs of versions 4, 5 and 6, which have an S-expression on each line."""

import io
import re

from touchline.core.kernel import kernel
from touchline.core.records import MAX_PLAYERS, MAX_TEAM, Record, Records
from touchline.protocol.logs.builder import MAX_NUMBER, MODE_NAME, Builder, numbered
from touchline.protocol.logs.log import COUNTS, Log, Message, Parameters
from touchline.protocol.messages.scanning import CLOSE, OPEN, SPACE, byte_at, find, read_number

_MODE = re.compile(rf"\(playmode \d+ ({MODE_NAME})\)")
_TEAMS = re.compile(r"\(team \d+ (\S+) (\S+) (\d{1,9}) (\d{1,9})(?: (\d{1,9}) \d+ (\d{1,9}) \d+)?\)")
_MESSAGE = re.compile(r'\(msg (\d{1,9}) \d+ "(.*)"\)')
_PARAMETERS = re.compile(r"\((server_param|player_param|player_type) (\(.*\))\s*\)")
_PAIR = re.compile(r'\((\w+) (?:"([^"]*)"|([^()]*))\)')

_SHOW = len(b"(show")
_N_COUNTS = len(COUNTS)
_B, _C, _F, _L, _R, _S, _V, _X = b"bcflrsvx"
_ZERO, _NINE, _A = b"09a"
_BAD = -1


def read_text(data: bytes, version: int) -> Log:
    log = Builder(f"rcg-v{version}", data.count(b"(show "))
    for number, whole in numbered(io.BytesIO(data)):
        line = whole.strip()
        if line.startswith(b"(show "):
            if _read_show(line, log.frames, log.count):
                log.keep()
                continue
            log.frames[log.count] = 0
        elif number == 1 or not line or _read_other(line.decode(errors="replace"), log):
            continue
        log.damage.add(number, last=not whole.endswith(b"\n"))
    # The official logger ends with the result. Other writers, our own server among them, announce no `game_logging`.
    closed = log.server_param.get("game_logging") == 0 or log.mode == "time_over"
    closed |= any(message.text.startswith("(result ") for message in log.messages)
    return log.finish(["capacity"] if version == 4 else [], closed=closed)


def _read_other(line: str, log: Builder) -> bool:
    if m := _MODE.fullmatch(line):
        log.mode = m[1]
    elif m := _TEAMS.fullmatch(line):
        log.teams(m.group(1, 2), [int(m[3]), int(m[4])], [int(m[5]), int(m[6])] if m[5] else ())
    elif m := _MESSAGE.fullmatch(line):
        log.messages.append(Message(int(m[1]), m[2]))
    elif m := _PARAMETERS.fullmatch(line):
        values: Parameters = {name: _value(bare) if bare else quoted for name, quoted, bare in _PAIR.findall(m[2])}
        return log.parameters(m[1], values)
    else:
        return False
    return True


def _value(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


@kernel
def _read_show(line: bytes, frames: Records, index: int) -> bool:
    """Fill a frame from `(show T ((b) x y vx vy) PLAYER...)`, and return whether the line was just that."""
    frame = frames[index]
    time, at = _number(line, _SHOW)
    frame.time = time
    if not _opens(line, at) or byte_at(line, at + 2) != OPEN or byte_at(line, at + 3) != _B:
        return False
    frame.ball_pos, at = _point(line, _close(line, at + 4))
    frame.ball_vel, at = _point(line, at)
    at = _close(line, at)
    least = 0
    while _opens(line, at) and byte_at(line, at + 2) == OPEN:
        side = byte_at(line, at + 3)
        unum, at = _number(line, at + 4)
        slot = int(unum) - 1 + (MAX_TEAM if side == _R else 0)
        if not ((side == _L or side == _R) and 1 <= unum <= MAX_TEAM and least <= slot < MAX_PLAYERS):  # noqa: SIM109
            return False
        at = _read_player(line, _close(line, at), frame.players[slot])
        least = slot + 1
    return _close(line, at) == len(line) and time >= 0


@kernel
def _read_player(line: bytes, at: int, player: Record) -> int:
    player.type, at = _number(line, at)
    player.state, at = _hexadecimal(line, at)
    player.pos, at = _point(line, at)
    player.vel, at = _point(line, at)
    player.body, at = _number(line, at)
    player.neck, at = _number(line, at)
    if not _opens(line, at):
        _, at = _point(line, at)  # where the arm points
    while _opens(line, at):
        tag = byte_at(line, at + 2)
        if tag == _V:
            player.view_angle, at = _number(line, at + 5)
        elif tag == _S:
            player.stamina, at = _number(line, at + 3)
            player.effort, at = _number(line, at)
            player.recovery, at = _number(line, at)
            if at != _BAD:
                player.capacity, at = read_number(line, at)
        elif tag == _C:
            at += 3
            for i in range(_N_COUNTS):
                player.counts[i], at = _number(line, at)
            if at != _BAD:
                _, at = read_number(line, at)  # change_focus
        elif tag == _F:
            at = find(line, at, CLOSE)  # the focus point, or who is listened to
        else:
            return _BAD
        at = _close(line, at)
    return _close(line, at)


# Each of these steps gives _BAD in place of a position if the text is not what it wants, or if it is given _BAD.
@kernel
def _number(line: bytes, at: int) -> tuple[float, int]:
    if at == _BAD:
        return 0.0, _BAD
    value, end = read_number(line, at)
    return (value, end) if end > at and abs(value) < MAX_NUMBER else (0.0, _BAD)


@kernel
def _point(line: bytes, at: int) -> tuple[complex, int]:
    x, at = _number(line, at)
    y, at = _number(line, at)
    return complex(x, y), at


@kernel
def _hexadecimal(line: bytes, at: int) -> tuple[int, int]:
    if at == _BAD or byte_at(line, at) != SPACE or byte_at(line, at + 1) != _ZERO:
        return 0, _BAD
    if byte_at(line, at + 2) != _X:
        return 0, at + 2
    value = 0
    for end in range(at + 3, at + 11):
        byte = byte_at(line, end)
        if _ZERO <= byte <= _NINE:
            value = 16 * value + byte - _ZERO
        elif _A <= byte <= _F:
            value = 16 * value + byte - _A + 10
        else:
            return value, end
    return 0, _BAD


@kernel
def _opens(line: bytes, at: int) -> bool:
    return at != _BAD and byte_at(line, at) == SPACE and byte_at(line, at + 1) == OPEN


@kernel
def _close(line: bytes, at: int) -> int:
    return at + 1 if at != _BAD and byte_at(line, at) == CLOSE else _BAD
