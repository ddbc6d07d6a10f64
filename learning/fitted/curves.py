"""Q-functions as one smooth curve for each feature: a few columns to fit them in, and projection on to them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from touchline.core.kernel import kernel
from touchline.learning.functions import Floats, QFunction
from touchline.learning.functions.linear import Model
from touchline.learning.functions.tiles import CELLS, Tiling

Singles = NDArray[np.float32]

# A cell's share of a period is its share of the states to this power: at 1 cosines would follow ranks, at 0 values.
_CROWDING = 0.5
_SURVEYED = 2000  # about so many states decide where a feature's values lie
_BACKGROUNDS = 24


def widths(tiling: Tiling, order: int) -> NDArray[np.int64]:
    """How many columns of `FourierBasis` each feature has. They follow a first column of ones."""
    return np.where(tiling.boolean, 1, order)


class FourierBasis:
    """For each feature, cosines of 1, 2, … half-periods over the values that it has taken.

    They are quickest where states are commonest and level where there are none, so a curve never extrapolates.
    """

    def __init__(self, blank: Model, positions: Singles, order: int) -> None:
        self._blank, self._first = blank, 1 + np.r_[0, np.cumsum(widths(blank.tiling, order))]
        cells = np.minimum(positions[:: max(len(positions) // _SURVEYED, 1)].astype(np.int64), CELLS - 1)
        crowds = np.array([np.bincount(column, minlength=CELLS) for column in cells.T]) ** _CROWDING
        phases = np.pad(np.cumsum(crowds, axis=1) / crowds.sum(axis=1, keepdims=True), ((0, 0), (1, 0)))
        # Features by knots by frequencies.
        self._shapes = (np.sqrt(2) * np.cos(np.pi * phases[:, :, None] * np.arange(1, order + 1))).astype(np.float32)
        self._shapes[blank.tiling.boolean] = np.linspace(0, 1, CELLS + 1)[:, None]

    def matrix(self, positions: Singles, spare: int = 0) -> Singles:
        """States by columns, with so many more at the end for the caller to fill."""
        rows = np.empty((len(positions), self._first[-1] + spare), np.float32)
        _fill_rows(positions, self._shapes, self._first, rows)
        return rows

    def model(self, weights: Floats) -> Model:
        """The function that has these weights, columns by actions."""
        blocks = [
            block if boolean else shapes @ block
            for block, shapes, boolean in zip(
                np.split(weights, self._first)[1:-1], self._shapes, self._blank.tiling.boolean, strict=True
            )
        ]
        return replace(self._blank, weights=np.vstack(blocks).T.copy(), offsets=weights[0].copy())


def project(q: QFunction, blank: Model) -> Model:
    """Any function on the knots of `blank`: each curve is the function's mean as that feature alone varies.

    A sum of one-feature curves is met at every knot. Of other functions, what depends on several at once is lost.
    """
    tiling, inputs = blank.tiling, blank.inputs
    low, high = tiling.low[:inputs], tiling.high[:inputs]
    strata = np.tile((np.arange(_BACKGROUNDS) + 0.5) / _BACKGROUNDS, (inputs, 1))
    backgrounds = low + (high - low) * np.random.default_rng(0).permuted(strata, axis=1).T
    offsets, weights = q.q_values(backgrounds).mean(axis=0), np.zeros_like(blank.weights)
    # Tiles have their edges on knots, so a knot takes the mean of its two sides.
    sides = np.clip((np.arange(CELLS + 1)[:, None] + [-1e-6, 1e-6]) / CELLS, 0, 1)
    for feature, first in enumerate(tiling.first_column[:inputs]):
        states = np.tile(backgrounds, (sides.size, 1))
        states[:, feature] = np.repeat(low[feature] + (high - low)[feature] * sides.ravel(), _BACKGROUNDS)
        curve = q.q_values(states).reshape(CELLS + 1, 2 * _BACKGROUNDS, -1).mean(axis=1)
        weights[:, first : first + CELLS + 1] = (curve - offsets).T
    return replace(blank, weights=weights, offsets=offsets)


def blend(first: Model, factor: float, second: Model) -> Model:
    """first + factor × second. The tiling of one may go on after the other's has ended."""
    if not factor:
        return first
    wider = max(first, second, key=lambda model: model.tiling.columns)
    weights = np.zeros_like(wider.weights)
    weights[:, : first.tiling.columns] = first.weights
    weights[:, : second.tiling.columns] += factor * second.weights
    return replace(wider, weights=weights, offsets=first.offsets + factor * second.offsets)


@kernel
def _fill_rows(positions: Singles, shapes: Singles, first: NDArray[np.int64], rows: Singles) -> None:
    for row in range(len(rows)):
        rows[row, 0] = 1.0
        for feature in range(len(shapes)):
            cell = min(int(positions[row, feature]), CELLS - 1)
            along = np.float32(positions[row, feature] - cell)
            # Unsigned indices spare the check for negative ones.
            at, below, above = np.uint64(first[feature]), np.uint64(cell), np.uint64(cell + 1)
            for frequency in range(np.uint64(first[feature + 1]) - at):
                level = shapes[feature, below, frequency]
                rows[row, at + frequency] = level + along * (shapes[feature, above, frequency] - level)
