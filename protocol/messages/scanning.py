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
    mantissa, point = 0, -1
    while True:
        byte = byte_at(data, end)
        if _ZERO <= byte <= _NINE:
            mantissa = mantissa * 10 + (byte - _ZERO)
        elif byte == _POINT and point < 0 and end > first:
            point = end
        else:
            break
        end += 1
    if end == first:
        return 0.0, at
    if byte != _E and end - first <= 15:
        # Both operands are exact, so the quotient is correctly rounded (Clinger, 1990).
        value = mantissa / _TENS[0 if point < 0 else end - point - 1]
    else:
        if byte == _E:
            sign = byte_at(data, end + 1)
            digits = end = end + 1 + (sign == _MINUS or sign == _PLUS)  # noqa: SIM109 - a tuple compiles slowly
            while _ZERO <= byte_at(data, end) <= _NINE:
                end += 1
            if end == digits:
                return 0.0, at
        value = _float(data, first, end)
        if value == math.inf:
            return 0.0, at
    return -value if negative else value, end


def _float(data: bytes, start: int, stop: int) -> float:
    return float(data[start:stop])


@overload(_float)
def _compiled_float(data, start, stop):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
    return lambda data, start, stop: _strtod(data, start)


@intrinsic
def _strtod(_typing: Any, data: Any, start: Any) -> Any:
    """C's `strtod`, since Numba has no `float` of text. It cannot overrun: Python ends every `bytes` with a NUL."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        text = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        shape = ir.FunctionType(ir.DoubleType(), [cgutils.voidptr_t, cgutils.voidptr_t])
        strtod = cgutils.get_or_insert_function(builder.module, shape, "strtod")
        return builder.call(strtod, [builder.gep(text, [arguments[1]]), cgutils.voidptr_t(None)])

    return types.float64(data, types.intp), generate
