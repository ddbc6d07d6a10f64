"""The official server in a container, as its supervisor sees it."""

import csv
import io
import os
import shlex
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from touchline.core.errors import TouchlineError
from touchline.rcssserver.launcher.engine import INTERNAL_NETWORK, Engine
from touchline.rcssserver.launcher.namespace import Namespace
from touchline.rcssserver.launcher.process import ServerProcess
from touchline.rcssserver.log_files import OPTIONS_FILE

_MOUNT = "/touchline"
_WHERE = "{{.State.Pid}} {{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"


class ContainerProcess(ServerProcess):
    """rcssserver in a container that has its private folder mounted. Our child is the engine's client."""

    def __init__(self, engine: Engine, image: str, folder: Path) -> None:
        super().__init__(engine.program, folder)
        self.engine = engine
        self.image = image
        self.name = f"touchline-{os.urandom(6).hex()}"
        self._removal = ["rm", "--force", "--volumes", self.name]

    def prepare(self) -> None:
        if self.engine.network == "host":
            self.exposed = "the engine keeps containers in a virtual machine, so this one shares the host's network"

    def start(self) -> None:
        # Creating is a step of its own, so that once there is something to remove, it can be removed by name.
        self.engine.run(
            *("create", "--name", self.name, "--pull", "never", "--stop-timeout", "0"),
            *("--network", INTERNAL_NETWORK if self.engine.network == "internal" else self.engine.network),
            *self.engine.as_us,
            *("--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--security-opt", "label=disable"),
            *("--mount", _csv("type=bind", f"source={self.folder}", f"target={_MOUNT}"), "--workdir", _MOUNT),
            *("--env", f"RCSS_CONF_DIR={_MOUNT}", "--entrypoint", "rcssserver"),
            *("--", self.image, f"include={OPTIONS_FILE}"),
        )
        # A container does not end with its client. If the supervisor itself is killed, this shell removes it.
        remove = shlex.join([self.engine.program, *self._removal])
        attach = shlex.join([self.engine.program, "start", "--attach", self.name])
        script = f"trap {shlex.quote(f'exec >/dev/null 2>&1; {remove}')} TERM; {attach} & wait $!"
        self._spawn(["/bin/sh", "-c", script], signal.SIGTERM, os.environ)

    def locate(self) -> bool:
        if self.engine.network == "host":
            return True
        pid, _, address = self.engine.run("container", "inspect", "--format", _WHERE, self.name).partition(" ")
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            # The number is the engine's word. Before we signal that process or enter its network, see that it is ours.
            if os.path.samefile(f"/proc/{pid}/cwd", self.folder):
                if self.engine.network == "none":
                    self.namespace = Namespace.of(pid)
                else:
                    self.host, self.own_host = address, _facing(address)
                self.pid = int(pid)
        return self.pid is not None

    def ending(self) -> str | None:
        ending = super().ending()
        # Engines report a signal as 128 more than its number.
        if ending and self.child and 128 < self.child.returncode < 128 + signal.NSIG:
            return self._signalled(self.child.returncode - 128)
        return ending

    def kill(self) -> None:
        with suppress(TouchlineError):  # It may never have been made.
            self.engine.run(*self._removal)
        if self.child:
            with suppress(subprocess.TimeoutExpired):
                self.child.wait(1.0)
        super().kill()

    def _interrupt(self) -> None:
        if self.pid:
            super()._interrupt()
        else:
            with suppress(TouchlineError):
                self.engine.run("kill", "--signal", "TERM", self.name)


def _facing(host: str) -> str:
    """Which of this machine's addresses leads to a host. Nothing is sent."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
        route.connect((host, 1))
        return route.getsockname()[0]


def _csv(*fields: str) -> str:
    """Both engines read --mount as a CSV row, which lets a path hold commas and colons."""
    row = io.StringIO()
    csv.writer(row).writerow(fields)
    return row.getvalue().removesuffix("\r\n")
