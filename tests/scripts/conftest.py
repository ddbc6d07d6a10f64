import pytest

from touchline.rcssserver.ports import bind_ports


@pytest.fixture
def port():
    """The first of three free ports."""
    sockets = bind_ports("127.0.0.1", None, 3)
    number = sockets[0].getsockname()[1]
    for sock in sockets:
        sock.close()
    return number
