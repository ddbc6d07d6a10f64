"""The official options that the embedded server honours, and the values that each may take."""

import difflib
import math
from collections.abc import Mapping

from touchline.core.errors import InputError
from touchline.protocol.messages.official import PLAYER_PARAM, SERVER_PARAM
from touchline.soccer.params import DEFAULTS

HONOURED: dict[str, float] = {**DEFAULTS, "synch_mode": 0, "simulator_step": 100, "synch_offset": 60}

_SWITCHES = ("synch_mode", "fullstate_l", "fullstate_r")
_WORDS = {"true": 1.0, "on": 1.0, "false": 0.0, "off": 0.0}
_ANY, _SHARE, _SIZE = (0.0, 1e9), (0.0, 1.0), (0.001, 100.0)
_RANGES = {
    **dict.fromkeys(("ball_rand", "player_rand", "kick_rand", "catch_probability"), _SHARE),
    **dict.fromkeys(("ball_decay", "player_decay", "quantize_step", "quantize_step_l"), _SHARE),
    **dict.fromkeys(("side_dash_rate", "back_dash_rate"), _SHARE),
    **dict.fromkeys(("ball_speed_max", "player_speed_max", "kickable_margin", "tackle_width"), _SIZE),
    **dict.fromkeys(("ball_size", "player_size"), (0.001, 3.0)),
    "tackle_cycles": (0.0, 1000.0),  # the next game waits for a player to get up
    "stamina_capacity": (-1.0, 1e9),  # below zero it is unlimited
    "simulator_step": (1.0, 60_000.0),
}


def read_options(options: Mapping[str, str]) -> dict[str, float]:
    """The value of every honoured option. Any other is accepted only at the value that the server announces for it."""
    values = dict(HONOURED)
    for given, text in options.items():
        name = given.removeprefix("server::").removeprefix("player::")
        if name in HONOURED:
            values[name] = _value(name, str(text))
        elif name in ("port", "coach_port", "olcoach_port"):
            raise InputError(f"{name} is not set as an option. Use --port; the trainer's port is the next one.")
        elif fixed := SERVER_PARAM.get(name) or PLAYER_PARAM.get(name):
            if _number(str(text)) != _number(fixed) and str(text).strip('"') != fixed.strip('"'):
                raise InputError(
                    f"The embedded server does not honour {name}={text}: it is always {fixed} there. "
                    "Leave it out, or use --server native."
                )
        else:
            near = difflib.get_close_matches(name, HONOURED, n=1)
            way_out = f"Did you mean {near[0]}?" if near else f"It honours {', '.join(sorted(HONOURED))}."
            raise InputError(f"The embedded server has no option {given!r}. {way_out}")
    return values


def _value(name: str, text: str) -> float:
    value = _number(text)
    low, high = _RANGES.get(name, _ANY)
    if name in _SWITCHES and value not in (0, 1):
        raise InputError(f"{name} must be true or false, not {text!r}.")
    if not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {text!r}.")
    return value


def _number(text: str) -> float:
    try:
        return float(_WORDS.get(text.strip().lower(), text))
    except ValueError:
        return math.nan
