"""Recording on a disk that fills up: a small tmpfs, which only the command's own mount namespace sees."""

import subprocess
import threading
from contextlib import suppress

import pytest

from touchline.rcssserver.ports import bind_ports

pytestmark = pytest.mark.needs("unshare", "mount")
NATIVE = pytest.param("native", marks=pytest.mark.needs("rcssserver"))


@pytest.fixture
def record(command, tmp_path):
    """Run a command that records on the small disk. Its output ends with the sizes and names of the files there."""
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "mount", "-t", "tmpfs", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("this account may not mount a tmpfs")
    script = 'mount -t tmpfs -o size=100k none "$0"; "$@" --record "$0"; code=$?; stat -c "%s %n" "$0"/*; exit $code'

    def run(*arguments):
        line = [*private, "sh", "-c", script, tmp_path, *command, *arguments]
        return subprocess.run(line, capture_output=True, text=True, timeout=600)

    return run


@pytest.mark.parametrize("kind", ["udp", NATIVE])
def test_play_fails_and_claims_only_the_decisions_that_it_kept(record, kind):
    done = record("play", "keepaway-3v2", "--policy", "hold", "--games", "3", "--server", kind)
    assert done.returncode == 1 and "No space left on device" in done.stderr
    assert "Starting another" not in done.stderr and ".rcg" in done.stdout
    # Removing the server's private folder may have made room for the decisions.
    sizes = [int(line.split()[0]) for line in done.stdout.splitlines() if line.endswith(".npz")]
    assert all(sizes) and (sizes or "are kept" not in done.stderr)


@pytest.mark.parametrize("kind", ["embedded", NATIVE])
def test_a_server_stops_and_names_the_folder(record, kind, tmp_path, port):
    over = threading.Event()

    def kick_off():
        """As a monitor, once the server is there."""
        with bind_ports("127.0.0.1", None, 1)[0] as monitor:
            monitor.settimeout(0.1)
            while not over.is_set():
                monitor.sendto(b"(dispinit version 5)\0", ("127.0.0.1", port))
                with suppress(TimeoutError):
                    monitor.sendto(b"(dispstart)\0", monitor.recvfrom(8192)[1])
                    over.wait()

    threading.Thread(target=kick_off).start()
    try:
        done = record("server", "--server", kind, "--port", str(port), "--set", "simulator_step=10")
    finally:
        over.set()
    assert done.returncode == 1 and f"The logs in {tmp_path} are cut short: No space left" in done.stderr
