"""Compiled steps through a datagram's bytes. Each takes a position, and none reads outside the datagram."""

import math
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from touchline.core.kernel import kernel

# Given a plain int constant, Numba would compile a copy of the callee for each value.
OPEN, CLOSE, SPACE, QUOTE = (cast(int, np.int64(byte)) for byte in b'() "')
_MINUS, _PLUS, _POINT, _ZERO, _NINE, _E = b"-+.09e"

_KEY_MASK = 2**56 - 1
# A mantissa keeps so many digits, which is one more than it takes to tell any two doubles apart.
_DIGITS = 18
_FULL = 10 ** (_DIGITS - 1)
# Every power of ten that a double holds exactly.
_TENS = np.array([float(10**n) for n in range(23)])


def key_of(name: str) -> int:
    """The number that `read_key` gives for a name: its last eight characters, at seven bits each."""
    return sum(byte << 7 * place for place, byte in enumerate(reversed(name.encode()))) & _KEY_MASK


@kernel
def byte_at(data: bytes, at: int) -> int:
    """The byte at a position, or NUL past the end."""
    return data[at] if at < len(data) else 0


@kernel
def find(data: bytes, at: int, byte: int) -> int:
    """The position of the next such byte, or one at or past the end."""
    while at < len(data) and data[at] != byte:
        at += 1
    return at


@kernel
def read_key(data: bytes, at: int, stop: int) -> tuple[int, int]:
    """The key of the name that runs up to `stop` or a closing bracket, and the position after the name."""
    key = 0
    while at < len(data) and data[at] != stop and data[at] != CLOSE:
        key = ((key << 7) + data[at]) & _KEY_MASK
        at += 1
    return key, at


@kernel
def is_whole(data: bytes) -> bool:
    """Whether the brackets pair up, as they do not in a datagram that was cut. Not for speech, which may hold any."""
    depth = 0
    for at in range(len(data)):
        depth += 1 if data[at] == OPEN else -1 if data[at] == CLOSE else 0
    return depth == 0


@kernel
def read_number(data: bytes, at: int) -> tuple[float, int]:
    """The number after one space, as `float` would read it, and the position after it. If there is none: 0 and `at`."""
    if byte_at(data, at) != SPACE:
        return 0.0, at
    negative = byte_at(data, at + 1) == _MINUS
    first = end = at + 1 + negative
    mantissa, scale, has_point = 0, 0, False  # The number is mantissa × 10**scale.
    while True:
        byte = byte_at(data, end)
        if _ZERO <= byte <= _NINE:
            if mantissa < _FULL:
                mantissa = mantissa * 10 + (byte - _ZERO)
            else:
                scale += 1
            scale -= has_point
        elif byte == _POINT and not has_point and end > first:
            has_point = True
        else:
            break
        end += 1
    if end == first:
        return 0.0, at
    if byte == _E:
        sign, exponent = byte_at(data, end + 1), 0
        digits = end = end + 1 + (sign == _MINUS or sign == _PLUS)  # noqa: SIM109 - a tuple compiles slowly
        while _ZERO <= byte_at(data, end) <= _NINE:
            exponent = min(exponent * 10 + (byte_at(data, end) - _ZERO), 2**32)
            end += 1
        if end == digits:
            return 0.0, at
        scale += -exponent if sign == _MINUS else exponent
    # If both operands are exact, the quotient is correctly rounded (Clinger, 1990).
    is_exact = mantissa < 2**53 and 0 <= -scale < len(_TENS)
    value = mantissa / _TENS[-scale] if is_exact else _float(mantissa, scale)
    if value == math.inf:
        return 0.0, at
    return -value if negative else value, end


def _float(mantissa: int, scale: int) -> float:
    return float(f"{mantissa}e{scale}")


@overload(_float)
def _compiled_float(mantissa, scale):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
    return lambda mantissa, scale: _strtod(mantissa, _MINUS if scale < 0 else _PLUS, abs(scale))


@intrinsic
def _strtod(_typing: Any, mantissa: Any, sign: Any, exponent: Any) -> Any:
    """C's `strtod`, since Numba has no `float` of text. Its text has no decimal point, which depends on the locale."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.IntType(64)

        def digits(number: Any) -> list[Any]:
            shifted = [builder.udiv(number, whole(10**place)) for place in reversed(range(_DIGITS))]
            return [builder.add(builder.urem(value, whole(10)), whole(_ZERO)) for value in shifted]

        codes = [*digits(arguments[0]), whole(_E), arguments[1], *digits(arguments[2]), whole(0)]
        text = cgutils.pack_array(builder, [builder.trunc(code, ir.IntType(8)) for code in codes])
        start = builder.bitcast(cgutils.alloca_once_value(builder, text), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.DoubleType(), [cgutils.voidptr_t, cgutils.voidptr_t])
        strtod = cgutils.get_or_insert_function(builder.module, shape, "strtod")
        return builder.call(strtod, [start, cgutils.voidptr_t(None)])

    return types.float64(types.int64, types.int64, types.int64), generate
