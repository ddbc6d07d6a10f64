"""The Q-function that Sarsa learns: a weight for each row of a coding and each action."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from touchline.core.errors import InputError
from touchline.core.kernel import kernel
from touchline.learning.functions import Arrays, Floats, QFunction, nest, unnest
from touchline.learning.functions.tiles import Tiling
from touchline.learning.sarsa.coding import Coding, Layout, Room, add_values, encode


@dataclass(frozen=True, eq=False)
class TileCoded(QFunction):
    """Q_a(x) = offsets[a] + Σ height × weights[row, a], over the tilings. Nothing may write to its arrays."""

    actions: tuple[str, ...]
    inputs: int
    coding: Coding
    weights: Floats
    offsets: Floats

    def q_values(self, states: Floats) -> Floats:
        states = np.ascontiguousarray(states, np.float64)
        if states.shape[1:] != (self.inputs,):
            raise InputError(f"This model takes rows of {self.inputs} features, not an array of shape {states.shape}.")
        q_values = self.offsets[None].repeat(len(states), axis=0)
        _add_all(self.coding.layout, self.coding.room(), self.weights, states, q_values)
        return q_values

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        coding = self.coding
        own = {"kind": "coded", "actions": self.actions, "weights": self.weights, "offsets": self.offsets}
        own |= {field.name: getattr(coding, field.name) for field in fields(Coding)[1:]}
        own |= nest("features", {field.name: getattr(coding.features, field.name) for field in fields(Tiling)})
        return {name: np.asarray(value) for name, value in own.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "TileCoded":
        features: dict[str, Any] = unnest("features", arrays)
        shape = (arrays[name].item() for name in ("approximator", "width", "tilings"))
        coding = Coding(Tiling(**features), int(arrays["inputs"]), arrays["seen"], *shape)
        return cls(tuple(arrays["actions"].tolist()), coding.inputs, coding, arrays["weights"], arrays["offsets"])


@kernel
def _add_all(layout: Layout, room: Room, weights: Floats, states: Floats, q_values: Floats) -> None:
    for i in range(len(states)):
        encode(layout, room, states[i])
        add_values(room, weights, q_values[i])
