"""Read what players, trainers and monitors send to a server. Datagrams come without their closing NUL."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from touchline.protocol.messages.versions import NEWEST, OLDEST

# The official server's own buffer; it crashes on more.
MAX_DATAGRAM = 8192
# Numbers are clamped to this, far beyond any pitch, so that sums and squares stay finite.
MAX_NUMBER = 1e6
MONITOR_VERSIONS = (3, 4, 5)


class Refusal(Exception):
    """A request that the server turns down. The argument is the protocol's word for why."""

    @property
    def reply(self) -> bytes:
        return f"(error {self})".encode()


class Join(NamedTuple):
    team: bytes
    goalie: bool
    version: int


class Rejoin(NamedTuple):
    team: bytes
    unum: int


class Watch(NamedTuple):
    version: int


class Request(NamedTuple):
    """A command: its name, then its arguments as numbers or words. A trainer's moves are `move_ball` and
    `move_player`."""

    name: str
    arguments: tuple


_NUMBER = rb"([-+]?(?:\d+|\d*\.\d+)(?:[eE][-+]?\d+)?)"
_SPEECH = rb"[-\w().+*/?<> ]+"
_VERSION = rb"\(version +(\d{1,3})(?:\.\d*)? *\)"


def _forms(**arguments: bytes) -> dict[bytes, re.Pattern[bytes]]:
    """A pattern for each command, from after its name to its end. `#` stands for a number, `~` for spaces."""
    return {
        name.encode(): re.compile(form.replace(b"~", rb"\s+").replace(b"#", _NUMBER) + rb"\s*\)\s*")
        for name, form in arguments.items()
    }


_NAME = re.compile(rb"\s*\(\s*(\w+)")
_NUMERIC = _forms(
    dash=rb"~#(?:~#)?",
    turn=rb"~#",
    turn_neck=rb"~#",
    kick=rb"~#~#",
    catch=rb"~#",
    move=rb"~#~#",
    long_kick=rb"~#~#",
    change_focus=rb"~#~#",
    pointto=rb"~(?:#~#|off)",
    compression=rb"~#",
    clang=rb"\s*\(ver~#~#\s*\)",
    **dict.fromkeys(("done", "bye", "score", "sense_body", "synch_see", "gaussian_see"), b""),
)
_WORDY = _forms(
    # As on the official server, words without quotes run to the last bracket that they can reach.
    say=rb'(?:~"(%b)"| (%b)(?=\)))' % (_SPEECH, _SPEECH),
    change_view=rb"~(narrow|normal|wide)(?:~(high|low))?",
    attentionto=rb"~(?:off|([-\w]+)~(-?\d{1,9}))",
    ear=rb"\s*\((on|off)(?:~([-\w]+))??(?:~(partial|complete|p|c))?\s*\)",
)
_TACKLE = _forms(tackle=rb"~#(?:~(?:(on|true)|off|false))?")[b"tackle"]
_LEGS = re.compile(rb"(?:\s*\((?:l|r|left|right)\s+%b\s+%b\s*\)){1,2}\s*\)\s*" % (_NUMBER, _NUMBER))


def read_commands(datagram: bytes) -> Iterator[Request]:
    """A player's commands in order. Those before a syntax error are given, and then it is refused."""
    at = 0
    while True:
        opening = _NAME.match(datagram, at)
        if not opening:
            raise Refusal("illegal_command_form")
        name, at = opening[1], opening.end()
        if name in _NUMERIC and (found := _NUMERIC[name].match(datagram, at)):
            yield Request(name.decode(), tuple([_bounded(float(n)) for n in found.groups() if n]))
        elif name in _WORDY and (found := _WORDY[name].match(datagram, at)):
            yield Request(name.decode(), tuple(filter(None, found.groups())))
        elif name == b"tackle" and (found := _TACKLE.match(datagram, at)):
            yield Request("tackle", (_bounded(float(found[1])), bool(found[2])))
        elif name == b"dash" and (found := _LEGS.match(datagram, at)):
            yield Request("two_leg_dash", ())
        else:
            raise Refusal("illegal_command_form")
        at = found.end()
        if at == len(datagram):
            return


