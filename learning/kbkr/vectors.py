"""What Numba does not vectorise by itself. All is portable, and also runs as plain Python."""

from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable
from numpy.typing import NDArray

from touchline.core.kernel import F

Singles = NDArray[np.float32]
Words = NDArray[np.uint64]

WORD = 64
_INLINED = {"_nrt": False, "forceinline": True}


def summing(function: F) -> F:
    """Let kernels call a function whose sums may be taken in any order, as they must be to be vectorised."""
    return cast(F, register_jitable(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy", **_INLINED)(function))


@summing
def dot(a: Singles, b: Singles) -> np.float32:
    """Over the length of `a`."""
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def sum_by_bit(words: Words, values: Singles, sums: Singles) -> None:
    """Set each of the first 64 sums to the total of the values whose word has that bit. All are contiguous."""
    sums[:WORD] = values[: len(words)] @ (words[:, None] >> np.arange(WORD, dtype=np.uint64) & 1)


@intrinsic
def _sum_by_bit(_: Any, words: Any, values: Any, sums: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        words, values, sums = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        lanes, index = ir.VectorType(ir.FloatType(), WORD), ir.IntType(32)
        totals = cgutils.alloca_once_value(builder, lanes(None))
        with cgutils.for_range(builder, words.nitems) as loop:
            word, value = (builder.load(builder.gep(array.data, [loop.index])) for array in (words, values))
            spread = builder.insert_element(lanes(None), value, index(0))
            spread = builder.shuffle_vector(spread, spread, ir.VectorType(index, WORD)(None))
            mask, before = builder.bitcast(word, ir.VectorType(ir.IntType(1), WORD)), builder.load(totals)
            builder.store(builder.select(mask, builder.fadd(before, spread), before), totals)
        builder.store(builder.load(totals), builder.bitcast(sums.data, lanes.as_pointer()), align=4)

    return types.void(words, values, sums), generate


overload(sum_by_bit, jit_options=_INLINED, strict=False)(
    lambda words, values, sums: lambda words, values, sums: _sum_by_bit(words, values, sums)
)
