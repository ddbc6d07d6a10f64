"""The container engine: which one is there, and how a container of its can be closed yet reached."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal, NamedTuple

from touchline.core.errors import InputError, TouchlineError

# All servers share one internal network, since Docker's default address pools hold only about 30.
INTERNAL_NETWORK = "touchline"
_PATIENCE = 120.0
_OTHERWISE = "or use --server native or embedded."


class Engine(NamedTuple):
    """Podman or Docker. We use only commands that mean the same to both."""

    program: str
    # none: no network but its own, which we enter to make sockets, as for a native server.
    # internal: a bridge that only this machine is on, for an engine whose namespaces belong to root when we do not.
    # host: not closed, for an engine that keeps its containers in a virtual machine.
    network: Literal["none", "internal", "host"]
    as_us: list[str]  # The options that make the container's files and process ours.

    @property
    def name(self) -> str:
        return Path(self.program).name

    def run(self, *arguments: str) -> str:
        """Run one of the engine's commands and return what it printed. A failure is raised in the engine's words."""
        return _run(self.program, *arguments)

    def has_image(self, image: str) -> bool:
        """Whether the image is on this machine. No registry is asked."""
        try:
            self.run("image", "inspect", "--format", "{{.Id}}", "--", image)
        except TouchlineError as error:
            if any(words in str(error).lower() for words in ("no such image", "image not known", "reference")):
                return False
            raise
        return True

    def make_internal_network(self) -> None:
        """Create the servers' network unless it is there. It stays, since another server may be about to join it."""
        if INTERNAL_NETWORK not in self.run("network", "ls", "--format", "{{.Name}}").split():
            self.run("network", "create", "--internal", INTERNAL_NETWORK)
        if self.run("network", "inspect", "--format", "{{.Internal}}", INTERNAL_NETWORK) != "true":
            raise InputError(
                f"{self.name} has a network called {INTERNAL_NETWORK} that is open to other machines. "
                f"Remove it with `{self.name} network rm {INTERNAL_NETWORK}`."
            )


def find_engine() -> Engine:
    """Podman if it is installed on Linux, or else Docker. One that cannot run a server is refused."""
    linux = sys.platform == "linux"
    # A rootless engine's user 0 is the account that runs it.
    as_root = ["--user", "0:0"]
    podman, docker = shutil.which("podman"), shutil.which("docker")
    if podman and linux:
        return Engine(os.path.abspath(podman), "none", as_root)
    if podman and (not docker or os.path.samefile(docker, podman)):
        raise InputError(
            "Outside Linux, Podman runs containers in a virtual machine that passes on only ports named in advance, "
            f"and rcssserver answers each client from a new one. Use Docker Desktop with host networking, {_OTHERWISE}"
        )
    if not docker:
        raise InputError(f"Neither podman nor docker is on PATH. Install one, {_OTHERWISE}")
    docker = os.path.abspath(docker)
    try:
        info = json.loads(_run(docker, "info", "--format", "{{json .}}"))
        # Some versions report a missing daemon only here, and exit with 0.
        if errors := info.get("ServerErrors"):
            raise TouchlineError(" ".join(errors))
    except TouchlineError as error:
        raise TouchlineError(f"{error}\nStart Docker and let this account use it, or install Podman.") from None
    if docker.startswith("/snap/") or info.get("DockerRootDir", "").startswith("/var/snap/"):
        raise InputError(
            "This Docker is the Snap package, which neither sees the server's temporary folder nor starts a container "
            f"with no-new-privileges. Install Podman or Docker's own package, {_OTHERWISE}"
        )
    if not linux or "Docker Desktop" in info["OperatingSystem"]:
        return Engine(docker, "host", as_root)
    if "name=rootless" in (info["SecurityOptions"] or ()):
        return Engine(docker, "none", as_root)
    as_account = ["--user", f"{os.geteuid()}:{os.getegid()}", "--userns", "host"]
    return Engine(docker, "none" if os.geteuid() == 0 else "internal", as_account)


def _run(program: str, *arguments: str) -> str:
    command = f"`{Path(program).name} {arguments[0]}`"
    try:
        done = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise TouchlineError(f"{command} did not finish in {_PATIENCE:.0f} seconds. Is the engine stuck?") from None
    if done.returncode:
        raise TouchlineError(f"{command} failed: {done.stderr.strip()[-1000:]}")
    return done.stdout.strip()
