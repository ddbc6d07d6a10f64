"""`touchline doctor`."""

import os
import shutil
import sys
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING

from touchline import __version__
from touchline.core.cache import cache_folder
from touchline.core.errors import TouchlineError
from touchline.scripts.options import Image

if TYPE_CHECKING:
    from touchline.rcssserver.launcher.official import OfficialServer

_MONITOR_PAGE = "https://github.com/rcsoccersim/rcssmonitor"


def doctor(image: Image = None) -> None:
    """Say what is installed, and what to do about what isn't.

    Each kind of official server is really started. The exit status is 0 whatever it finds.
    """
    checks: dict[str, Callable[[], str]] = {
        "embedded": _embedded,
        "native": _native,
        "container": lambda: _container(image),
        "monitor": _monitor,
    }
    for name, check in checks.items():
        try:
            verdict, finding = "ready", check()
        except TouchlineError as error:
            verdict, finding = "not ready", str(error)
        print(f"{name:<11}{verdict:<11}{textwrap.indent(finding, ' ' * 22).lstrip()}", flush=True)


def _embedded() -> str:
    cache_folder()
    return f"touchline {__version__} on Python {sys.version.split()[0]}. It needs nothing else."


def _native() -> str:
    from touchline.rcssserver.native import find_server, start_native

    with start_native({}, notify=lambda _: None) as server:
        return _describe(server, f"at {find_server()}")


def _container(image: str | None) -> str:
    from touchline.rcssserver.container import start_container
    from touchline.rcssserver.launcher.engine import find_engine
    from touchline.rcssserver.launcher.image import DEFAULT_IMAGE

    with start_container({}, image=image, notify=lambda _: None) as server:
        return _describe(server, f"in {image or DEFAULT_IMAGE}, under {find_engine().name}")


def _describe(server: "OfficialServer", place: str) -> str:
    lines = [f"rcssserver {server.version} {place}.", server.warning or "It is closed to other machines."]
    if not server.version.startswith("19."):
        lines.append("touchline is written for version 19: install that one.")
    return "\n".join(lines)


def _monitor() -> str:
    if not (monitor := shutil.which("rcssmonitor")):
        raise TouchlineError(f"rcssmonitor is not on PATH. Only --watch uses it. Install it from {_MONITOR_PAGE}.")
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        raise TouchlineError(
            f"rcssmonitor is at {monitor}, but there is no display.\n"
            "Use a desktop or `ssh -X`, or watch from another machine with --watch --listen ADDRESS."
        )
    return f"rcssmonitor at {monitor}."
