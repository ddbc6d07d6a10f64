"""Those who are connected to the embedded server: players, the trainer and monitors, each with a port of its own."""

import socket
from dataclasses import dataclass, field

from touchline.core.records import KEEP_VIEW, NOTHING
from touchline.protocol.messages import versions
from touchline.rcssserver.embedded.hearing import Ears
from touchline.rcssserver.embedded.view import View


@dataclass(eq=False)
class Client:
    """`greeting` is what it sent to join, and `welcome` what it was told."""

    version: int
    sock: socket.socket = field(init=False)
    greeting: bytes = field(init=False)
    welcome: list[bytes] = field(init=False)
    gone: bool = field(init=False, default=False)
    misses: int = field(init=False, default=0)  # cycles in a row that it has not ended with (done)

    @property
    def must_use_own_port(self) -> bool:
        return self.version >= versions.OWN_PORT

    def send(self, message: bytes) -> None:
        try:
            self.sock.send(message + b"\0")
        except ConnectionError:
            self.gone = True
        except OSError:
            pass  # A full buffer or a broken route loses a datagram, as UDP may.


@dataclass
class Intent:
    """What a player has asked for so far in this cycle, as the fields of a COMMAND."""

    kind: int = NOTHING
    power: float = 0.0
    angle: float = 0.0
    target: complex = 0j
    neck: float = 0.0
    width: int = KEEP_VIEW
    say: bytes = b""
    foul: bool = False


@dataclass(eq=False)
class Player(Client):
    slot: int
    name: bytes  # TEAM_UNUM
    view: View
    ears: Ears
    intent: Intent = field(default_factory=Intent)
    warned: set[str] = field(default_factory=set)
    last_body: bytes = b""


@dataclass(eq=False)
class Trainer(Client):
    eye: bool = False
    ear: bool = False


@dataclass(eq=False)
class Monitor(Client):
    """Its `version` is one of the monitors' own protocol."""

    must_use_own_port = True
