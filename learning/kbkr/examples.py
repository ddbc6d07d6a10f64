"""The steps that the KBKR learner remembers: which are its examples, and how old ones are forgotten."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from touchline.core.game import Floats
from touchline.core.kernel import kernel
from touchline.learning.experience import NEXT_ROW, NO_ACTION, UNKNOWN, Experience, Ints

# What a step is to the learner. One that is no example is kept only for the returns of those before it.
EXPLOITING, EXPLORING, NO_EXAMPLE = range(3)
# An example's successors are kept until their share in its return falls below this.
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class RankedSteps(Experience):
    kind: Ints
    rank: Floats  # examples are forgotten from the lowest rank up
    dual: Floats  # the example's dual value in the last fit, which the next one starts from

    @classmethod
    def ranked(cls, steps: Experience, rank: Floats) -> "RankedSteps":
        kind = np.select([steps.action == NO_ACTION, steps.explored], [NO_EXAMPLE, EXPLORING], EXPLOITING)
        return cls(**vars(steps), kind=kind, rank=rank, dual=np.zeros(len(steps)))

    def examples(self, action: int, kind: int) -> Ints:
        return np.flatnonzero((self.action == action) & (self.kind == kind))

    def trimmed(self, room: tuple[int, int], lambdas: Floats) -> "RankedSteps":
        """With room for so many exploiting and exploring examples of each action, given each step's λ."""
        kind, sequel = self.kind.copy(), self.sequel.copy()
        for action in range(self.action.max(initial=NO_ACTION) + 1):
            for each in (EXPLOITING, EXPLORING):
                rows = self.examples(action, each)
                kind[rows[np.argsort(-self.rank[rows], kind="stable")[room[each] :]]] = NO_EXAMPLE
        needed = np.empty(len(kind), np.bool_)
        _mark_needed(kind, lambdas, sequel, needed)
        return replace(self, kind=kind, sequel=sequel)[needed]


@kernel
def _mark_needed(kind: Ints, lambdas: Floats, sequel: Ints, needed: NDArray[np.bool_]) -> None:
    share, wanted = 0.0, False  # of this step's return in the latest example's; whether the step before leads here
    for t in range(len(kind)):
        if kind[t] != NO_EXAMPLE:
            share = 1.0
        needed[t] = wanted or kind[t] != NO_EXAMPLE
        if share < _NEGLIGIBLE:
            sequel[t] = UNKNOWN
        wanted = sequel[t] == NEXT_ROW
        share = share * lambdas[t] if wanted else 0.0
