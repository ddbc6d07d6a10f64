"""One process of the official server, as its supervisor starts, reads, pauses and stops it."""

import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from touchline.rcssserver.launcher.namespace import Namespace, die_with_parent
from touchline.rcssserver.log_files import OPTIONS_FILE
from touchline.rcssserver.ports import LOOPBACK

_KEPT_OUTPUT = 16384
_LOGS_CLOSED = "Saving Results"
# Linux's numbers for nanosleep, clock_nanosleep and restart_syscall.
_SLEEP_CALLS = {"x86_64": ("35", "230", "219"), "aarch64": ("101", "115", "128")}


class ServerProcess:
    """rcssserver as our child, in a network of its own where the system allows that."""

    def __init__(self, program: str, folder: Path) -> None:
        self.program = program
        self.folder = folder
        self.host = LOOPBACK  # The server's address, to sockets from `open_socket`.
        self.own_host = LOOPBACK  # The address of those sockets.
        self.namespace: Namespace | None = None
        self.exposed: str | None = None  # Why the server cannot be closed, if so.
        self.pid: int | None = None  # The server itself, if it is a process of this machine.
        self.child: subprocess.Popen[bytes] | None = None
        self._output = b""
        self._paused = False

    def prepare(self) -> None:
        """Make the server's network."""
        try:
            self.namespace = Namespace.create()
        except OSError as error:
            self.exposed = str(error)

    def start(self) -> None:
        """Start the server on the options file in its folder."""
        environment = os.environ | {"RCSS_CONF_DIR": str(self.folder)}
        self.pid = self._spawn([self.program, f"include={OPTIONS_FILE}"], signal.SIGKILL, environment)

    def locate(self) -> bool:
        """Whether we know yet how to reach the server."""
        return True

    def open_socket(self) -> socket.socket:
        """A bound UDP socket that reaches the server."""
        sock = self.namespace.open_socket() if self.namespace else socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        sock.bind((self.own_host, 0))
        return sock

    def read_output(self, timeout: float = 0.0) -> bool:
        """Take in what the server has printed, waiting up to `timeout` for it. False once it can print no more."""
        assert self.child and self.child.stdout
        while select.select([self.child.stdout], [], [], timeout)[0]:
            if not (data := os.read(self.child.stdout.fileno(), _KEPT_OUTPUT)):
                return False
            self._output = (self._output + data)[-_KEPT_OUTPUT:]
            timeout = 0.0
        return True

    @property
    def output(self) -> str:
        """The end of what the server has printed."""
        return self._output.decode(errors="replace")

    def ending(self) -> str | None:
        """None while the server runs; then how it ended."""
        assert self.child
        if (status := self.child.poll()) is None:
            return None
        self.read_output()
        return self._signalled(-status) if status < 0 else f"exited with status {status}"

    def pause_if_idle(self, port: int) -> bool:
        """Pause the server if it has no client, and wake it if one asks to join. Returns whether it is now paused.

        In synch mode a server with nobody to wait for steps as fast as it can. Each client has a connected socket of
        the server's, and a request to join waits in the queue of one of its three ports: the kernel's table shows both.
        """
        with suppress(OSError):
            if self.pid and not self.exposed:
                rows = [line.split() for line in Path(f"/proc/{self.pid}/net/udp").read_text().splitlines()[1:]]
                idle = all(
                    remote.endswith(":0000")
                    and (queues.endswith(":00000000") or not 0 <= int(local[-4:], 16) - port < 3)
                    for _, local, remote, _, queues, *_ in rows
                )
                if idle != self._paused:
                    os.kill(self.pid, signal.SIGSTOP if idle else signal.SIGCONT)
                    self._paused = idle
        return self._paused

    def close_logs(self) -> None:
        """Have the server finish and name its logs."""
        if not self.child or self.ending():
            return
        self._interrupt()
        # After its logs the server may wait another 1.25 s for its clients, so we go by its word, not by its exit.
        deadline = time.monotonic() + 2.0
        while _LOGS_CLOSED not in self.output and time.monotonic() < deadline and self.read_output(0.05):
            pass

    def kill(self) -> None:
        """End the server and any teams that it started."""
        if self.child:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()

    def _spawn(self, command: Sequence[str], orphaned: signal.Signals, environment: Mapping[str, str]) -> int:
        import resource  # Windows has none, and must still be able to import this file.

        def settle() -> None:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if self.namespace:
                self.namespace.enter()
            die_with_parent(orphaned)

        self._output = b""
        self.child = subprocess.Popen(
            command,
            cwd=self.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
            preexec_fn=settle,
        )
        return self.child.pid

    def _interrupt(self) -> None:
        """Signal the server while it sleeps.

        It closes its logs inside the signal handler, which crashes it or tears a record if it was writing one.
        """
        assert self.pid
        with suppress(OSError):
            _freeze_asleep(self.pid)
        with suppress(OSError):
            os.kill(self.pid, signal.SIGTERM)
            os.kill(self.pid, signal.SIGCONT)

    @staticmethod
    def _signalled(number: int) -> str:
        return f"was ended by signal {number} ({signal.strsignal(number)})"


def _freeze_asleep(pid: int) -> None:
    """Pause a process again and again until it is caught in a sleep, for half a second at most."""
    calls = _SLEEP_CALLS.get(os.uname().machine)
    deadline = time.monotonic() + 0.5
    while calls and time.monotonic() < deadline:
        os.kill(pid, signal.SIGSTOP)
        if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T"):
            if Path(f"/proc/{pid}/syscall").read_text().split()[0] in calls:
                return
            os.kill(pid, signal.SIGCONT)
        time.sleep(0.0002)
