"""Half Field Offense's measure of how open a shot or a pass is: the widest angle that no opponent blocks."""

import numpy as np
from numpy.typing import NDArray

from touchline.core.bits import pop_lowest
from touchline.core.kernel import kernel
from touchline.soccer.geometry import along, angle_at, bearing, direction, length, unit
from touchline.soccer.physics import GOAL_CENTER, GOAL_HALF_WIDTH

PASS_ARC = 90.0  # degrees round a teammate within which an opening is sought
_BLOCKED = 0.5425  # metres to each side of an opponent: half its reach

Points = NDArray[np.complex128]


@kernel
def goal_opening(shooter: complex, points: Points, opponents: int) -> float:
    """The widest gap between the posts of the right goal, in degrees. `opponents` has a bit for each of `points` that
    is one."""
    left, right = GOAL_CENTER - GOAL_HALF_WIDTH * 1j, GOAL_CENTER + GOAL_HALF_WIDTH * 1j
    middle = unit(unit(left - shooter) + unit(right - shooter))
    return _widest_gap(shooter, middle, angle_at(left, shooter, right) / 2, np.inf, points, opponents)


@kernel
def pass_opening(passer: complex, mate: complex, points: Points, opponents: int) -> float:
    """The widest gap within PASS_ARC round a teammate. Opponents beyond the teammate block nothing."""
    return _widest_gap(passer, unit(mate - passer), PASS_ARC / 2, length(mate - passer), points, opponents)


@kernel
def _widest_gap(origin: complex, middle: complex, half: float, depth: float, points: Points, opponents: int) -> float:
    """Sweep across the arc of ±`half` degrees round the unit vector `middle`, from one shadow to the next."""
    edge, widest = -half, 0.0
    while edge < half:
        start, end, waiting = half, half, opponents
        while waiting:
            i, waiting = pop_lowest(waiting)
            offset = along(complex(points[i]) - origin, middle)
            centre, spread = direction(offset), bearing(length(offset), _BLOCKED)
            if length(offset) < depth and centre + spread > edge and centre - spread < start:
                start, end = centre - spread, centre + spread
        edge, widest = end, max(widest, start - edge)
    return widest
