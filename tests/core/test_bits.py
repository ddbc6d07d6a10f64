import numpy as np
from numba import njit

from touchline.core.bits import count_bits


def test_all_64_bits_of_a_word_are_counted():
    count = njit(lambda word: count_bits(word))
    assert [count(np.uint64(word)) for word in (0, 2**63 + 5, 2**64 - 1)] == [0, 3, 64]
