"""Advice in its ground form: what the advice language produces and a learner consumes.

Features and actions go by name. A condition may speak of the task's features and of those that the advice adds, and
an added feature of the task's and of those added before it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from touchline.core.task import Task

# A linear combination, as pairs of a feature's name and its coefficient.
Terms = tuple[tuple[str, float], ...]
# Each feature's value in a number of states.
Values = Mapping[str, NDArray[np.float64]]
# A fit meets a floor on Q exactly, but for its own rounding. So much of the range of values below it still counts.
_NEARLY = 0.01


@dataclass(frozen=True)
class Condition:
    """Σ coefficient × feature ≤ bound, or < bound if strict. For ≥ and >, negate both sides."""

    terms: Terms
    bound: float
    strict: bool = False

    def holds(self, values: Values) -> NDArray[np.bool_]:
        total = _combine(self.terms, values)
        return total < self.bound if self.strict else total <= self.bound


@dataclass(frozen=True)
class LinearFeature:
    """A defined feature, constant + Σ coefficient × feature. It is tiled like the task's own."""

    name: str
    terms: Terms
    constant: float = 0.0


@dataclass(frozen=True)
class BooleanFeature:
    """1 where all the conditions hold, else 0. An extra tile is one whose conditions bound a single feature."""

    name: str
    conditions: tuple[Condition, ...]


AddedFeature = LinearFeature | BooleanFeature


@dataclass(frozen=True)
class Rule:
    """Where all the conditions hold, Q(preferred) − Q(other) ≥ beta for each of the actions in `over`.

    `beta` is in units of reward, and None leaves it to the learner. With nothing in `over`, this is the original
    single-action advice, Q(preferred) ≥ beta.
    """

    label: str
    conditions: tuple[Condition, ...]
    preferred: str
    over: tuple[str, ...]
    beta: float | None = None
    line: int = field(default=0, compare=False)  # of the text, where its statement begins


@dataclass(frozen=True)
class Advice:
    """Ground rules for one task, with the features that they add to it."""

    task: Task
    features: tuple[AddedFeature, ...] = ()
    rules: tuple[Rule, ...] = ()
    # The line of each statement that was left out in whole or in part, and the reason.
    skipped: tuple[tuple[int, str], ...] = field(default=(), compare=False)

    def values(self, states: NDArray[np.float64]) -> Values:
        """The value of every feature, the task's and the added ones, in states that are rows of the task's."""
        values = {feature.name: states[:, i] for i, feature in enumerate(self.task.features)}
        for added in self.features:
            if isinstance(added, LinearFeature):
                values[added.name] = np.full(len(states), added.constant) + _combine(added.terms, values)
            else:
                values[added.name] = _all_hold(added.conditions, values, len(states)).astype(np.float64)
        return values

    def holds(self, states: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Where each rule's conditions hold: states by rules."""
        values = self.values(states)
        holds = np.empty((len(states), len(self.rules)), np.bool_)
        for i, rule in enumerate(self.rules):
            holds[:, i] = _all_hold(rule.conditions, values, len(states))
        return holds

    def obeyed(self, q_values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Where these Q-values (states by actions) do as each rule says, whether it holds or not: states by rules."""
        index = self.task.actions.index
        obeyed = np.empty((len(q_values), len(self.rules)), np.bool_)
        for i, rule in enumerate(self.rules):
            preferred = q_values[:, index(rule.preferred)]
            if rule.over:
                obeyed[:, i] = preferred > q_values[:, [index(other) for other in rule.over]].max(axis=1)
            else:
                obeyed[:, i] = preferred >= (rule.beta or 0.0) - _NEARLY * self.task.value_range
        return obeyed

    def ranges(self) -> dict[str, tuple[float, float]]:
        """Bounds on the value of every feature, the task's and the added ones."""
        ranges = {feature.name: (feature.low, feature.high) for feature in self.task.features}
        for added in self.features:
            if isinstance(added, LinearFeature):
                ends = [sorted(coefficient * end for end in ranges[name]) for name, coefficient in added.terms]
                ranges[added.name] = (
                    added.constant + sum(e[0] for e in ends),
                    added.constant + sum(e[1] for e in ends),
                )
            else:
                ranges[added.name] = (0.0, 1.0)
        return ranges


def _combine(terms: Terms, values: Values) -> NDArray[np.float64]:
    return np.asarray(sum(coefficient * values[name] for name, coefficient in terms), np.float64)


def _all_hold(conditions: tuple[Condition, ...], values: Values, count: int) -> NDArray[np.bool_]:
    holds = np.ones(count, np.bool_)
    for condition in conditions:
        holds &= condition.holds(values)
    return holds
