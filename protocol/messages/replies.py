"""Reading the server's rarer messages to players and the trainer, as typed values."""

import re
from dataclasses import dataclass

from touchline.core.records import LEFT, RIGHT

THINK = b"(think)\0"


@dataclass(frozen=True)
class Joined:
    """`(init l 7 before_kick_off)`, or `(reconnect l before_kick_off)`, where `unum` is 0."""

    side: int
    unum: int
    play_mode: str


@dataclass(frozen=True)
class TrainerJoined:
    """`(init ok)`"""


@dataclass(frozen=True)
class Parameters:
    """`(server_param (name value)…)`, and likewise `player_param` and `player_type`. Quoted values are strings."""

    kind: str
    values: dict[str, float | str]


@dataclass(frozen=True)
class RefereeCall:
    """`(hear 7 referee play_on)` to a player, `(hear referee 7 play_on)` to the trainer."""

    time: int
    words: str


@dataclass(frozen=True)
class FieldSize:
    """`(hear 7 coach "field 30.0")`: our trainer's word on the side of the task's field, in metres."""

    metres: float


@dataclass(frozen=True)
class TeamNames:
    """`(ok team_names (team l A) (team r B))`. A team that has not joined has the empty name."""

    left: str
    right: str


@dataclass(frozen=True)
class Lineup:
    """Of a monitor's `(show …)`: the left and right teams' names, empty before they join, and the shirts in use."""

    teams: tuple[str, str]
    shirts: tuple[set[int], set[int]]

    def worn_by(self, team: str) -> set[int]:
        return self.shirts[self.teams.index(team)] if team in self.teams else set()


@dataclass(frozen=True)
class Refusal:
    """`(error no_more_team)`"""

    reason: str


Reply = Joined | TrainerJoined | Parameters | RefereeCall | FieldSize | TeamNames | Lineup | Refusal

_PARAMETER = re.compile(r'\((\w+) (?:"([^"]*)"|(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?))\)')


def read_reply(datagram: bytes) -> Reply | None:
    """The message in a datagram, or None if it is malformed or one that no client of ours acts on."""
    text = datagram.decode("ascii", "replace").rstrip("\n\0")
    if found := re.fullmatch(r"\(hear (?:(\d{1,18}) referee|referee (\d{1,18})) ([^()]+)\)", text):
        return RefereeCall(int(found[1] or found[2]), found[3])
    if found := re.fullmatch(r"\((?:init ([lr]) (1[01]|[1-9])|reconnect ([lr])) (\w+)\)", text):
        return Joined(LEFT if (found[1] or found[3]) == "l" else RIGHT, int(found[2] or 0), found[4])
    if found := re.fullmatch(r'\(hear \d+ coach "field (\d+\.\d+)"\)', text):
        return FieldSize(float(found[1]))
    if text == "(init ok)":
        return TrainerJoined()
    if found := re.fullmatch(r"\((server_param|player_param|player_type) (\(.*\))\)", text):
        pairs = _PARAMETER.findall(found[2])
        return Parameters(found[1], {name: float(number) if number else string for name, string, number in pairs})
    if found := re.fullmatch(r"\(ok team_names(?: \(team l ([^ ()]+)\))?(?: \(team r ([^ ()]+)\))?\)", text):
        return TeamNames(found[1] or "", found[2] or "")
    if found := re.fullmatch(r"\(show \d+ \(pm \d+\) ?\(tm ([^ ()]+) ([^ ()]+) .*\)", text):
        left, right = ("" if name == "null" else name for name in found.groups())
        # An empty slot's state is a plain 0.
        worn = [{int(unum) for unum in re.findall(rf"\(\({side} (\d\d?)\) -?\d+ 0x", text)} for side in "lr"]
        return Lineup((left, right), (worn[LEFT], worn[RIGHT]))
    if found := re.fullmatch(r"\(error ([\w ]+)\)", text):
        return Refusal(found[1])
    return None
