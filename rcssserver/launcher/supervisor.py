"""The small process that stands between us and each official server.

It starts the server, hands out sockets, relays for outsiders and cleans up. Being a process of its own, it can do the
last even after we are killed, does not depend on any thread of ours, and relays while we hold the interpreter lock.

Its standard input is a socket. Each way, a message is a line of JSON, perhaps with descriptors attached. It is sent a
`Plan` and answers with the server's address; then it answers requests. When the socket closes, or its parent or the
server dies, it cleans up, prints what went wrong, if anything, and exits with the status that fits.
"""

import json
import os
import re
import selectors
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from touchline.core.errors import InputError, RecordingError, TouchlineError
from touchline.rcssserver.launcher import options
from touchline.rcssserver.launcher.container import ContainerProcess
from touchline.rcssserver.launcher.engine import Engine
from touchline.rcssserver.launcher.process import ServerProcess
from touchline.rcssserver.launcher.relay import Relay
from touchline.rcssserver.log_files import LOGS_CUT_SHORT, OPTIONS_FILE, check_room, clear_folder
from touchline.rcssserver.ports import LOOPBACK, bind_ports
from touchline.rcssserver.server import MATCH_OVER

PORTS = 3  # For players and monitors, the trainer, and online coaches.
_PRIVATE_PORT = 6000
_START_SECONDS = 60.0
_PORT_ATTEMPTS = 20
_MONITOR_ATTEMPTS = 5
_TICK = 0.2
_PAUSED_TICK = 0.03
_GAME_OVER = "Game Over. Exiting"  # It also exits with 0 when it is killed, or gives up on its clients.
_ROUTINE = re.compile(r"^Copyright|Maintenance Group|^(Trying to create|Created) configuration file")


class Plan(NamedTuple):
    """What a supervisor is to start."""

    source: str | tuple[Engine, str]  # The server's program file, or an engine and an image.
    settings: dict[str, str]
    log_dir: str | None
    parent: int


class Started(NamedTuple):
    """What a supervisor says of the server that it has started."""

    host: str
    port: int
    folder: str
    version: str
    pid: int | None
    in_namespace: bool
    exposed: str | None


def send(channel: socket.socket, message: object, sockets: Sequence[socket.socket] = ()) -> None:
    """Send a message, and copies of the sockets."""
    line = json.dumps(message).encode() + b"\n"
    if sockets:
        line = line[socket.send_fds(channel, [line], [sock.fileno() for sock in sockets]) :]
    if line:
        channel.sendall(line)


def receive(channel: socket.socket) -> tuple[Any, list[socket.socket]]:
    """The next message and its sockets. Raises ConnectionError once the other end has closed."""
    line = b""
    sockets = []
    while not line.endswith(b"\n"):
        data, descriptors, _, _ = socket.recv_fds(channel, 65536, PORTS)
        if not data:
            raise ConnectionError
        line += data
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
            sockets.append(socket.socket(fileno=descriptor))
    return json.loads(line), sockets


