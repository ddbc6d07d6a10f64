"""What a log holds, whichever format it came in. Metres, cycles and degrees; points are complex numbers, x + yj."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from touchline.core.records import MAX_PLAYERS, Records, layout

# The server's name for a side that no team took.
NO_TEAM = "null"
# The sender of a command log's calls.
REFEREE = "referee"
# Bits of a player's state. A failed kick, catch or tackle has both its bits set.
PRESENT, KICKED, KICK_FAILED, GOALIE, CAUGHT, CATCH_FAILED = 0x1, 0x2, 0x4, 0x8, 0x10, 0x20
TOUCHED_BALL, TACKLED, TACKLE_FAILED = 0x400, 0x1000, 0x2000
COUNTS = (
    "kick",
    "dash",
    "turn",
    "catch",
    "move",
    "turn_neck",
    "change_view",
    "say",
    "tackle",
    "pointto",
    "attentionto",
)

# A measure that the format lacks is NaN, and a count 0.
PLAYER = layout(
    pos="c16",
    vel="c16",
    body="f8",
    neck="f8",  # from the body
    view_angle="f8",
    stamina="f8",
    effort="f8",
    recovery="f8",
    capacity="f8",
    state="i4",
    type="i4",
    counts=("i4", len(COUNTS)),
)
FRAME = layout(time="i8", ball_pos="c16", ball_vel="c16", players=(PLAYER, MAX_PLAYERS))
# A line of a command log. `sender` indexes the log's `senders`, and the text is `log.text[start:stop]`.
COMMAND_LINE = layout(time="i4", stopped="i4", sender="i4", start="i4", stop="i4")
# A line of an episode log.
EPISODE_LINE = layout(start="i8", end="i8", taken="?")

Parameters = dict[str, float | str]


class Message(NamedTuple):
    """A `msg` record of a game log, or the referee's words in a command log."""

    time: int
    text: str


@dataclass(frozen=True, eq=False)
class Log:
    """One log. A game log (.rcg) has frames, a command log (.rcl) `commands`, an episode log (.kwy, .hfo) `episodes`.

    A frame's index is its place in the file. Its `time` is the server's cycle, which repeats while play is stopped.
    Players go by slot: 0..10 are left 1..11, and 11..21 right 1..11.
    """

    format: str
    teams: tuple[str, str] = (NO_TEAM, NO_TEAM)
    score: tuple[int, int] = (0, 0)
    penalties: tuple[int, int] | None = None  # goals in the shoot-out, if there was one
    server_param: Parameters = field(default_factory=dict)
    player_types: dict[int, Parameters] = field(default_factory=dict)
    frames: Records = field(default_factory=lambda: np.zeros(0, FRAME))
    # For each frame: the play mode's name, and the score as [left, right].
    mode: NDArray[np.str_] = field(default_factory=lambda: np.zeros(0, np.str_))
    scores: NDArray[np.int64] = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    messages: tuple[Message, ...] = ()
    commands: Records = field(default_factory=lambda: np.zeros(0, COMMAND_LINE))
    senders: tuple[str, ...] = ()
    text: bytes = field(default=b"", repr=False)
    episodes: Records = field(default_factory=lambda: np.zeros(0, EPISODE_LINE))
    endings: tuple[str, ...] = ()  # of those episodes: taken, out, scored, time_up, or a fork's own word
    # What was wrong with the file, and what was left out because of it.
    notes: tuple[str, ...] = ()

    @property
    def time(self) -> NDArray[np.int64]:
        return self.frames["time"]

    @property
    def ball_pos(self) -> NDArray[np.complex128]:
        return self.frames["ball_pos"]

    @property
    def ball_vel(self) -> NDArray[np.complex128]:
        return self.frames["ball_vel"]

    @property
    def players(self) -> Records:
        """Frames by slots of `PLAYER`, so that `log.players["pos"][frame, slot]` is a place."""
        return self.frames["players"]

    @property
    def present(self) -> NDArray[np.bool_]:
        """Frames by slots: who is on the pitch."""
        return self.players["state"] & PRESENT != 0

    def succeeded(self, tried: int, failed: int) -> NDArray[np.bool_]:
        """Frames by slots: whose state shows a successful kick, catch or tackle, given its two bits."""
        return self.players["state"] & (tried | failed | PRESENT) == tried | PRESENT

    @property
    def last_cycle(self) -> int | None:
        for times in (self.time, self.commands["time"], self.episodes["end"]):
            if len(times):
                return int(times[-1])
        return None
