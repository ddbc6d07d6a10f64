from contextlib import closing
from types import SimpleNamespace

import pytest

from touchline.core.errors import InputError
from touchline.rcssserver.launch import is_seeded, start_server


@pytest.mark.parametrize("kind", ["embedded", "udp", pytest.param("native", marks=pytest.mark.needs("rcssserver"))])
def test_a_kind_is_called_seeded_just_if_its_trainer_can_seed_it(kind):
    with closing(start_server(kind, {"coach": "true"}, notify=print)) as server, server.open_socket() as trainer:
        host, port = server.address
        trainer.settimeout(60)
        trainer.sendto(b"(init (version 19))\0", (host, port + 1))
        trainer.sendto(b"(seed 1)\0", trainer.recvfrom(8192)[1])
        while not (reply := trainer.recv(8192)).startswith((b"(ok", b"(error")):
            pass
    assert reply.startswith(b"(ok seed)") == is_seeded(kind)


def test_an_unknown_kind_is_refused():
    with pytest.raises(InputError, match="native or container"):
        start_server("docker", {}, notify=print)


def test_on_windows_even_our_own_live_server_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr("touchline.rcssserver.server.os", SimpleNamespace(name="nt"))
    with pytest.raises(InputError, match="WSL 2"):
        start_server("udp", {}, notify=print)