class _Supervisor:
    def __init__(self, channel: socket.socket, plan: Plan, server: ServerProcess) -> None:
        self.channel = channel
        self.plan = plan
        self.server = server
        self.port = _PRIVATE_PORT
        self.probe: socket.socket | None = None  # Never closed, lest a late answer reach the next to get its port.
        self.monitor: socket.socket | None = None  # Likewise.
        self.stopping = False
        self.selector = selectors.DefaultSelector()
        self.selector.register(channel, selectors.EVENT_READ, self._answer)
        for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP:
            signal.signal(number, self._stop)

    def launch(self) -> None:
        """Start the server, wait until it answers, and tell our parent where it is."""
        server = self.server
        server.prepare()
        for _ in range(_PORT_ATTEMPTS):
            if server.exposed:
                # The server must bind its ports itself. If one is taken in between, it says so and we try again.
                for free in reversed(bind_ports(LOOPBACK, None, PORTS)):
                    with free:
                        self.port = free.getsockname()[1]
            (server.folder / OPTIONS_FILE).write_text(options.with_ports(self.plan.settings, self.port))
            server.start()
            trouble = self._await_answer()
            if not (trouble and server.exposed and "Error initializing sockets" in server.output):
                break
            server.kill()
        options.check_accepted(server.output, self.plan.settings, server.folder)
        if trouble:
            raise TouchlineError(f"rcssserver did not start: it {trouble}. {_last_words(server.output)}")
        if not server.namespace:  # A namespace of the server's own has no firewall.
            self._check_new_ports()
        version = banner[1] if (banner := re.search(r"^rcssserver-(\S+)", server.output, re.MULTILINE)) else "?"
        where = server.host, self.port, str(server.folder)
        send(self.channel, Started(*where, version, server.pid, bool(server.namespace), server.exposed))

    def serve(self) -> None:
        """Answer requests and relay, until we are stopped or the server ends. Returns if its match is over."""
        server = self.server
        assert server.child and server.child.stdout
        self.selector.register(server.child.stdout, selectors.EVENT_READ, self._read_output)
        synch, auto = (options.is_on(self.plan.settings.get(f"server::{n}", "")) for n in ("synch_mode", "auto_mode"))
        while not (ending := server.ending()):
            # In auto mode the server counts cycles to start and to quit, with clients or without.
            self._work(_TICK)
            if self.plan.log_dir:
                check_room(server.folder)
            while synch and not auto and server.pause_if_idle(self.port) and not server.ending():
                self._work(_PAUSED_TICK)
        if server.child.returncode or _GAME_OVER not in server.output:
            raise TouchlineError(f"rcssserver {ending}. {_last_words(server.output)}")

    def _await_answer(self) -> str | None:
        """None once the server answers, or else why it never will. It refuses our message, so no seat is taken.

        An engine may pass on the server's output late, so we also wait for a line that follows any about its options.
        """
        server = self.server
        deadline = time.monotonic() + _START_SECONDS
        next_visit = 0.0
        while not (ending := server.ending()):
            if (now := time.monotonic()) > deadline:
                return f"gave no answer in {_START_SECONDS:.0f} seconds"
            if self.probe is None and server.locate():
                self.probe = server.open_socket()
                self.probe.setblocking(False)
            if self.probe:
                self.probe.sendto(b"(ready)\0", (server.host, self.port))
            self._work(0.005)
            server.read_output()
            if self.probe and "Random Seed" in server.output and _was_refused(self.probe):
                if not server.exposed or "monitor connected" in server.output:
                    return None
                if now > next_visit:
                    # On a shared network the answer may be another server's. Ours would print a line about this visit.
                    for message in b"(dispinit)\0", b"(dispbye)\0":
                        self.probe.sendto(message, (server.host, self.port))
                    next_visit = now + 1.0
        return ending

    def _check_new_ports(self) -> None:
        """Join as a monitor, which is answered from a new port as players are. A firewall may drop those answers."""
        address = self.server.host, self.port
        self.monitor = self.server.open_socket()
        self.monitor.settimeout(1.0)
        for _ in range(_MONITOR_ATTEMPTS):
            self.monitor.sendto(b"(dispinit version 4)\0", address)
            with suppress(TimeoutError):
                self.monitor.sendto(b"(dispbye)\0", self.monitor.recvfrom(1)[1])
                return
        raise TouchlineError(
            f"rcssserver runs at {address[0]}, but its answers to clients do not arrive. It sends them from new ports, "
            "so a firewall must let in all UDP from that address. Allow that, or use Podman or --server embedded."
        )

    def _work(self, seconds: float) -> None:
        """Handle what arrives for this long. Raises ConnectionError if our parent is done with us, or gone."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and not self.server.ending():
            for key, _ in self.selector.select(left):
                key.data()
        # The socket alone would not tell: a fork of the parent may hold it open.
        if os.getppid() != self.plan.parent:
            raise ConnectionError
        if self.stopping:
            raise TouchlineError("rcssserver was stopped, because the process that supervises it was told to end.")

    def _answer(self) -> None:
        request, listeners = receive(self.channel)
        if request == "relay":
            Relay(self.selector, listeners, (self.server.host, self.port), self.server.open_socket)
            send(self.channel, None)
        else:
            with self.server.open_socket() as sock:
                send(self.channel, None, [sock])

    def _read_output(self) -> None:
        assert self.server.child and self.server.child.stdout
        if not self.server.read_output():
            self.selector.unregister(self.server.child.stdout)

    def _stop(self, *_: object) -> None:
        self.stopping = True


def _was_refused(probe: socket.socket) -> bool:
    """Whether an error message is among the datagrams that have arrived."""
    with suppress(BlockingIOError):
        while not probe.recv(256).startswith(b"(error"):
            pass
        return True
    return False


def _last_words(output: str) -> str:
    said = output.partition("\nUsage:")[0].splitlines()
    lines = [line.strip()[:500] for line in said if line.strip() and not _ROUTINE.search(line)]
    return "Its last words:\n  " + "\n  ".join(lines[-8:]) if lines else "It printed nothing."


def _supervise(channel: socket.socket, plan: Plan) -> None:
    # Logs are written beside their final place, so keeping them is a rename however long they are.
    folder = Path(tempfile.mkdtemp(prefix="touchline-server-", dir=plan.log_dir))
    if isinstance(plan.source, str):
        server = ServerProcess(plan.source, folder)
    else:
        server = ContainerProcess(Engine(*plan.source[0]), plan.source[1], folder)
    started = False
    try:
        supervisor = _Supervisor(channel, plan, server)
        supervisor.launch()
        started = True
        supervisor.serve()
    finally:
        try:
            if started and plan.log_dir:
                server.close_logs()
                check_room(folder)
        finally:
            server.kill()
            clear_folder(folder, plan.log_dir if started else None)


def main() -> None:
    """Supervise one server."""
    channel = socket.socket(fileno=0)
    try:
        _supervise(channel, Plan(*receive(channel)[0]))
        print(MATCH_OVER)
    except ConnectionError:
        pass
    except TouchlineError as error:
        print(error)
        sys.exit({InputError: 2, RecordingError: LOGS_CUT_SHORT}.get(type(error), 1))
    except OSError as error:
        sys.exit(f"Could not run rcssserver: {error}.")
