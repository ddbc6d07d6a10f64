"""The three approximators, as one: shifted tilings, in each of which a state falls on one row of weights.

With `tiles` a tiling covers one feature, and with `joint` several. With `rbf` it covers one, and a Gaussian bump
stands in each tile in place of a flat top. A feature that advice added is always tiled alone.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from touchline.core.game import Floats
from touchline.core.kernel import kernel
from touchline.learning.functions.compiled import pack, unpack
from touchline.learning.functions.tiles import CELLS, Tiling, fill_values, locate

Approximator = Literal["tiles", "joint", "rbf"]

# Up to so many features, a joint tiling covers them all. Beyond, it covers a pair.
FEW_FEATURES = 6

Ints = NDArray[np.int64]

# A bump is cut off at three standard deviations, and so is twice as wide as the tile that it generalises like.
_REACH = 3.0
_TOP = CELLS - 1e-9


class Encoded(NamedTuple):
    """One state: its features' values, and the row and height of its tile in each tiling."""

    values: Floats
    rows: Ints
    heights: Floats


@dataclass(frozen=True, eq=False)
class Coding:
    features: Tiling  # for their names and ranges, and the recipe of the added ones
    inputs: int  # how many of them are the task's own
    seen: Ints  # those of the task's own that are tiled
    approximator: str
    width: float
    tilings: int

    @property
    def shape(self) -> tuple[str, float, int]:
        return self.approximator, self.width, self.tilings

    @property
    def span(self) -> float:
        """The share of a feature's range that one weight reaches."""
        return self.width * (2 if self.approximator == "rbf" else 1)

    @property
    def side(self) -> int:
        """A shifted tiling's tiles along one feature."""
        return math.ceil(1 / self.span) + 1

    @cached_property
    def covered(self) -> list[tuple[int, ...]]:
        """The features of each tiling."""
        seen, count, copies = self.seen.tolist(), len(self.seen), range(self.tilings)
        own: list[tuple[int, ...]]
        if self.approximator != "joint":
            own = [(f,) for f in seen for _ in copies]
        elif count <= FEW_FEATURES:
            own = [tuple(seen)] * self.tilings
        else:
            own = [(f, seen[(i + 1 + copy % (count - 1)) % count]) for i, f in enumerate(seen) for copy in copies]
        return own + [(f,) for f in range(self.inputs, len(self.features.names)) for _ in copies]

    @cached_property
    def first_row(self) -> list[int]:
        """Of each tiling, and then the number of rows."""
        return np.cumsum([0, *(self.side ** len(features) for features in self.covered)], dtype=object).tolist()

    @cached_property
    def shifts(self) -> Floats:
        """Tilings by their features, in tiles. Steps of 1, 3, 5… keep joint tilings off the diagonal."""
        steps = 2 * np.arange(len(self.covered[0])) + 1
        return np.arange(len(self.covered))[:, None] * steps % self.tilings / self.tilings

    @cached_property
    def packed(self) -> Floats:
        """What `encode` reads."""
        features, covered = self.features, np.full(self.shifts.shape, -1)
        for row, indices in zip(covered, self.covered, strict=True):
            row[: len(indices)] = indices
        ranges = (features.recipe, features.low, features.cells_per_unit, features.boolean)
        tiles = (1 / (self.span * CELLS), self.side, self.approximator == "rbf", len(self.covered[0]))
        return pack(tiles, *ranges, covered, self.shifts, self.first_row)

    def buffer(self) -> Encoded:
        tilings = len(self.covered)
        return Encoded(np.empty(len(self.features.names)), np.empty(tilings, np.int64), np.empty(tilings))

    def rows_of(self, feature: int) -> slice:
        """The rows of a feature that is tiled alone."""
        first = self.covered.index((feature,))
        return slice(self.first_row[first], self.first_row[first + self.tilings])


@kernel
def encode(coding: Floats, encoded: Encoded, state: Floats) -> float:
    """Find a state's rows and heights, and return the sum of the heights' squares."""
    (tiles_per_cell, side, is_smooth, axes), coding = unpack(coding)
    recipe, coding = unpack(coding)
    low, coding = unpack(coding)
    cells_per_unit, coding = unpack(coding)
    boolean, coding = unpack(coding)
    covered, coding = unpack(coding)
    shifts, coding = unpack(coding)
    first_row, (values, rows, heights) = unpack(coding)[0], encoded
    fill_values(state, recipe, values)
    for feature in range(len(values)):
        values[feature] = min(locate(values[feature], low[feature], cells_per_unit[feature])[0], _TOP) * tiles_per_cell
    squares = 0.0
    for tiling in range(len(rows)):
        # Unsigned indices spare the check for negative ones.
        first = np.uint64(tiling * int(axes))
        leading = np.uint64(int(covered[first]))
        at = values[leading] + shifts[first]
        tile, height = int(at), 1.0
        if boolean[leading]:
            height = 1.0 if values[leading] else 0.0
        elif is_smooth:
            height = math.exp(-0.5 * (2 * _REACH * (at - tile - 0.5)) ** 2)
        for axis in range(int(first) + 1, int(first) + int(axes)):
            if covered[axis] >= 0:
                tile = tile * int(side) + int(values[int(covered[axis])] + shifts[axis])
        rows[tiling], heights[tiling] = int(first_row[tiling]) + tile, height
        squares += height * height
    return squares


@kernel
def add_values(encoded: Encoded, weights: Floats, q: Floats) -> None:
    """Add the weights (rows by actions) of the encoded state to q."""
    _, rows, heights = encoded
    for action in range(len(q)):
        total = 0.0
        for tiling in range(len(rows)):
            total += heights[tiling] * weights[np.uint64(rows[tiling]), action]
        q[action] += total
