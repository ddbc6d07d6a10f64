"""Telling which code made a run. A release's number misses edits, the user's own modules and the libraries."""

import hashlib
import inspect
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import touchline

_PLAYING = ("core", "soccer", "agents", "rcssserver/embedded", "learning", "experiments/gym")


@cache
def build() -> str:
    """Names this install's code for playing and learning, and its numerical libraries."""
    folders = [Path(root, part) for part in _PLAYING for root in touchline.__path__]
    texts = (path.read_text(encoding="utf-8") for folder in folders for path in sorted(folder.rglob("*.py")))
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scipy"))
    return f"code {_digest(''.join(texts))}, {libraries}"


def users_code(modules: Iterable[str]) -> dict[str, str]:
    """A digest of each of these modules that is not touchline's."""
    return {name: _of_module(import_module(name)) for name in modules if name.partition(".")[0] != "touchline"}


@cache
def _of_module(module: ModuleType) -> str:
    """Read once, since the process goes on with what it imported however the file changes."""
    with suppress(OSError, TypeError):
        return _digest(inspect.getsource(module))
    return ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
