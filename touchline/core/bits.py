"""Sets of small whole numbers, each held in the bits of one integer. A loop over one skips the rest at no cost."""

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from touchline.core.kernel import kernel

_lowest = (lambda bits: int(bits & -bits).bit_length() - 1) if numba.config.DISABLE_JIT else trailing_zeros


@kernel
def pop_lowest(bits: int) -> tuple[np.uint64, int]:
    """The least member of a set that is not empty, and the set without it."""
    return np.uint64(_lowest(bits)), bits & (bits - 1)
