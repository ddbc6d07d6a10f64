"""A learned Q-function: for each action, a weight for every column of a tiling, and an offset."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from touchline.core.errors import InputError
from touchline.core.kernel import kernel
from touchline.core.policy import CompiledPolicy
from touchline.learning.functions import Arrays, QFunction
from touchline.learning.functions.acting import EPSILON, TEMPERATURE, Floats, choose, score
from touchline.learning.functions.tiles import Tiling
from touchline.learning.rules import Advice


@dataclass(frozen=True)
class Model(QFunction):
    """Q_a(x) = weights[a] · columns(x) + offsets[a], in units of reward."""

    actions: tuple[str, ...]
    inputs: int  # how many of the tiling's features are the task's own
    tiling: Tiling
    weights: Floats
    offsets: Floats

    @classmethod
    def untrained(cls, advice: Advice, smooth: bool = False) -> "Model":
        """All zero, over the task's features and those that the advice adds."""
        tiling, actions = Tiling.of(advice, smooth), advice.task.actions
        return cls(
            actions, len(advice.task.features), tiling, np.zeros((len(actions), tiling.columns)), np.zeros(len(actions))
        )

    def q_values(self, states: Floats) -> Floats:
        """States by actions, from rows of the task's features."""
        states = np.ascontiguousarray(states, np.float64)
        if states.ndim != 2 or states.shape[1] != self.inputs:
            raise InputError(f"This model takes rows of {self.inputs} features, not an array of shape {states.shape}.")
        q_values = np.empty((len(states), len(self.actions)))
        _score_all(self._packed, states, np.empty(self._memory_size), q_values)
        return q_values

    def policy(self, epsilon: float = 0.0) -> CompiledPolicy:
        """The ε-greedy policy."""
        data = self._packed.copy()
        data[EPSILON] = epsilon
        return CompiledPolicy(choose, data, self._memory_size, self.inputs, self.actions, self.q_values)

    def softmax(self, temperature: float) -> CompiledPolicy:
        """The policy that takes each action with odds exp(Q / temperature), or at 0 the best."""
        policy = self.policy()
        policy.weights[TEMPERATURE] = temperature
        return policy

    def heaviest(self, count: int) -> dict[str, list[tuple[str, float]]]:
        """For each action, the names and weights of up to `count` columns. All columns run from 0 to 1.

        Neighbouring knots say much the same, so of a feature's knots only the highest and the lowest are given.
        """
        found = {}
        for action, weights in zip(self.actions, self.weights, strict=True):
            columns = self._extremes(weights) if self.tiling.smooth else np.arange(len(weights))
            columns = columns[np.argsort(-np.abs(weights[columns]), kind="stable")[:count]]
            found[action] = [(self.tiling.column_name(c), float(weights[c])) for c in columns if weights[c]]
        return found

    def _extremes(self, weights: Floats) -> NDArray[np.int64]:
        columns = []
        for first, stop in pairwise(self.tiling.first_column):
            # A curve is level beyond the states that were seen, and its level ends are left out.
            sloping = np.flatnonzero(np.abs(np.diff(weights[first:stop])) > 1e-6 * np.ptp(weights[first:stop]))
            seen = first + np.arange(sloping[0], sloping[-1] + 2) if len(sloping) else np.array([first])
            columns += [seen[weights[seen].argmax()], seen[weights[seen].argmin()]]
        return np.unique(columns)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Plain arrays, for `numpy.savez`."""
        tiling = {field.name: getattr(self.tiling, field.name) for field in fields(Tiling)}
        own = {"actions": self.actions, "inputs": self.inputs, "weights": self.weights, "offsets": self.offsets}
        return {name: np.asarray(value) for name, value in ({"kind": "linear"} | tiling | own).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Model":
        features = {field.name: arrays[field.name] for field in fields(Tiling) if field.name != "smooth"}
        tiling = Tiling(**features, smooth=bool(arrays.get("smooth", False)))
        return cls(
            tuple(arrays["actions"].tolist()), int(arrays["inputs"]), tiling, arrays["weights"], arrays["offsets"]
        )

    @property
    def _memory_size(self) -> int:
        return len(self.tiling.names) + len(self.actions)

    @cached_property
    def _packed(self) -> Floats:
        table = self.tiling.table(self.weights)
        table[0, :, :, 1] += self.offsets
        return _pack(self.tiling, table)


def _pack(tiling: Tiling, table: Floats) -> Floats:
    """The greedy policy's weights, from a table such as `Tiling.table` gives."""
    actions = table.shape[2]
    header = [0.0, 0.0, actions, len(tiling.names), len(tiling.recipe)]
    ranges = np.column_stack([tiling.low, tiling.cells_per_unit])
    return np.concatenate([header, tiling.recipe, ranges.ravel(), table.ravel()])


@kernel
def _score_all(data: Floats, states: Floats, memory: Floats, q_values: Floats) -> None:
    for row in range(len(states)):
        first, stop = score(data, states[row], memory)
        q = memory[first:stop]
        for action in range(len(q)):
            q_values[row, action] = q[action]
