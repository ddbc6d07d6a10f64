"""The distance and direction of many targets at once, as the server would report them to one player.

A report is rounded, so it seldom needs double precision. All targets are first estimated in single precision, eight at
a time. The few whose estimate is too near an edge of the rounding to be sure of are then worked out by the exact
formulas, so the reports are always those of the exact formulas.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from touchline.core.kernel import kernel
from touchline.core.landmarks import N_LANDMARKS
from touchline.core.records import MAX_PLAYERS, Record, layout
from touchline.soccer.geometry import direction, length, series, whole_degrees, wrap
from touchline.soccer.vision import SIGHT_RANGE, seen_distance

_LANES = 8
_PLACES = math.ceil((1 + MAX_PLAYERS + N_LANDMARKS) / _LANES) * _LANES
# The first `movers` targets are the ball and the players, and the rest, up to `count`, are flags.
TARGETS = layout(
    **dict.fromkeys(("x", "y"), ("f8", _PLACES)),
    # The report. A distance of -1 marks a target that is out of view.
    **dict.fromkeys(("dist", "dir"), ("f8", _PLACES)),
    # The estimate, which each loop below refines in place.
    **dict.fromkeys(("dx", "dy", "range", "log", "bearing"), ("f4", _PLACES)),
    movers="i4",
    count="i4",
)

_F = np.float32
_NAN = _F(np.nan)
_TINY = _F(1e-18)  # gives the zero vector a direction and a logarithm
# Bounds on an estimate's error, each about twice the sum of its roundings: in degrees, and as a share of the distance.
_ANGLE_ERROR, _DISTANCE_ERROR = _F(2.5e-4), _F(3e-6)
_MOST_SHIFT = _F(0.05)  # of a logarithm by its rounding, beyond which the series for exp is too short


def _fit(function: Callable[[Any], Any], low: float, high: float) -> tuple[Any, ...]:
    """The eight coefficients of a polynomial that follows a function closely over this range."""
    return tuple(Chebyshev.interpolate(function, 7, (low, high)).convert(kind=Polynomial).coef.astype(_F))


_ATAN = _fit(lambda square: np.degrees(np.arctan(np.sqrt(square))) / np.sqrt(square), 0.0, 1.0)
_LOG = _fit(lambda x: np.log(1.5 + x), -0.5, 0.5)


@kernel
def report_targets(targets: Record, params: Record, pos: complex, face: float, half_cone: float) -> None:
    """Fill in `dist` and `dir` for a player at `pos`, whose head points along `face`."""
    ranges, logs, angles = targets.range, targets.log, targets.bearing
    # Short loops, one after another, keep more of the processor busy than one long one would.
    places = np.uint64((targets.count + _LANES - 1) & -_LANES)
    for i in range(places):
        targets.dx[i], targets.dy[i] = targets.x[i] - pos.real, targets.y[i] - pos.imag
    for i in range(places):
        x, y = abs(targets.dx[i]) + _TINY, abs(targets.dy[i])
        ranges[i], angles[i] = np.sqrt(x * x + y * y), (y - x) / (y + x)  # the tangent of the angle from a diagonal

    # Ranges become whole decimetres, or NaN where that is not sure.
    for i in range(places):
        bits = _F(ranges[i]).view(np.int32)
        exponent, mantissa = np.int32((bits >> 23) - 127), np.int32(bits & 0x7FFFFF | 0x3F800000).view(_F)
        logs[i] = _F(exponent) * _F(math.log(2)) + series(_LOG, mantissa - _F(1.5))
    movers, mover_step, flag_step = targets.movers, _F(params.quantize_step), _F(params.quantize_step_l)
    for i in range(places):
        step = mover_step if np.int32(i) < movers else flag_step
        shift = np.rint(logs[i] / step) * step - logs[i]
        logs[i] = shift if abs(shift) < min(_F(0.5) * step - _DISTANCE_ERROR, _MOST_SHIFT) else _NAN
    for i in range(places):
        shift = logs[i]  # its exponential, times ten, is four terms of the series
        tenths = ranges[i] * (_F(10.0) + _F(10.0) * shift + (shift * shift) * (_F(5.0) + _F(10 / 6) * shift))
        sure = abs(tenths - np.rint(tenths)) < _F(0.5) - _DISTANCE_ERROR * tenths
        ranges[i] = np.rint(tenths) if sure & (ranges[i] < _F(SIGHT_RANGE - 0.01)) else _NAN

    # Angles become whole degrees from `face`. The range marks what is out of view, or not sure.
    for i in range(places):
        angle = angles[i] * series(_ATAN, angles[i] * angles[i])
        angle = np.copysign(_F(135.0) - angle if targets.dx[i] < _F(0.0) else _F(45.0) + angle, targets.dy[i])
        angles[i] = angle - _F(face)
    unsure, edge = False, _F(min(half_cone, 180.0))
    for i in range(places):
        angle = angles[i] - _F(360.0) * np.rint(angles[i] * _F(1 / 360))
        tenths, degrees, inside = ranges[i], np.rint(angle) + _F(0.0), edge - abs(angle)
        sure = (abs(angle - degrees) < _F(0.5) - _ANGLE_ERROR) & (abs(inside) > _ANGLE_ERROR)
        tenths = (tenths if inside > _F(0.0) else _F(-10.0)) if sure else _NAN
        ranges[i], angles[i] = tenths, degrees
        unsure |= np.isnan(tenths)

    for i in range(places):
        targets.dist[i], targets.dir[i] = np.float64(ranges[i]) / 10.0, angles[i]
    for i in range(np.uint64(targets.count if unsure else 0)):
        if np.isnan(targets.dist[i]):
            _report_exactly(targets, params, i, pos, face, half_cone)


@kernel
def _report_exactly(targets: Record, params: Record, i: int, pos: complex, face: float, half_cone: float) -> None:
    offset = complex(targets.x[i], targets.y[i]) - pos
    distance, angle = length(offset), wrap(direction(offset) - face)
    step = params.quantize_step if i < targets.movers else params.quantize_step_l
    targets.dist[i] = seen_distance(distance, step) if abs(angle) < half_cone and distance < SIGHT_RANGE else -1.0
    targets.dir[i] = whole_degrees(angle)
