"""From the `options` of a reset to the positions that the referee starts a game from."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from touchline.core.errors import InputError
from touchline.core.records import Records, new_records
from touchline.soccer.geometry import wrap
from touchline.soccer.params import DEFAULTS, make_params
from touchline.soccer.tasks import Setup
from touchline.soccer.tasks.referee import AT_THE_FEET, BALL, STAGING

UNSTAGED = new_records(STAGING, BALL + 1)


def split_options(options: Mapping[str, Any] | None, key: str = "", default: Any = None) -> tuple[dict[str, Any], Any]:
    """A reset's options without this one, and its value."""
    if not isinstance(options, Mapping | None):
        raise InputError(f"Give the options of reset as a dictionary, not {options!r:.80}.")
    others = dict(options or {})
    return others, others.pop(key, default)


def read_staging(options: Mapping[str, Any] | None, setup: Setup) -> Records:
    """Each key is `ball`, `goalie` or a team's role. A player is (x, y) or (x, y, facing), and a role a list of them.
    The ball is (x, y) or (x, y, vx, vy).

    What is left out starts as the seed has it, but if the learners are given, the ball lies by the first of them.
    """
    if not options:
        return UNSTAGED
    staging, roles = UNSTAGED.copy(), [seat.role for seat in setup.seats()]
    for key, given in split_options(options)[0].items():
        if key != "ball" and key not in setup.roles:
            raise InputError(f"reset has no option {key!r}. Give any of ball, {', '.join(setup.roles)}.")
        seats = [BALL] if key == "ball" else [seat for seat, role in enumerate(roles) if role == key]
        for seat, numbers in zip(seats, _rows(key, given, len(seats)), strict=True):
            _place(staging[seat], key, numbers, setup)
    placed = staging["pos"][:BALL][staging["is_placed"][:BALL]]
    apart = 2 * DEFAULTS["player_size"]
    for first, second in combinations(placed, 2):
        if round(abs(first - second), 6) < apart:
            raise InputError(f"Two players overlap at ({first.real:g}, {first.imag:g}). Keep them {apart:g} m apart.")
    if staging[0].is_placed and not staging[BALL].is_placed:
        holder, centre = staging[0].pos, (setup.region.left + setup.region.right) / 2
        way = (centre - holder) / abs(centre - holder) if holder != centre else 1
        staging[BALL].is_placed, staging[BALL].pos = True, holder + AT_THE_FEET * way
    return staging


def _rows(key: str, given: Any, count: int) -> list[list[float]]:
    is_one, lengths = key in ("ball", "goalie"), (2, 4) if key == "ball" else (2, 3)
    try:
        rows = [np.asarray(row, np.float64) for row in ([given] if is_one else given)]
        if len(rows) == count and all(row.ndim == 1 and len(row) in lengths and np.isfinite(row).all() for row in rows):
            return [row.tolist() for row in rows]
    except (TypeError, ValueError, OverflowError):
        pass
    form = "(x, y) or (x, y, vx, vy)" if key == "ball" else "(x, y) or (x, y, facing)"
    raise InputError(f"Give {key} as {form if is_one else f'a list of {count}, each {form}'}, not {given!r:.80}.")


def _place(given: Any, key: str, numbers: list[float], setup: Setup) -> None:
    region, (x, y, *rest) = setup.region, numbers
    room = min(x - region.left, region.right - x, region.half_width - abs(y))
    if room < (0.01 if key == "ball" else 0):  # a ball on the line is out
        raise InputError(
            f"({x:g}, {y:g}) for {key} is not inside the field, where x runs from {region.left:g} to {region.right:g} "
            f"and y from {-region.half_width:g} to {region.half_width:g}."
        )
    given.is_placed, given.pos = True, complex(x, y)
    if len(rest) == 1:
        given.is_turned, given.body = True, wrap(rest[0] % 360.0)
    elif rest:
        most = make_params(setup.server_options("noisy")).ball_speed_max
        if (speed := math.hypot(*rest)) > most:
            raise InputError(f"The ball cannot start at {speed:g} m a cycle. Its top speed is {most:g}.")
        given.is_moving, given.vel = True, complex(*rest)
