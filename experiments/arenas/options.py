"""Where games are to be played."""

import re
from dataclasses import dataclass, fields
from pathlib import Path

from touchline.core.errors import InputError
from touchline.experiments.domains import Domain
from touchline.rcssserver.embedded.options import read_options
from touchline.soccer.tasks import Setup

MAX_SERVERS, MAX_THREADS = 64, 1024
_KINDS = ("embedded", "udp", "native", "container")


@dataclass(frozen=True)
class ArenaOptions:
    """The options that `train` and `play` share, named as on the command line. A clash raises InputError."""

    server: str = "embedded"
    vision: str = "noisy"
    image: str | None = None
    servers: int = 1
    watch: bool = False
    record: Path | None = None
    listen: str | None = None
    threads: int | None = None  # of the embedded server; by default, one for each core

    def __post_init__(self) -> None:
        if self.server not in _KINDS and self.address is None:
            raise InputError(
                f"There is no server {self.server!r}. Give {', '.join(_KINDS)}, or a running one's HOST:PORT."
            )
        if self.image is not None and self.server != "container":
            raise InputError("--image is for a server in a container. Add --server container.")
        if not 1 <= self.servers <= MAX_SERVERS:
            raise InputError(f"--servers must be from 1 to {MAX_SERVERS}, not {self.servers}.")
        if self.threads is not None and not 1 <= self.threads <= MAX_THREADS:
            raise InputError(f"--threads must be from 1 to {MAX_THREADS}, not {self.threads}.")
        if self.servers > 1 and (self.server == "embedded" or self.address):
            raise InputError("--servers starts several live servers. Add --server udp, native or container.")
        if self.servers > 1 and self.watch:
            raise InputError("A monitor shows one server. Leave out --servers or --watch.")
        if self.address and (self.record or self.listen):
            raise InputError(
                f"{'--record' if self.record else '--listen'} is set when a server starts, and {self.server} is "
                "already running. Give it to `touchline server` instead."
            )

    @property
    def address(self) -> tuple[str, int] | None:
        """The host and port, if `server` names one that is running."""
        found = re.fullmatch(r"([^\s:]+):([0-9]{1,9})", self.server)
        return (found[1], int(found[2])) if found else None

    @property
    def is_in_process(self) -> bool:
        """Whether games are played with no sockets. The simulator is watched and recorded through its UDP front."""
        return self.server == "embedded" and not (self.watch or self.record or self.listen)

    def check_for(self, domain: Domain) -> None:
        """Refuse these options unless the task is soccer, or none of them has been given."""
        given = [f"--{option.name}" for option in fields(self) if getattr(self, option.name) != option.default]
        given = [option for option in given if option != "--threads"]
        if given and not isinstance(domain, Setup):
            raise InputError(f"{domain.task.name} is not a soccer task, so leave out {' and '.join(given)}.")
        if isinstance(domain, Setup):
            for name in sorted({"coach", "synch_mode"} & domain.physics.keys()):
                raise InputError(f"Leave out --set {name}, which playing needs to choose for itself.")
            if self.server in ("embedded", "udp"):
                read_options(domain.server_options(self.vision))

    def games_at_a_time(self, usual: int) -> int:
        """How many games to play between reports of progress: one, if they may be in real time."""
        return 1 if self.watch or self.address else usual
