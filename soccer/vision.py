"""The server's formulas of sight."""

import math

import numpy as np

from touchline.core.kernel import inline_kernel, kernel
from touchline.core.records import FULL, Record
from touchline.soccer.geometry import along, length, scale, series

# Beyond NEAR a sighting may lose its details, and beyond FAR it always does.
NEAR, FAR = 20.0, 40.0
FAR_FLAG = 45.0  # m; a flag beyond this says little about where its viewer is
SIGHT_RANGE = math.hypot(105.0, 68.0)
_ATANH = tuple(1 / (2 * n + 1) for n in range(8))
_EXP = tuple(1 / math.factorial(n) for n in range(8))


@kernel
def view_angle(params: Record, view: int) -> float:
    """The whole width of the cone: narrow, normal and wide are 2/3, 4/3 and 2 times `visible_angle`."""
    return params.visible_angle * (view + 1) * (2 / 3)


@kernel
def ignores_far_flags(params: Record, view: int) -> bool:
    """One of our players who sees all round has flags enough without the far ones."""
    return view_angle(params, view) >= 360.0


@kernel
def view_period(view: int) -> int:
    """The cycles from one sight to the next."""
    return view + 1


@kernel
def seen_distance(distance: float, step: float) -> float:
    """A distance as reported: rounded to `step` on a logarithmic scale, then to 0.1 m."""
    distance += 1e-10
    step = max(step, 1e-12)
    # The logarithm, good to 1e-13 and the same on every platform.
    twos = (np.float64(distance * math.sqrt(2)).view(np.int64) >> 52) - 1023
    rest = np.int64(np.float64(distance).view(np.int64) - (twos << 52)).view(np.float64)  # from √½ to √2
    s = (rest - 1.0) / (rest + 1.0)
    log = twos * math.log(2) + 2 * s * series(_ATANH, s * s)
    return np.rint(distance * series(_EXP, np.rint(log * (1 / step)) * step - log) * 10.0) / 10.0


@kernel
def reduced_chance(seen: float) -> float:
    """The chance that a sighting at this reported distance has only its distance and direction."""
    return (seen - NEAR) / (FAR - NEAR)


@inline_kernel
def seen_changes(seen: float, offset: complex, relative_vel: complex) -> tuple[float, float]:
    """The rates at which distance and direction change, as reported of something whose reported distance is `seen`."""
    distance = length(offset)
    rates = scale(along(relative_vel, offset), 1 / (distance * distance) if distance > 0 else 0.0)
    dist_change = np.rint(seen * 10.0) * np.rint(rates.real * 50.0) / 500.0 + 0.0
    return dist_change, np.rint(math.degrees(rates.imag) * 10.0) / 10.0 + 0.0


@kernel
def add_changes(sighting: Record, offset: complex, relative_vel: complex) -> None:
    """Complete a sighting whose `dist` is set."""
    sighting.form = FULL
    sighting.dist_change, sighting.dir_change = seen_changes(sighting.dist, offset, relative_vel)


@kernel
def relative_velocity(sighting: Record, towards: complex) -> complex:
    """The inverse of `add_changes`, given the unit vector towards the object."""
    return complex(sighting.dist_change, math.radians(sighting.dir_change) * sighting.dist) * towards
