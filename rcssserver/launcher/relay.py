"""The way into a closed server for monitors and other people's clients.

The server answers each client from a new port and knows the client by its address. The relay mirrors both: every
client gets a socket of its own towards the server, and a new port of the relay's when the server answers from one.
"""

import selectors
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

Address = tuple[str, int]

# The server reads into 8192 bytes and then writes a NUL after what it read. A datagram that fills them can crash it.
LONGEST_COMMAND = 8191
# Far more than 22 players, three coaches and their monitors, and two sockets each fit the usual 1,024 descriptors.
MOST_CLIENTS = 200
_ANY_SIZE = 65536


@dataclass
class _Client:
    address: Address
    listener: socket.socket  # The public port to which it first wrote.
    inner: socket.socket  # What the server takes for the client.
    outer: socket.socket | None = None  # What the client takes for the server's new port,
    seat: Address | None = None  # and that port itself.


class Relay:
    """Carries datagrams between public ports and the server's, whenever the selector's owner runs the callbacks."""

    def __init__(
        self,
        selector: selectors.BaseSelector,
        listeners: list[socket.socket],
        server: Address,
        open_socket: Callable[[], socket.socket],
    ) -> None:
        """`listeners` stand for the server's ports, from `server` on; `open_socket` makes sockets that reach it."""
        self._selector = selector
        self._open_socket = open_socket
        self._ports = {listener: (server[0], server[1] + offset) for offset, listener in enumerate(listeners)}
        self._clients: dict[tuple[socket.socket, Address], _Client] = {}
        for listener in listeners:
            self._watch(listener, partial(self._from_listener, listener))

    def _from_listener(self, listener: socket.socket) -> None:
        with suppress(OSError):  # UDP may lose a datagram; no client's trouble may stop the others.
            data, address = listener.recvfrom(_ANY_SIZE)
            if _is_safe(data):
                client = self._clients.get((listener, address)) or self._admit(listener, address)
                client.inner.sendto(data, self._ports[listener])

    def _admit(self, listener: socket.socket, address: Address) -> _Client:
        if len(self._clients) >= MOST_CLIENTS:
            self._drop(self._least_needed())
        client = self._clients[listener, address] = _Client(address, listener, self._open_socket())
        self._watch(client.inner, partial(self._from_server, client))
        return client

    def _least_needed(self) -> _Client:
        """The first that the server never seated, or else the one that it has not spoken to for longest."""
        return min(self._clients.values(), key=lambda client: client.seat is not None)

    def _from_server(self, client: _Client) -> None:
        try:
            data, source = client.inner.recvfrom(_ANY_SIZE)
            key = client.listener, client.address
            self._clients[key] = self._clients.pop(key)
            if source == self._ports[client.listener]:
                client.listener.sendto(data, client.address)
                return
            client.seat = source
            (client.outer or self._open_outer(client)).send(data)
        except ConnectionRefusedError:
            self._drop(client)
        except OSError:
            pass

    def _open_outer(self, client: _Client) -> socket.socket:
        client.outer = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._watch(client.outer, partial(self._from_client, client))
        client.outer.bind((client.listener.getsockname()[0], 0))
        client.outer.connect(client.address)  # Connected, it hears nobody else and learns when the client has gone.
        return client.outer

    def _from_client(self, client: _Client) -> None:
        assert client.outer and client.seat
        try:
            if _is_safe(data := client.outer.recv(_ANY_SIZE)):
                client.inner.sendto(data, client.seat)
        except ConnectionRefusedError:
            self._drop(client)
        except OSError:
            pass

    def _drop(self, client: _Client) -> None:
        """Close a client's sockets, which is how the server learns that it has gone."""
        del self._clients[client.listener, client.address]
        for sock in filter(None, (client.inner, client.outer)):
            self._selector.unregister(sock)
            sock.close()

    def _watch(self, sock: socket.socket, callback: Callable[[], None]) -> None:
        sock.setblocking(False)
        self._selector.register(sock, selectors.EVENT_READ, callback)


def _is_safe(datagram: bytes) -> bool:
    return 0 < len(datagram) <= LONGEST_COMMAND
