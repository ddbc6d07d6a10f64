"""Options: policies that a learner chooses as single actions, and that then run for many steps.

Sutton, Precup and Singh (1999), "Between MDPs and semi-MDPs".
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from touchline.core.game import Game
from touchline.learning.functions import Arrays, Floats, QFunction, load_function, nest, unnest

# In `Game.by_option`, a step that an option went on to take. Its first step has the option's number, from 1.
CONTINUED = -1


@dataclass(frozen=True, eq=False)
class Option:
    """Takes the action that `policy` rates highest, until it reaches a state where `ends` holds or `max_steps` are up.

    `starts` and `ends` are functions with one value, and hold where that is above 0. So a run can store them.
    Learners have every action in every state. Where `starts` does not hold, choosing the option therefore stands for
    one step of its policy, which is an action that the learner has there anyway.
    """

    policy: QFunction
    starts: QFunction | None = None  # by default everywhere
    ends: QFunction | None = None  # by default nowhere
    max_steps: int = sys.maxsize

    def steps_from(self, state: Floats) -> int:
        """The most steps that it takes if it is chosen in this state."""
        return self.max_steps if self.starts is None or _holds(self.starts, state) else 1

    def ends_in(self, state: Floats) -> bool:
        return self.ends is not None and _holds(self.ends, state)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """An option of one step is stored as just its policy."""
        arrays = self.policy.to_arrays() | ({} if self.max_steps == 1 else {"max_steps": np.array(self.max_steps)})
        return arrays | nest_each(starts=self.starts, ends=self.ends)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        starts, ends = (load_nested(name, arrays) for name in ("starts", "ends"))
        return cls(load_function(arrays), starts, ends, int(arrays.get("max_steps", 1)))


def as_options(given: QFunction | Sequence[Option] | None) -> Sequence[Option]:
    """A bare function is an option of one step."""
    return (Option(given, max_steps=1),) if isinstance(given, QFunction) else given or ()


def semi_markov(game: Game, actions: int, discounts: Floats | float) -> Game:
    """The game as its learner chose it, given each step's γ: an option is one decision, numbered after the `actions`.

    It lasts as long as its steps together, and earns r_0 + γ_0 r_1 + γ_0 γ_1 r_2 + …
    """
    if game.by_option is None or not len(game.action):
        return game
    marks = game.by_option.astype(np.int64)
    game = replace(game, action=np.where(marks > 0, actions + marks - 1, game.action), by_option=None)
    first = np.flatnonzero(marks != CONTINUED)
    if len(first) == len(marks):
        return game
    each = np.split(np.broadcast_to(discounts, len(marks)), first[1:])
    weights = np.concatenate([np.cumprod([1.0, *own[:-1]]) for own in each])
    return replace(replace(game, reward=weights * game.reward).merged(first), steps=np.diff(first, append=len(marks)))


def nest_each(**functions: QFunction | Option | None) -> dict[str, NDArray[Any]]:
    """The arrays of each that is given, under its name."""
    nested = (nest(name, function.to_arrays()) for name, function in functions.items() if function)
    return {name: array for arrays in nested for name, array in arrays.items()}


def load_nested(name: str, arrays: Arrays) -> QFunction | None:
    return load_function(own) if (own := unnest(name, arrays)) else None


def _holds(condition: QFunction, state: Floats) -> bool:
    return bool(condition.q_values(state[None])[0, 0] > 0)
