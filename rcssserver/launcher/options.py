"""The official server's options: writing them as it reads them, and explaining the ones that it refuses."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path

from touchline.core.errors import InputError

_NAME = re.compile(r"(server|player|CSVSaver)::\w+", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_SWITCHES = {"true": True, "on": True, "false": False, "off": False}
_PORTS = ("server::port", "server::coach_port", "server::olcoach_port")
_LOGS = ("game", "text", "keepaway")
_LOG_FOLDERS = tuple(f"server::{log}_log_dir" for log in _LOGS)
_LOG_SWITCHES = tuple(f"server::{log}_logging" for log in _LOGS)


def complete(options: Mapping[str, str], *, logging: bool) -> dict[str, str]:
    """The options under their full names, over our defaults: one player type, and logs only if they will be kept."""
    settings = {"player::player_types": "1"} | dict.fromkeys(_LOG_SWITCHES, str(logging).lower())
    for given, value in options.items():
        name = given if "::" in given else f"server::{given}"
        if not _NAME.fullmatch(name):
            raise InputError(f"{given!r} is not an option of rcssserver. `rcssserver server::help` lists them.")
        if name in _PORTS:
            raise InputError(f"The server's {given} cannot be set as an option. Use --port; the coaches' ports follow.")
        if name in _LOG_FOLDERS or (name in _LOG_SWITCHES and is_on(value) and not logging):
            raise InputError(f"The server's logs go to the folder named by --record. Use that in place of {given}.")
        settings[name] = _literal(given, value.strip())
    return settings


def with_ports(settings: Mapping[str, str], port: int) -> str:
    """The text of a configuration file for a server whose ports begin at `port`."""
    ports = {name: str(port + offset) for offset, name in enumerate(_PORTS)}
    return "".join(f"{name} = {value}\n" for name, value in {**settings, **ports}.items())


def is_on(value: str) -> bool:
    """Whether the server reads a value as a switch that is on."""
    return _SWITCHES.get(value.lower(), value == "1")


def check_accepted(output: str, settings: Mapping[str, str], folder: Path) -> None:
    """Raise InputError if the server's output shows that it refused an option, or rounded one."""
    if "warning: while parsing" not in output and "\nUsage:" not in output:
        return
    # It names the culprit only among server:: options. But before it reads ours, it writes out all that it has.
    text = "".join(path.read_text(errors="replace") for path in folder.glob("*.conf"))
    defaults = {_short(known): value for known, value in re.findall(r"^(\w+::\w+) = (.*)$", text, re.MULTILINE)}
    for name, value in settings.items():
        if (short := _short(name)) not in defaults:
            close = difflib.get_close_matches(short, defaults, n=1)
            way_out = f"Did you mean {close[0]}?" if close else "`rcssserver server::help` lists them."
            raise InputError(f"rcssserver has no option called {short}. {way_out}")
        default = defaults[short]
        if default in _SWITCHES:
            wanted, fits = "true or false", value.lower() in (*_SWITCHES, "0", "1")
        elif not _NUMBER.fullmatch(default):
            wanted, fits = "text (put a number in quotes)", value[0] in "'\""
        elif not _NUMBER.fullmatch(value):
            wanted, fits = "a number", False
        else:
            wanted, fits = "a whole number of up to nine digits", f'while parsing "{name}"' not in output
        if not fits:
            raise InputError(f"The server's option {short} takes {wanted}, not {value}. Its default is {default}.")


def _short(name: str) -> str:
    return name.removeprefix("server::")


def _literal(name: str, value: str) -> str:
    """Numbers and switches as they are; anything else in quotes, so that it cannot be read as further options."""
    if value.lower() in _SWITCHES or _NUMBER.fullmatch(value):
        return value
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    quote = '"' if "'" in value else "'"
    if quote in value or value.endswith("\\") or not value.isprintable():
        raise InputError(
            f"rcssserver cannot read {value!r} for {name}. Write it on one line, with one kind of quote at most "
            "and no backslash at the end."
        )
    return quote + value + quote
