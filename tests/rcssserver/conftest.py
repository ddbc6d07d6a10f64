"""The official server under test, native and in a container, and a few ways to talk to it."""

import os
import socket
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import pytest

from touchline.rcssserver.container import start_container
from touchline.rcssserver.launcher.engine import find_engine
from touchline.rcssserver.launcher.image import build_image
from touchline.rcssserver.native import find_server, start_native

# No test waits this long unless it is about to fail.
PATIENCE = 30.0


@pytest.fixture(scope="session")
def image():
    """An image of the installed server, under a name of its own so that the user's is left alone."""
    name = f"localhost/touchline-test-{os.getpid()}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(Path(__file__).with_name("containers.conf")))
        build_image(find_engine(), find_server(), name)
        yield name
        subprocess.run(["podman", "rmi", "--no-prune", name], check=True, capture_output=True)


@pytest.fixture
def containers(image):
    """Lists the containers of the test image, running or not."""

    def names():
        listing = subprocess.check_output(["podman", "ps", "--all", "--format", "{{.Image}} {{.Names}}"], text=True)
        return [line for line in listing.splitlines() if line.startswith(image)]

    return names


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary folder of the servers that a test starts."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture(
    params=[
        pytest.param("native", marks=pytest.mark.needs("rcssserver")),
        pytest.param("container", marks=pytest.mark.needs("rcssserver", "podman")),
    ]
)
def start(request, scratch):
    """`start_native`, then `start_container`. Afterwards neither may have left anything."""
    if request.param == "native":
        yield partial(start_native)
    else:
        containers = request.getfixturevalue("containers")
        yield partial(start_container, image=request.getfixturevalue("image"))
        _eventually(lambda: not containers())
    _eventually(lambda: not list(scratch.iterdir()))


def _eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


@pytest.fixture
def eventually():
    """Waits for a condition to hold, and gives its value."""
    return _eventually


class Client:
    def __init__(self, sock, address):
        self.socket, self.address = sock, address
        sock.settimeout(PATIENCE)

    def send(self, text):
        self.socket.sendto(text.encode() + b"\0", self.address)

    def expect(self, start):
        """Skip to the next message that starts so, and send to its sender from now on."""
        while True:
            data, self.address = self.socket.recvfrom(65536)
            if data.startswith(start.encode()):
                return data.decode().rstrip("\0\n")

    def ask(self, text, start=""):
        self.send(text)
        return self.expect(start)


@pytest.fixture
def connect():
    """Makes a client of an address, with an ordinary socket unless it is given one from the server."""
    clients = []

    def make(address, sock=None, *, trainer=False):
        if sock is None:
            sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            sock.bind(("127.0.0.1", 0))
        clients.append(Client(sock, (address[0], address[1] + trainer)))
        return clients[-1]

    yield make
    for client in clients:
        client.socket.close()
