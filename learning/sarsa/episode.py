"""One game of Sarsa(λ). At each decision, with traces e that are replaced by the last state's heights:

    δ = r + γ Q(s′, a′) − Q(s, a),   w += α δ e / Σ height²,   e *= γ λ

After an option of k steps, γ is the setting's k-th power.
Playing and replaying take the same compiled step, so a stored game gives the weights that its player ended with.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from touchline.core.errors import InputError
from touchline.core.game import Agent, Game
from touchline.core.kernel import kernel
from touchline.core.records import Records, layout, new_records
from touchline.core.streams import Streams
from touchline.learning.functions import Floats, Guide, QFunction
from touchline.learning.functions.acting import epsilon_greedy
from touchline.learning.sarsa.coding import Encoded, Ints, add_values, encode
from touchline.learning.sarsa.function import TileCoded

# α, λ, γ and ε; how many traces are live; the last decision's Q-value, and the share of its error that a weight takes.
_NUMBERS = layout(alpha="f8", lam="f8", discount="f8", epsilon="f8", live="i8", last_q="f8", rate="f8")
_LEAST_TRACE = 0.01
_FREE = -1  # in place of an action: choose one


class _State(NamedTuple):
    """All that a game's steps share."""

    coding: Floats
    encoded: Encoded
    weights: Floats
    traces: Floats
    live: Ints  # the indices of the traces that are not zero
    q: Floats
    numbers: Records  # one of _NUMBERS
    streams: Streams


class Episode(Agent):
    """Learns on its own copy of a function's weights. `lean` gives what to add to rows of Q-values when choosing."""

    def __init__(
        self,
        function: TileCoded,
        prior: QFunction | None,
        rates: tuple[float, ...],
        stream: int = 0,
        guide: Guide | None = None,
        lean: Callable[[Floats], Floats] | None = None,
    ) -> None:
        """`rates` are α, λ, γ and ε."""
        self.weights = function.weights.copy()
        size, actions = self.weights.size, len(function.actions)
        numbers, coding = new_records(_NUMBERS, 1), function.coding
        numbers[0] = (*rates, 0, 0.0, 0.0)
        self._state = _State(
            coding.packed,
            coding.buffer(),
            self.weights,
            traces=np.zeros(size),
            live=np.empty(size, np.int64),
            q=np.empty(actions),
            numbers=numbers,
            streams=np.array([stream], np.uint64),
        )
        self._offsets, self._level = function.offsets, np.zeros(actions)
        self._prior, self._guide, self._lean = prior, guide, lean
        self._discount = self._pending = float(rates[2])

    def skip(self) -> None:
        self._pending *= self._discount

    def choose(self, features: Floats, reward: float) -> tuple[int, bool]:
        told = self._guide(features) if self._guide else None
        if told is not None and not 0 <= told < len(self._level):  # compiled code checks no index
            raise InputError(f"A guide chose action {told!r}, but they are numbered 0 to {len(self._level) - 1}.")
        given = self._offsets + self._prior.q_values(features[None])[0] if self._prior else self._offsets
        lean = self._lean(features[None])[0] if self._lean else self._level
        discount, self._pending = self._pending, self._discount
        return _step(self._state, features, reward, discount, given, _FREE if told is None else int(told), lean)

    def replay(self, game: Game) -> None:
        """Learn from a whole game, its ending included."""
        states = np.concatenate([game.features, game.last_features[None]])
        given = self._offsets[None].repeat(len(states), axis=0)
        if self._prior:
            given += self._prior.q_values(states)
        discounts = np.full(len(game.action), self._discount)
        if game.steps is not None:
            discounts **= game.steps
        _replay(self._state, states, game.reward, discounts, given, game.action, game.truncated, self._level)


@kernel
def _step(
    state: _State, features: Floats, reward: float, discount: float, given: Floats, action: int, lean: Floats
) -> tuple[int, bool]:
    """Choose unless told the action, and learn from the last decision. Q is `given` plus the weights."""
    weights, traces, live, q, numbers = state.weights, state.traces, state.live, state.q, state.numbers[0]
    _, rows, heights = state.encoded
    squares, explored = encode(state.coding, state.encoded, features), False
    for a in range(len(q)):
        q[a] = given[a] + lean[a]
    add_values(state.encoded, weights, q)
    if action == _FREE:
        action, explored = epsilon_greedy(q, numbers.epsilon, state.streams)
    numbers.discount = discount
    _update(state, reward + discount * (q[action] - lean[action]))

    value, count = given[action], numbers.live
    for tiling in range(len(rows)):
        value += heights[tiling] * weights[rows[tiling], action]
        at = rows[tiling] * len(q) + action
        if heights[tiling] > traces[at]:
            if traces[at] == 0:
                live[count] = at
                count += 1
            traces[at] = heights[tiling]
    numbers.live, numbers.last_q, numbers.rate = count, value, numbers.alpha / squares
    return action, explored


@kernel
def _update(state: _State, target: float) -> None:
    """Move the last decision's value towards the target, and let the traces decay."""
    traces, live, numbers = state.traces, state.live, state.numbers[0]
    flat, kept = state.weights.flat, 0
    change, decay = numbers.rate * (target - numbers.last_q), numbers.discount * numbers.lam
    for i in range(numbers.live):
        at = live[i]
        flat[at] += change * traces[at]
        traces[at] *= decay
        if traces[at] < _LEAST_TRACE:
            traces[at] = 0.0
        else:
            live[kept] = at
            kept += 1
    numbers.live = kept


@kernel
def _replay(
    state: _State,
    states: Floats,
    rewards: Floats,
    discounts: Floats,
    given: Floats,
    actions: Ints,
    truncated: bool,
    level: Floats,
) -> None:
    reward, discount = 0.0, 1.0
    for i in range(len(actions)):
        _step(state, states[i], reward, discount, given[i], actions[i], level)
        reward, discount = rewards[i], discounts[i]
    if truncated:  # the return goes on from the best value of the last state
        encode(state.coding, state.encoded, states[-1])
        add_values(state.encoded, state.weights, given[-1])
        best = given[-1, 0]
        for value in given[-1]:
            best = max(best, value)
        reward += discount * best
    _update(state, reward)