_TRAINER_WORDS = _forms(
    change_mode=rb"~(\w+)",
    say=rb"\s([ -\x7e]*[!-\x7e])",
    eye=rb"~(on|off)",
    ear=rb"~(on|off)",
    seed=rb"~(\d{1,19})",
    compression=rb"~(\d+)",
    change_player_type=rb"~(\S+)~(\d{1,9})~(-?\d{1,9})",
    **dict.fromkeys(("done", "start", "look", "recover", "team_names", "check_ball"), b""),
)
_MOVE = re.compile(rb"\s*\(\s*(?:ball|player +(\S+) +(1[01]|[1-9]))\s*\)([^()]*)\)")


def read_order(datagram: bytes) -> Request:
    """A trainer's command. Like the official server, this reads only the first of a datagram."""
    opening = _NAME.match(datagram)
    if not opening:
        raise Refusal("illegal_command_form")
    name = opening[1]
    if name == b"move":
        return _read_move(datagram, opening.end())
    if name not in _TRAINER_WORDS:
        raise Refusal("unknown_command")
    if name == b"say":
        datagram = datagram.replace(b'"', b"")
    if not (found := _TRAINER_WORDS[name].match(datagram, opening.end())):
        raise Refusal("illegal_command_form")
    return Request(name.decode(), found.groups())


def _read_move(datagram: bytes, at: int) -> Request:
    """`move_ball (pos, vel)`, or `move_player (team, unum, pos, body, vel)` with None for what is left as it is."""
    found = _MOVE.match(datagram, at)
    words = found[3].split() if found else []
    if not found or len(words) < 2 or not all(re.fullmatch(_NUMBER, word.rstrip(b".")) for word in words):
        raise Refusal("illegal_object_form")
    if len(words) not in (2, 3, 5):
        raise Refusal("illegal_command_form")
    x, y, *rest = (_bounded(float(word.rstrip(b"."))) for word in words)
    vel = complex(*rest[1:]) if len(rest) == 3 else None
    if found[1] is None:
        return Request("move_ball", (complex(x, y), vel or 0j))
    body = min(max(rest[0], -180.0), 180.0) if rest else None
    return Request("move_player", (found[1], int(found[2]), complex(x, y), body, vel))


def _bounded(number: float) -> float:
    return number if -MAX_NUMBER <= number <= MAX_NUMBER else MAX_NUMBER if number > 0 else -MAX_NUMBER


def read_greeting(datagram: bytes) -> Join | Rejoin | Watch:
    """What a newcomer sends to the players' port."""
    if datagram.startswith(b"(dispinit"):
        found = re.match(rb"\(dispinit version +(\d)(?:\.\d*)? *\)", datagram)
        if not found or int(found[1]) not in MONITOR_VERSIONS:
            raise Refusal("illegal_client_version_use_monitor_version_3_4_or_5")
        return Watch(int(found[1]))
    if datagram.startswith(b"(reconnect "):
        if not (found := re.match(rb"\(reconnect +(\S+) +(\d{1,9}) *\)", datagram)):
            raise Refusal("illegal_command_form")
        return Rejoin(found[1], int(found[2]))
    if not datagram.startswith(b"(init "):
        raise Refusal("unknown_command")
    if not (found := re.match(rb"\(init +([-+.\w]{1,15})", datagram)):
        raise Refusal("illegal_teamname")
    rest = datagram[found.end() :]
    if rest[:1] not in b" ()":
        raise Refusal("illegal_teamname_or_too_long_teamname")
    if not re.match(rb" *(?:(?:%b|\(goalie\)) *){0,2}\)" % _VERSION, rest):
        raise Refusal("illegal_command_form")
    return Join(found[1], b"(goalie)" in rest, _read_version(rest))


def read_trainer_greeting(datagram: bytes) -> int:
    """The version that a newcomer to the trainer's port asks for."""
    if not re.match(rb"\s*\(init\b", datagram):
        raise Refusal("illegal_command_form")
    return _read_version(datagram)


def _read_version(text: bytes) -> int:
    found = re.search(_VERSION, text)
    if not found or not OLDEST <= int(found[1]) <= NEWEST:
        raise Refusal(f"illegal_client_version_use_version_{OLDEST}_to_{NEWEST}")
    return int(found[1])
