"""Sets of small whole numbers, each held in the bits of one integer. A loop over one skips the rest at no cost."""

from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from touchline.core.kernel import kernel

# Python's or NumPy's, which compiled code mixes. An unsigned one is an index that needs no check for a negative value.
Integer = Any

_lowest = (lambda bits: int(bits & -bits).bit_length() - 1) if numba.config.DISABLE_JIT else trailing_zeros


@intrinsic
def _population(_: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


# How many bits of a word are set, for kernels only.
count_bits = (lambda word: int(word).bit_count()) if numba.config.DISABLE_JIT else _population


@kernel
def pop_lowest(bits: int) -> tuple[Integer, int]:
    """The least member of a set that is not empty, and the set without it."""
    return np.uint64(_lowest(bits)), bits & (bits - 1)
