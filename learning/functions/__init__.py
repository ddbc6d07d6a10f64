"""Q-functions of any kind: what they offer, how they add up, how they play and how they are stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from touchline.core.game import Agent
from touchline.core.policy import AnyPolicy

Floats = NDArray[np.float64]
Arrays = Mapping[str, NDArray[Any]]
# Given a state, the action to take, or None to leave the choice to the learner.
Guide = Callable[[Floats], int | None]

# A stored function names its kind, and only these are loaded: a file never names code.
_KINDS = {
    "linear": "touchline.learning.functions.linear:Model",
    "sum": "touchline.learning.functions:Sum",
    "mapped": "touchline.learning.transfer.mapping.mapped:Mapped",
    "narrowed": "touchline.learning.widening:Narrowed",
    "decision-list": "touchline.learning.transfer.decision_lists.rules:DecisionList",
    "bonus": "touchline.learning.transfer.decision_lists.rules:Bonus",
    "coded": "touchline.learning.sarsa.function:TileCoded",
}


class QFunction(ABC):
    """The value of each action in any state of one task, in units of reward."""

    actions: tuple[str, ...]
    inputs: int  # how many features a state has

    @abstractmethod
    def q_values(self, states: Floats) -> Floats:
        """States by actions, from rows of the task's features."""

    @abstractmethod
    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Plain arrays for `numpy.savez`, with the function's "kind" among them."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays) -> Self: ...

    def policy(self, epsilon: float = 0.0) -> AnyPolicy:
        """The ε-greedy policy."""
        return Greedy(self, epsilon, np.random.default_rng(0))

    def heaviest(self, count: int) -> dict[str, list[tuple[str, float]]]:
        """For each action, the names and weights of up to `count` terms, if it has any that a person can read."""
        return {}


class Sum(QFunction):
    """A frozen function, and a second that corrects it."""

    def __init__(self, first: QFunction, second: QFunction) -> None:
        self.first, self.second = first, second
        self.actions, self.inputs = second.actions, second.inputs

    def q_values(self, states: Floats) -> Floats:
        return self.first.q_values(states) + self.second.q_values(states)

    def heaviest(self, count: int) -> dict[str, list[tuple[str, float]]]:
        return self.second.heaviest(count)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        parts = nest("first", self.first.to_arrays()) | nest("second", self.second.to_arrays())
        return {"kind": np.array("sum"), **parts}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(load_function(unnest("first", arrays)), load_function(unnest("second", arrays)))


@dataclass
class Greedy(Agent):
    """Does as the guide says. Otherwise takes the best action or, with probability ε, one of the others."""

    q: QFunction
    epsilon: float
    rng: np.random.Generator
    guide: Guide | None = None

    def __post_init__(self) -> None:
        self.values = self.q.q_values

    def choose(self, features: Floats, reward: float) -> tuple[int, bool]:
        if self.guide and (action := self.guide(features)) is not None:
            return action, False
        values = self.q.q_values(features[None])[0].tolist()
        most = max(values)
        best = values.index(most)
        if values.count(most) > 1:
            best = int(self.rng.choice([action for action, value in enumerate(values) if value == most]))
        if len(values) > 1 and self.rng.random() < self.epsilon:
            return (best + int(self.rng.integers(1, len(values)))) % len(values), True
        return best, False


def load_function(arrays: Arrays) -> QFunction:
    """The function whose `to_arrays` these are."""
    return resolve_name(_KINDS[str(arrays.get("kind", "linear"))]).from_arrays(arrays)


def nest(prefix: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    """The same arrays, named so that they can be stored among others."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(f"{prefix}."): arrays[name] for name in arrays if name.startswith(f"{prefix}.")}
