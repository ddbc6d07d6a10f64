"""The decisions that a learner remembers, their TD(λ) returns, and how old ones are forgotten."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from touchline.core.game import Game
from touchline.core.kernel import kernel
from touchline.learning.functions.acting import Floats
from touchline.learning.learners import NO_ACTION

Ints = NDArray[np.int64]

# What follows a step: the next row, the end of the game, or play that is not on record.
NEXT_ROW, GAME_OVER, UNKNOWN = range(3)
# What a step is to the learner. One that is no example is kept only for the returns of those before it.
EXPLOITING, EXPLORING, NO_EXAMPLE = range(3)
# An example's successors are kept until their share in its return falls below this.
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Experience:
    """Steps in the order in which they were played. Each array has a row for each."""

    states: Floats
    action: Ints
    reward: Floats
    sequel: Ints
    kind: Ints
    game: Ints  # its number in the run
    rank: Floats  # examples are forgotten from the lowest rank up
    dual: Floats  # the example's dual value in the last fit, which the next one starts from

    @classmethod
    def empty(cls, features: int) -> "Experience":
        floats, ints = np.empty(0), np.empty(0, np.int64)
        return cls(np.empty((0, features)), ints, floats, ints, ints, ints, floats, floats)

    def extended(self, games: Sequence[Game], first_number: int, ranks: Floats) -> "Experience":
        """With these games added, numbered from `first_number`."""
        parts = [self]
        for number, (game, rank) in enumerate(zip(games, ranks, strict=True), first_number):
            if not len(game.action):
                continue
            states, action, reward = game.features, game.action, game.reward
            kind = np.where(game.explored, EXPLORING, EXPLOITING)
            if game.truncated:
                states, action = np.vstack([states, game.last_features]), np.append(action, NO_ACTION)
                reward, kind = np.append(reward, 0.0), np.append(kind, NO_EXAMPLE)
            steps = len(action)
            sequel = np.full(steps, NEXT_ROW)
            sequel[-1] = UNKNOWN if game.truncated else GAME_OVER
            about_game = np.full(steps, number), np.full(steps, rank)
            parts.append(Experience(states, action, reward, sequel, kind, *about_game, np.zeros(steps)))
        return Experience.joined(parts)

    @classmethod
    def joined(cls, parts: Sequence["Experience"]) -> "Experience":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def examples(self, action: int, kind: int) -> Ints:
        return np.flatnonzero((self.action == action) & (self.kind == kind))

    def trimmed(self, room: tuple[int, int], lambdas: Floats) -> "Experience":
        """With room for so many exploiting and exploring examples of each action, given each step's λ."""
        kind, sequel = self.kind.copy(), self.sequel.copy()
        for action in range(self.action.max(initial=NO_ACTION) + 1):
            for each in (EXPLOITING, EXPLORING):
                rows = self.examples(action, each)
                kind[rows[np.argsort(-self.rank[rows], kind="stable")[room[each] :]]] = NO_EXAMPLE
        needed = np.empty(len(kind), np.bool_)
        _mark_needed(kind, lambdas, sequel, needed)
        columns = (self.states, self.action, self.reward, sequel, kind, self.game, self.rank, self.dual)
        return Experience(*(column[needed] for column in columns))  # type: ignore[arg-type]

    def returns(self, values: Floats, lambdas: Floats) -> Floats:
        """Each step's λ-return, given each step's estimated value V and its λ (Sutton and Barto, equation 12.18).

        G_t = r_t + (1 − λ) V_{t+1} + λ G_{t+1}
        """
        returns = np.empty(len(values))
        _fill_returns(self.reward, self.sequel, values, lambdas, returns)
        return returns


@kernel
def _fill_returns(reward: Floats, sequel: Ints, values: Floats, lambdas: Floats, returns: Floats) -> None:
    for t in range(len(reward) - 1, -1, -1):
        if sequel[t] == NEXT_ROW:
            returns[t] = reward[t] + (1 - lambdas[t]) * values[t + 1] + lambdas[t] * returns[t + 1]
        else:
            returns[t] = reward[t] if sequel[t] == GAME_OVER else values[t]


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
