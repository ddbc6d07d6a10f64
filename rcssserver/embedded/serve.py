"""The embedded server's process: its sockets and its clock. `start_embedded` runs this module."""

import json
import os
import selectors
import signal
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from touchline.protocol.messages.read_requests import MAX_DATAGRAM, Refusal
from touchline.rcssserver.embedded.stadium import Stadium
from touchline.rcssserver.embedded.visitors import Visitor

# In synch mode, as on the official server: how long a (done) is waited for, and the pace before kick-off.
PATIENCE = 1.25
IDLE_STEP = 0.05
# After so many missed cycles in a row the official server exits. Ours drops the client.
MAX_MISSES = 20
# When a step is due, what has arrived is read first, but a flood must not stop the clock.
_MAX_BACKLOG = 200


class Front:
    """Carries datagrams to and from a stadium, and decides when it steps."""

    def __init__(self, stadium: Stadium, door: socket.socket, trainer_door: socket.socket) -> None:
        self._stadium = stadium
        self._trainer_door = trainer_door
        self._visitors: dict[tuple[socket.socket, tuple[str, int]], Visitor] = {}
        self._selector = selectors.DefaultSelector()
        for sock in (door, trainer_door):
            sock.setblocking(False)
            self._selector.register(sock, selectors.EVENT_READ)

    def run_in_real_time(self, period: float) -> None:
        due = time.monotonic()
        while True:
            # After a long pause, go on from now rather than hurry through the cycles that were lost.
            due = max(due, time.monotonic() - period / 2) + period
            self._receive(due, due)
            self._step()

    def run_in_synch(self) -> None:
        stadium = self._stadium
        while True:
            now = time.monotonic()
            stadium.ask_to_think()
            # With nobody to wait for, the official clock races. Ours keeps the pace that it has before kick-off.
            self._receive(now if stadium.thinking and stadium.playing else now + IDLE_STEP, now + PATIENCE)
            for visitor in stadium.thinking:
                visitor.misses += stadium.playing
                visitor.gone |= visitor.misses > MAX_MISSES
            self._step()

    def _step(self) -> None:
        self._sweep()
        self._stadium.step()

    def _receive(self, earliest: float, latest: float) -> None:
        """Serve until `earliest`, and then while somebody is still thinking, but no longer than until `latest`."""
        backlog = 0
        while backlog < _MAX_BACKLOG:
            wait = (latest if self._stadium.thinking else earliest) - time.monotonic()
            events = self._selector.select(max(wait, 0))
            for key, _ in events:
                if key.data is None:
                    self._answer_door(key.fileobj)  # type: ignore[arg-type]
                elif not key.data.gone:
                    self._listen_to(key.data)
                if key.data and key.data.gone:
                    self._sweep()
            if wait <= 0:
                backlog += 1 if events else _MAX_BACKLOG

    def _listen_to(self, visitor: Visitor) -> None:
        try:
            datagram = visitor.sock.recv(MAX_DATAGRAM)
        except OSError as error:
            visitor.gone = isinstance(error, ConnectionError)
        else:
            self._stadium.hear(visitor, datagram)

    def _answer_door(self, door: socket.socket) -> None:
        try:
            datagram, address = door.recvfrom(MAX_DATAGRAM)
        except OSError:
            return
        greeting = datagram.partition(b"\0")[0]
        visitor = self._visitors.get((door, address))
        try:
            if visitor is None:
                visitor = self._admit(door, address, greeting)
            elif greeting != visitor.greeting:
                raise Refusal("only_init_allowed_on_init_port")
        except Refusal as refusal:
            with suppress(OSError):
                door.sendto(refusal.reply + b"\0", address)
        else:  # A repeated greeting gets the same welcome, not a second shirt.
            for message in visitor.welcome:
                visitor.send(message)

    def _admit(self, door: socket.socket, address: tuple[str, int], greeting: bytes) -> Visitor:
        sock = socket.socket(door.family, socket.SOCK_DGRAM)
        try:
            try:
                sock.setblocking(False)
                sock.bind((door.getsockname()[0], 0))
                sock.connect(address)
            except OSError:
                raise Refusal("connection_failed") from None
            visitor = (self._stadium.admit_trainer if door is self._trainer_door else self._stadium.admit)(greeting)
        except Refusal:
            sock.close()
            raise
        visitor.sock, visitor.greeting = sock, greeting
        self._sweep()  # A player who reconnects replaces the old connection.
        self._visitors[door, address] = visitor
        self._selector.register(sock, selectors.EVENT_READ, visitor)
        return visitor

    def _sweep(self) -> None:
        for key in [key for key, visitor in self._visitors.items() if visitor.gone]:
            visitor = self._visitors.pop(key)
            self._selector.unregister(visitor.sock)
            visitor.sock.close()
            self._stadium.dismiss(visitor)


def main() -> None:
    """Serve until standard input closes, which it does however the parent ends. Say `ready` on standard output."""
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    setting = json.loads(sys.argv[1])
    values, folder = setting["values"], setting["folder"]
    doors = [socket.socket(fileno=number) for number in setting["doors"]]
    with closing(Stadium(values, setting["seed"])) as stadium:
        # Until now a signal ends the process at once, even in the compiler. From here on there are logs to finish.
        signal.signal(signal.SIGTERM, _unwind)
        if folder:
            stadium.record(Path(folder))
        front = Front(stadium, *doors)
        print("ready", flush=True)
        if values["synch_mode"]:
            front.run_in_synch()
        else:
            front.run_in_real_time(values["simulator_step"] / 1000)


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _unwind(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit()


if __name__ == "__main__":
    main()
