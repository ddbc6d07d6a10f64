"""The UDP clients: a player, the trainer and a monitor, each with its own socket and its own view of the server."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

import asyncio_dgram

from touchline.core.errors import InputError
from touchline.core.records import PERCEPT, SCENE, START, new_records
from touchline.protocol.messages import requests
from touchline.protocol.messages.percepts import OTHER, SEE_GLOBAL, SENSE_BODY, read_percept, read_scene
from touchline.protocol.messages.replies import (
    THINK,
    FieldSize,
    Joined,
    Lineup,
    Parameters,
    RefereeCall,
    Refusal,
    Reply,
    TeamNames,
    TrainerJoined,
    read_reply,
)

_MAX_DATAGRAM = 8192

_REFUSALS = {
    "no_more_team": "two other teams have joined it. Restart the server, or join under one of their names",
    "no_more_player_or_goalie_or_illegal_client_version": (
        "it gives out 11 shirts and one goalie's place a team, each only once, and must be version 19 or later. "
        "Restart the server"
    ),
    "illegal_client_version": "it does not speak version 19 of the protocol. Install rcssserver 19 or later",
    "no_more_monitor": "it takes no more monitors. Close one, or raise server::max_monitors",
    "illegal_command_form": "this may be the trainer's port. Give the players' port, which is the one before",
    "already_have_offline_coach": "it already has a trainer. Stop that one first",
    "connected_offline_coach_without_coach_mode": "it takes no trainer. Start it with server::coach=true",
}


class Refused(InputError):
    """The server will not have a client."""


class Client:
    """One socket's conversation with a server. It needs a selector event loop, as it also reads the socket itself."""

    def __init__(self, name: str, greeting: bytes, farewell: bytes) -> None:
        self.name = name
        self.params: dict[str, float | str] = {}  # the server_param message
        self.cycles = 0  # how many have begun since the group last looked
        self.thinking = False  # the newest cycle's (think) has come, and has not been answered
        self.silence = 0  # the group's watch counts this up, and any datagram clears it
        self.peer: tuple[str, int] | None = None  # the port that the server opened for this client
        self.refusal: Refused | None = None
        self._greeting, self._farewell = greeting, farewell

    async def open(self, sock: socket.socket, listener: tuple[str, int]) -> None:
        """Take over a bound socket, from which `listener` is the server's port for newcomers."""
        self._socket, self._listener = sock, listener
        self._stream = await asyncio_dgram.from_socket(sock)

    async def greet(self) -> None:
        """Ask to join, unless the server has answered."""
        if self.peer is None:
            await self._stream.send(self._greeting, self._listener)

    async def send(self, datagram: bytes) -> None:
        await self._stream.send(datagram, self.peer)

    async def listen(self, changed: Callable[[], None]) -> None:
        """Read until cancelled, calling `changed` whenever nothing more is waiting.

        Reading to the end first means that only the newest (think) is answered: a surplus (done) would end the next
        cycle early. The stream cannot get ahead of us, since this task wakes before the loop reads for it again.
        """
        while True:
            datagram, sender = await self._stream.recv()
            self.silence = 0
            try:
                while True:
                    if sender == self.peer:
                        if datagram == THINK:
                            self.thinking = True
                        else:
                            self._read(datagram)
                    elif self.peer is None:
                        self._read_welcome(read_reply(datagram), sender)
                    datagram, sender = self._socket.recvfrom(_MAX_DATAGRAM)
            except BlockingIOError:
                changed()

    async def close(self) -> None:
        """Leave the server, and free the socket."""
        if self.peer is not None:
            with suppress(OSError):
                await self.send(self._farewell)
        self._stream.close()

    def _read_welcome(self, reply: Reply | None, sender: tuple[str, int]) -> None:
        if isinstance(reply, Refusal):
            why = _REFUSALS.get(reply.reason, f"it answered (error {reply.reason}). Look at its output for the cause")
            self.refusal = Refused(f"The server refused {self.name}: {why}.")
        elif isinstance(reply, Joined | TrainerJoined | Parameters):
            self.peer = sender
            self._note(reply)

    def _read(self, datagram: bytes) -> None:
        self._note(read_reply(datagram))

    def _note(self, reply: Reply | None) -> None:
        if isinstance(reply, Parameters) and reply.kind == "server_param":
            self.params = reply.values


