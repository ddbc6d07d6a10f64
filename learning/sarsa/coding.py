"""The three approximators, as one: shifted tilings, in each of which a state falls on one row of weights.

With `tiles` a tiling covers one feature, and with `joint` several. With `rbf` it covers one, and a Gaussian bump
stands in each tile in place of a flat top. A feature that advice added is always tiled alone.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from touchline.core.kernel import kernel
from touchline.learning.functions.acting import CELLS, Floats, add_features, locate
from touchline.learning.functions.tiles import Tiling

Approximator = Literal["tiles", "joint", "rbf"]

# Up to so many features, a joint tiling covers them all. Beyond, it covers a pair.
FEW_FEATURES = 6

Ints = NDArray[np.int64]
# What compiled code reads of a coding: see `Coding.layout`.
Layout = tuple[Floats, Floats, Floats, NDArray[np.bool_], Ints, Floats, Ints, float, int, bool]
# Room for one state: its features' values, and the row and height of its tile in each tiling.
Room = tuple[Floats, Ints, Floats]

# A bump is cut off at three standard deviations, and so is twice as wide as the tile that it generalises like.
_REACH = 3.0
_TOP = CELLS - 1e-9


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
    def layout(self) -> Layout:
        features, covered = self.features, np.full(self.shifts.shape, -1)
        for row, indices in zip(covered, self.covered, strict=True):
            row[: len(indices)] = indices
        ranges = (features.recipe, features.low, features.cells_per_unit, features.boolean)
        tiles = (1 / (self.span * CELLS), self.side, self.approximator == "rbf")
        return (*ranges, covered, self.shifts, np.array(self.first_row), *tiles)

    def room(self) -> Room:
        return np.empty(len(self.features.names)), np.empty(len(self.covered), np.int64), np.empty(len(self.covered))

    def rows_of(self, feature: int) -> slice:
        """The rows of a feature that is tiled alone."""
        first = self.covered.index((feature,))
        return slice(self.first_row[first], self.first_row[first + self.tilings])


@kernel
def encode(layout: Layout, room: Room, state: Floats) -> float:
    """Find a state's rows and heights, and return the sum of the heights' squares."""
    recipe, low, cells_per_unit, boolean, covered, shifts, first_row, tiles_per_cell, side, is_smooth = layout
    values, rows, heights = room
    for feature in range(len(state)):
        values[feature] = state[feature]
    add_features(recipe, values, len(state))
    for feature in range(len(values)):
        values[feature] = min(locate(values[feature], low[feature], cells_per_unit[feature])[0], _TOP) * tiles_per_cell
    squares = 0.0
    for tiling in range(len(rows)):
        feature = covered[tiling, 0]
        at = values[feature] + shifts[tiling, 0]
        tile, height = int(at), 1.0
        if boolean[feature]:
            height = 1.0 if values[feature] else 0.0
        elif is_smooth:
            height = math.exp(-0.5 * (2 * _REACH * (at - tile - 0.5)) ** 2)
        for axis in range(1, covered.shape[1]):
            if covered[tiling, axis] >= 0:
                tile = tile * side + int(values[covered[tiling, axis]] + shifts[tiling, axis])
        rows[tiling], heights[tiling] = first_row[tiling] + tile, height
        squares += height * height
    return squares


@kernel
def add_values(room: Room, weights: Floats, q: Floats) -> None:
    """Add the weights (rows by actions) of the encoded state to q."""
    _, rows, heights = room
    for action in range(len(q)):
        total = 0.0
        for tiling in range(len(rows)):
            total += heights[tiling] * weights[np.uint64(rows[tiling]), action]
        q[action] += total
