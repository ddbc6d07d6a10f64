"""Plane geometry on complex numbers, with angles in degrees.

The trigonometry is by polynomial: several times as fast as the C library's, open to vectorisation, and the same on
every platform.
"""

import math
from typing import TypeVar

import numpy as np

from touchline.core.kernel import inline_kernel, kernel

Real = TypeVar("Real", float, np.float32)

_POWERS_OF_TEN = 10.0 ** np.arange(14)
_TAN_EIGHTH = math.tan(math.pi / 8)
# Taylor coefficients: sin x / x, cos x and atan x / x as series in x².
_SIN = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(8))
_COS = tuple((-1) ** n / math.factorial(2 * n) for n in range(8))
_ATAN = tuple((-1) ** n / (2 * n + 1) for n in range(12))


@inline_kernel
def series(c: tuple[Real, ...], x: Real) -> Real:
    """The first eight terms of a power series, grouped so that few steps wait for another (Estrin's scheme)."""
    x2 = x * x
    low, high = (c[0] + c[1] * x) + x2 * (c[2] + c[3] * x), (c[4] + c[5] * x) + x2 * (c[6] + c[7] * x)
    return low + (x2 * x2) * high


@kernel
def norm2(z: complex) -> float:
    """The squared length."""
    return z.real * z.real + z.imag * z.imag


@kernel
def length(z: complex) -> float:
    return math.sqrt(norm2(z))


@kernel
def scale(z: complex, factor: float) -> complex:
    """z × factor, without the cost of a complex product."""
    return complex(z.real * factor, z.imag * factor)


@kernel
def unit(z: complex) -> complex:
    """The direction of z, which for zero is +x."""
    size = length(z)
    return scale(z, 1 / size) if size > 1e-12 else 1 + 0j


@kernel
def cap(z: complex, limit: float) -> complex:
    """z, shortened to `limit` if it is longer."""
    return scale(z, limit / length(z)) if norm2(z) > limit * limit else z


@kernel
def along(z: complex, direction: complex) -> complex:
    """z in the frame whose +x is the unit vector `direction`."""
    return complex(z.real * direction.real + z.imag * direction.imag, z.imag * direction.real - z.real * direction.imag)


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def wrap(angle: float) -> float:
    """The same direction, within [−180, 180]."""
    return angle - 360.0 * np.rint(angle * (1 / 360))


@inline_kernel
def polar(size: float, angle: float) -> complex:
    """The vector of this length and direction, good to 1e-12 of its length."""
    quarters = np.rint(angle * (1 / 90))
    x = (angle - 90.0 * quarters) * (math.pi / 180)
    sin, cos = x * series(_SIN, x * x), series(_COS, x * x)
    turn = np.int32(quarters)
    size = -size if turn & 2 else size
    return complex(size * (-sin if turn & 1 else cos), size * (cos if turn & 1 else sin))


@inline_kernel
def bearing(x: float, y: float) -> float:
    """The direction of the vector (x, y), good to 1e-8 degrees; 0 for the zero vector."""
    small, large = min(abs(x), abs(y)), max(abs(x), abs(y), 1e-300)
    steep = small > _TAN_EIGHTH * large
    t = (small - large if steep else small) / (small + large if steep else large)
    t2 = t * t
    t4 = t2 * t2
    tail = (_ATAN[8] + _ATAN[9] * t2) + t4 * (_ATAN[10] + _ATAN[11] * t2)
    angle = (series(_ATAN, t2) + ((t4 * t4) * (t4 * t4)) * tail) * (t * (180 / math.pi)) + (45.0 if steep else 0.0)
    angle = 90.0 - angle if abs(y) > abs(x) else angle
    angle = 180.0 - angle if x < 0 else angle
    return -angle if y < 0 else angle


@kernel
def direction(z: complex) -> float:
    return bearing(z.real, z.imag)


@kernel
def angle_at(a: complex, vertex: complex, b: complex) -> float:
    """The angle a–vertex–b, from 0 to 180."""
    return abs(direction(along(a - vertex, b - vertex)))


@kernel
def whole_degrees(angle: float) -> float:
    """A direction as the server reports it."""
    return np.rint(wrap(angle)) + 0.0


@kernel
def hundredths(value: float) -> float:
    """Rounded to two decimals, to the very number that reading those decimals gives."""
    return np.rint(value * 100.0) / 100.0 + 0.0


@kernel
def six_digits(value: float) -> float:
    """Rounded as the server prints it: to six significant digits, here with at most twelve decimals."""
    # The binary exponent gives the decimal one to within one: 1233 / 4096 is log10(2).
    twos = int(np.float64(abs(value)).view(np.int64) >> 52) - 1023
    decimals = min(max(5 - ((twos * 1233) >> 12), 0), 13)
    decimals -= (abs(value) * _POWERS_OF_TEN[decimals] >= 1e6) & (decimals > 0)
    power = _POWERS_OF_TEN[min(decimals, 12)]
    return np.rint(value * power) / power + 0.0


@kernel
def as_printed(z: complex) -> complex:
    return complex(six_digits(z.real), six_digits(z.imag))
