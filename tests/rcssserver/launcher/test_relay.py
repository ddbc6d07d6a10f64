"""The relay, between plain sockets that play the server and its clients."""

import selectors
from types import SimpleNamespace

import pytest

from touchline.rcssserver.launcher import relay
from touchline.rcssserver.ports import bind_ports


@pytest.fixture
def rig(connect):
    ports, listeners = bind_ports("127.0.0.1", None, 2), bind_ports("127.0.0.1", None, 2)
    server = ports[0].getsockname()
    with selectors.DefaultSelector() as selector:
        relay.Relay(selector, listeners, server, lambda: bind_ports("127.0.0.1", None, 1)[0])

        def carry():
            ((key, _),) = selector.select(30)
            key.data()

        players, coaches = (connect(server, port) for port in ports)

        def seat(client):
            """Join a client, and give the server's new socket for it."""
            client.send("(init)")
            carry()
            players.expect("(init)")
            own = connect(players.address)
            own.send("(welcome)")
            carry()
            client.expect("(welcome)")
            return own

        yield SimpleNamespace(
            public=listeners[0].getsockname(),
            players=players,
            coaches=coaches,
            carry=carry,
            seat=seat,
            selector=selector,
        )
        for key in list(selector.get_map().values()):
            key.fileobj.close()


def test_each_client_is_answered_from_a_new_port_that_leads_to_its_own_seat(rig, connect):
    clients = [connect(rig.public), connect(rig.public)]
    seats = [rig.seat(client) for client in clients]
    assert len({rig.public, *(client.address for client in clients)}) == 3
    for number, (client, seat) in enumerate(zip(clients, seats, strict=True)):
        client.send(f"(dash {number})")
        rig.carry()
        assert seat.expect("") == f"(dash {number})"


def test_a_refusal_comes_from_the_port_that_was_asked(rig, connect):
    trainer = connect(rig.public, trainer=True)
    asked = trainer.address
    trainer.send("(init)")
    rig.carry()
    rig.coaches.expect("(init)")
    rig.coaches.send("(error)")
    rig.carry()
    assert (trainer.expect(""), trainer.address) == ("(error)", asked)


def test_only_datagrams_that_fit_the_servers_buffer_pass(rig, connect):
    client = connect(rig.public)
    seat = rig.seat(client)
    for address, receiver in (rig.public, rig.players), (client.address, seat):
        for size in 0, 8192, 60000, 8191:
            client.socket.sendto(b"x" * size, address)
            rig.carry()
        assert len(receiver.expect("")) == 8191


def test_the_server_learns_when_a_client_has_gone(rig, connect):
    client = connect(rig.public)
    seat = rig.seat(client)
    seat.socket.connect(seat.address)
    client.socket.close()
    seat.socket.send(b"(see)")
    rig.carry()
    rig.carry()
    seat.socket.send(b"(see)")
    with pytest.raises(ConnectionRefusedError):
        seat.socket.recv(99)
    assert len(rig.selector.get_map()) == 2


def test_a_crowd_of_strangers_takes_no_seat_and_few_sockets(rig, connect, monkeypatch):
    monkeypatch.setattr(relay, "MOST_CLIENTS", 5)
    client = connect(rig.public)
    seat = rig.seat(client)
    for _ in range(20):
        connect(rig.public).send("(hello)")
        rig.carry()
    client.send("(dash 100)")
    rig.carry()
    assert seat.expect("") == "(dash 100)"
    assert (
        len(rig.selector.get_map()) == 2 + 5 + 1
    )  # The listeners, one for each client, and the seated one's new port.
