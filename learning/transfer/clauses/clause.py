"""A first-order clause, with the meaning that the advice language gives it, in a source task and in a target."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from touchline.core.kernel import kernel

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# In place of a feature's index, for a binding under which the task has no such feature.
MISSING = -1

# A ground literal. Those for one object of a variable stand together, and so do the objects of one variable.
_TEST = np.dtype([("column", "i8"), ("sign", "i8"), ("threshold", "f8"), ("ends_object", "?"), ("ends_variable", "?")])


class Side(IntEnum):
    SOURCE = 0
    TARGET = 1


@dataclass(frozen=True, eq=False)
class Atom:
    """A feature with variables, such as `distBetween(Teammate, GoalPart)`. At most one of them is not the head's."""

    texts: tuple[str, str]  # on each side
    variable: str  # the one that means "some object", or ""
    columns: tuple[Ints, Ints]  # on each side, the features' indices: the head's actions by the variable's objects
    span: tuple[float, float]  # of its values in the target

    def values(self, states: Floats, instances: Ints) -> Floats:
        """Objects by source states, each under one of the head's actions. NaN where there is no such feature."""
        columns = self.columns[Side.SOURCE][instances].T
        return np.where(columns == MISSING, np.nan, states[np.arange(len(states)), columns])


@dataclass(frozen=True, eq=False)
class Head:
    """An action with a variable for its argument, such as `pass(Teammate)`, and the atoms that may speak of it."""

    name: str
    texts: tuple[str, str]
    actions: tuple[Ints, Ints]  # on each side, the indices of its instances
    atoms: tuple[Atom, ...]
    successes: tuple[int, ...]  # the outcomes that it is meant to have in the source


class Literal(NamedTuple):
    """atom >= threshold, or <= if not `above`."""

    atom: Atom
    above: bool
    threshold: float

    def text(self, side: Side) -> str:
        return f"{self.atom.texts[side]} {'>=' if self.above else '<='} {self.threshold!r}".removesuffix(".0")


@dataclass(frozen=True)
class Clause:
    """Holds for an action of its head where, for some object of each other variable, all the literals do."""

    head: Head
    literals: Sequence[Literal] = ()

    def covers(self, states: Floats, instances: Ints) -> Bools:
        """Whether it holds in each source state, for the one of the head's actions that `instances` gives."""
        return Ground([self], Side.SOURCE).chosen(states, instances[:, None])[:, 0]

    def conditions(self, side: Side = Side.TARGET) -> list[str]:
        """The literals in the advice language."""
        return [literal.text(side) for literal in self.literals]


class Ground:
    """Clauses on one side, ready to test. There is a ground clause for each action of each one's head, in order."""

    def __init__(self, clauses: Sequence[Clause], side: Side) -> None:
        self.actions = np.array([action for clause in clauses for action in clause.head.actions[side]], np.int64)
        self.clause = np.repeat(np.arange(len(clauses)), [len(clause.head.actions[side]) for clause in clauses])
        tests: list[tuple[int, int, float, bool, bool]] = []
        starts = [0]
        for clause in clauses:
            groups: dict[str, list[Literal]] = {}
            for literal in clause.literals:
                groups.setdefault(literal.atom.variable, []).append(literal)
            for instance in range(len(clause.head.actions[side])):
                for group in groups.values():
                    objects = group[0].atom.columns[side].shape[1]
                    for i, (j, (atom, above, threshold)) in product(range(objects), enumerate(group, 1)):
                        ends = (j == len(group), j == len(group) and i == objects - 1)
                        tests.append((atom.columns[side][instance, i], 1 if above else -1, threshold, *ends))
                starts.append(len(tests))
        self._tests, self._starts = np.array(tests, _TEST), np.array(starts)

    def holds(self, states: Floats) -> Bools:
        """States by ground clauses."""
        return self.chosen(states, np.tile(np.arange(len(self.actions)), (len(states), 1)))

    def chosen(self, states: Floats, which: Ints) -> Bools:
        """Whether the ground clauses in each row of `which` hold in that row's state."""
        holds = np.empty(which.shape, np.bool_)
        _test(self._tests, self._starts, np.ascontiguousarray(states, np.float64), np.ascontiguousarray(which), holds)
        return holds


@kernel
def _test(tests: NDArray[np.void], starts: Ints, states: Floats, which: Ints, holds: Bools) -> None:
    for row in range(len(states)):
        for place in range(which.shape[1]):
            all_variables, some_object, this_object = True, False, True
            for test in tests[starts[which[row, place]] : starts[which[row, place] + 1]]:
                column = test["column"]
                this_object &= column != MISSING and test["sign"] * (states[row, column] - test["threshold"]) >= 0
                if test["ends_object"]:
                    some_object, this_object = some_object or this_object, True
                if test["ends_variable"]:
                    all_variables, some_object = all_variables and some_object, False
            holds[row, place] = all_variables
