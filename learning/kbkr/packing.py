"""A program's states as bits, and the products that the fast solver takes with them.

A tile's column holds only 0 and 1. As bits, a thousand states fit in the processor's nearest caches, one vector
instruction adds up to 16 entries, and an entry of the Gram matrix is a count of common bits. The other columns are
kept dense, in single precision. Each part's rows are padded to whole words.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from touchline.core.bits import count_bits
from touchline.core.kernel import kernel
from touchline.learning.kbkr.program import Compressed, Floats, Ints, Program, compressed
from touchline.learning.kbkr.vectors import WORD, Singles, Words, dot, sum_by_bit


class Packed(NamedTuple):
    """Some columns of the states."""

    starts: Ints  # each part's first word, and then the number of words
    down: Words  # words of rows, by columns
    across: Words  # words of columns, by rows
    dense: Singles  # the columns that are not bits, by rows
    dense_columns: Ints


class States:
    """All columns of a program's states, of which the last is the offset's."""

    def __init__(self, program: Program, keys: Floats) -> None:
        """Each part's rows are put in the order of their keys, so that the rows of a word are alike."""
        sampled, width = len(program.states), program.fits(program.cost).shape[1]
        self.starts = np.append(0, np.cumsum(-(-np.diff(program.starts[: sampled + 1]) // WORD)))
        self.places = np.empty(program.starts[sampled], int)  # of the program's rows among the padded ones
        self._bits, self._is_dense = np.zeros((self.starts[-1], width), np.uint64), np.zeros(width, bool)
        self.counts, pending = np.zeros((sampled, width)), []
        for part, states in enumerate(program.states):
            rows = slice(*program.starts[part : part + 2])
            places = self.places[rows]
            places[np.argsort(keys[rows])] = WORD * self.starts[part] + np.arange(len(places))
            pending.append((compressed(states), places))
            _mark(*pending[-1], self._bits, self._is_dense)
            self.counts[part] = np.bitwise_count(self._bits[self.starts[part] : self.starts[part + 1]]).sum(axis=0)
        self._dense = np.zeros((WORD * self.starts[-1], self._is_dense.sum()), np.float32)
        self._slots = np.where(self._is_dense, np.cumsum(self._is_dense) - 1, -1)
        for matrix, places in pending:
            _copy_dense(matrix, places, self._slots, self._dense)
        self._bits[:, self._is_dense], self._dense = 0, self._dense.T.copy()
        self.sizes = np.ones(width)  # each column's largest entry
        self.sizes[self._is_dense] = np.abs(self._dense).max(axis=1, initial=1e-30)

    def pack(self, columns: Ints) -> Packed:
        down = self._bits.take(columns, axis=1)
        across = np.zeros((-(-len(columns) // WORD), WORD * len(down)), np.uint64)
        _transpose(down, across)
        dense = np.flatnonzero(self._is_dense[columns])
        return Packed(self.starts, down, across, self._dense[self._slots[columns[dense]]], dense)


@kernel
def _mark(matrix: Compressed, places: Ints, bits: Words, is_dense: NDArray[np.bool_]) -> None:
    """Set a bit for each entry that is not 0, and note the columns that have one other than 1."""
    starts, columns, entries = matrix
    for i, place in enumerate(places):
        words, bit = bits[place // WORD], np.uint64(1) << np.uint64(place % WORD)
        words[-1] |= bit
        for k in range(starts[i], starts[i + 1]):
            if entries[k] != 0:
                words[columns[k]] |= bit
                if entries[k] != 1:
                    is_dense[columns[k]] = True


@kernel
def _copy_dense(matrix: Compressed, places: Ints, slots: Ints, dense: Singles) -> None:
    starts, columns, entries = matrix
    for i, place in enumerate(places):
        for k in range(starts[i], starts[i + 1]):
            if slots[columns[k]] >= 0:
                dense[place, slots[columns[k]]] = entries[k]


@kernel
def _transpose(down: Words, across: Words) -> None:
    for w in range(len(down)):
        for j in range(down.shape[1]):
            word, rows = down[w, j], across[j // WORD, WORD * w :]
            for i in range(WORD * (word != 0)):
                rows[i] |= (word >> np.uint64(i) & np.uint64(1)) << np.uint64(j % WORD)


@kernel
def multiply(packed: Packed, part: int, x: Singles, values: Singles) -> None:
    """Set a part's rows of `values` to its states times x."""
    first, stop = packed.starts[part], packed.starts[part + 1]
    for w in range(first, stop):
        sum_by_bit(packed.down[w], x, values[WORD * w :])
    own = values[WORD * first : WORD * stop]
    for slot, j in enumerate(packed.dense_columns):
        add_times(x[j], packed.dense[slot, WORD * first :], own)


@kernel
def multiply_transposed(packed: Packed, part: int, values: Singles, sums: Singles) -> None:
    """Set `sums`, which is padded to whole words, to a part's rows of `values` times its states."""
    first, stop = WORD * packed.starts[part], WORD * packed.starts[part + 1]
    own = values[first:stop]
    for w in range(len(packed.across)):
        sum_by_bit(packed.across[w, first:stop], own, sums[WORD * w :])
    for slot, j in enumerate(packed.dense_columns):
        sums[j] = dot(own, packed.dense[slot, first:])


@kernel
def fill_gram(packed: Packed, weights: Singles, gram: Singles, values: Singles, sums: Singles) -> None:
    """Set the upper triangle of `gram` to Σ weight × stateᵀ state, where the rows of a word have one weight."""
    used = packed.down.shape[1]
    for j in range(len(gram)):
        left = j - j % 16
        gram[j, left:] = 0
        row = gram[j, left:used]
        for w in range(len(weights) if j < used else 0):
            weight, word, others = weights[w], packed.down[w, j], packed.down[w, left:]
            if weight > 0 and word != 0:
                for k in range(len(row)):
                    row[k] += weight * np.float32(count_bits(word & others[k]))
    for slot, j in enumerate(packed.dense_columns):
        gram[j] = 0
        for part in range(len(packed.starts) - 1):
            first, stop = packed.starts[part], packed.starts[part + 1]
            if weights[first:stop].any():
                values[WORD * first : WORD * stop] = 0
                for w in range(first, stop):
                    add_times(weights[w], packed.dense[slot, WORD * w :], values[WORD * w : WORD * (w + 1)])
                multiply_transposed(packed, part, values, sums)
                add_times(np.float32(1), sums, gram[j])
        for k in range(j):
            gram[k, j] = gram[j, k]


@kernel
def add_times(factor: np.float32, values: Singles, totals: Singles) -> None:
    """Over the length of `totals`."""
    for i in range(len(totals)):
        totals[i] += factor * values[i]
