import numpy as np
import pytest

from touchline.core.kernel import kernel
from touchline.learning.kbkr.vectors import sum_by_bit


def select(words, values, sums):
    sum_by_bit(words, values, sums)


@pytest.mark.parametrize("run", [select, kernel(select)], ids=["plain", "compiled"])
def test_bits_select_values(run):
    words, sums = np.array([0b101 + 2**63, 0b110], np.uint64), np.full(65, 9, np.float32)
    run(words, np.array([1, 2, 4], np.float32), sums)
    assert sums.tolist() == [1, 2, 3, *[0] * 60, 1, 9]