class PlayerClient(Client):
    """A player. All that it is told goes into `percepts[index]`. Given a `unum`, it asks for that shirt back."""

    def __init__(self, team: str, goalie: bool, unum: int = 0) -> None:
        name = f"{'the goalie' if goalie else 'a player'} of team {team}"
        greeting = requests.write_reconnect(team, unum) if unum else requests.write_init(team, goalie)
        super().__init__(name, greeting, requests.BYE)
        self.side, self.unum, self.joined_in = 0, unum, ""
        self.field: float | None = None  # the side of the field in metres, once a trainer has announced it
        self.percepts, self.index = new_records(PERCEPT, 1), 0
        self._team, self._under_way = team.encode(), False

    def _read(self, datagram: bytes) -> None:
        kind = read_percept(datagram, self._team, self.percepts, self.index)
        if kind == SENSE_BODY:
            self.cycles += 1
            self.thinking = False
        elif kind == OTHER:
            super()._read(datagram)

    def _note(self, reply: Reply | None) -> None:
        super()._note(reply)
        if isinstance(reply, Joined):
            self.side, self.unum, self.joined_in = reply.side, reply.unum or self.unum, reply.play_mode
            self.name = f"player {self.unum} of team {self._team.decode()}"
            self._under_way = reply.play_mode == "play_on"
        elif isinstance(reply, FieldSize):
            self.field = reply.metres
        elif isinstance(reply, RefereeCall) and reply.words == "play_on" and self.params.get("keepaway"):
            # The server's KeepAway referee announces every episode but the first. A later play_on follows a drop ball.
            if not self._under_way:
                self.percepts[self.index]["call"] = START
            self._under_way = True


_ORDERS = (b"(move", b"(recover", b"(seed", b"(say")
_ORDERS_DONE = tuple(b"(ok %b)" % order[1:] for order in _ORDERS)


class TrainerClient(Client):
    """The trainer. What it sees goes into `scenes[0]`, where sides are right once `teams` names the left team."""

    def __init__(self) -> None:
        # A trainer has no (bye). Its last (done) lets the server step, and so find that the socket has closed.
        super().__init__("the trainer", requests.TRAINER_INIT, requests.DONE)
        self.scenes = new_records(SCENE, 1)
        self.teams = ("", "")
        self.awaited = b""  # how the answer to the last of `ClientGroup.ask`'s requests begins, until it has come
        self.unanswered = 0  # of the datagrams that carried its orders

    async def send(self, datagram: bytes) -> None:
        self.unanswered += datagram.startswith(_ORDERS)
        await super().send(datagram)

    def _read(self, datagram: bytes) -> None:
        kind = read_scene(datagram, self.teams[0].encode(), self.scenes, 0)
        if kind == SEE_GLOBAL:
            self.cycles += 1
            self.thinking = False
        elif kind == OTHER:
            if datagram.startswith(_ORDERS_DONE):
                self.unanswered -= 1
            else:
                super()._read(datagram)
            if datagram.startswith(self.awaited):
                self.awaited = b""

    def _note(self, reply: Reply | None) -> None:
        super()._note(reply)
        if isinstance(reply, TeamNames):
            self.teams = reply.left, reply.right
        elif isinstance(reply, RefereeCall) and reply.words.startswith("goalie_catch_ball"):
            self.scenes["caught"] = True


class MonitorClient(Client):
    """A monitor that only looks at who is on the pitch. Unlike a player, it takes no side and no shirt by joining."""

    def __init__(self) -> None:
        super().__init__("a monitor", requests.MONITOR_INIT, requests.MONITOR_BYE)
        self.lineup: Lineup | None = None

    def _note(self, reply: Reply | None) -> None:
        super()._note(reply)
        if isinstance(reply, Lineup):
            self.lineup = reply
            self.cycles += 1


def run_loop() -> asyncio.Runner:
    """A runner whose event loop suits these clients on every system."""
    return asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)
