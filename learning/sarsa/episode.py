"""One game of Sarsa(λ). At each decision, with traces e that are replaced by the last state's heights:

    δ = r + γ Q(s′, a′) − Q(s, a),   w += α δ e / Σ height²,   e *= γ λ

Playing and replaying take the same compiled step, so a stored game gives the weights that its player ended with.
"""

from collections.abc import Callable

import numpy as np

from touchline.core.game import Agent, Game
from touchline.core.kernel import kernel
from touchline.core.streams import Streams
from touchline.learning.functions import Floats, Guide, QFunction
from touchline.learning.functions.acting import pick
from touchline.learning.sarsa.coding import Ints, Layout, Room, add_values, encode
from touchline.learning.sarsa.function import TileCoded

# The weights, their traces, the indices of the traces that are not zero, room for Q-values, and these numbers.
Memory = tuple[Floats, Floats, Ints, Floats, Floats]
_ALPHA, _LAMBDA, _DISCOUNT, _EPSILON, _LIVE, _LAST_Q, _RATE = range(7)
_LEAST_TRACE = 0.01
_FREE = -1  # in place of an action: choose one


class Episode(Agent):
    """Learns on its own copy of a function's weights. `lean` gives amounts to add to Q-values when choosing."""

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
        memory = (
            self.weights,
            np.zeros(size),
            np.empty(size, np.int64),
            np.empty(actions),
            np.array([*rates, 0, 0, 0.0]),
        )
        self._arrays = (function.coding.layout, function.coding.room(), memory)
        self._offsets, self._level = function.offsets, np.zeros(actions)
        self._prior, self._guide, self._lean = prior, guide, lean
        self._streams = np.array([stream], np.uint64)

    def choose(self, features: Floats, reward: float) -> tuple[int, bool]:
        told = self._guide(features) if self._guide else None
        given = self._offsets + self._prior.q_values(features[None])[0] if self._prior else self._offsets
        lean = self._lean(features) if self._lean else self._level
        return _step(*self._arrays, features, reward, given, _FREE if told is None else int(told), lean, self._streams)

    def replay(self, game: Game) -> None:
        """Learn from a whole game, its ending included."""
        states = np.concatenate([game.features, game.last_features[None]])
        given = self._offsets[None].repeat(len(states), axis=0)
        if self._prior:
            given += self._prior.q_values(states)
        _replay(*self._arrays, states, game.reward, given, game.action, game.truncated, self._level, self._streams)


@kernel
def _step(
    layout: Layout,
    room: Room,
    memory: Memory,
    state: Floats,
    reward: float,
    given: Floats,
    action: int,
    lean: Floats,
    streams: Streams,
) -> tuple[int, bool]:
    """Choose unless told the action, and learn from the last decision. Q is `given` plus the weights."""
    weights, traces, live, q, numbers = memory
    _, rows, heights = room
    squares, explored = encode(layout, room, state), False
    for a in range(len(q)):
        q[a] = given[a] + lean[a]
    add_values(room, weights, q)
    if action == _FREE:
        action, explored = pick(q, numbers[_EPSILON], streams)
    _update(memory, reward + numbers[_DISCOUNT] * (q[action] - lean[action]))

    value, count = given[action], int(numbers[_LIVE])
    for tiling in range(len(rows)):
        value += heights[tiling] * weights[rows[tiling], action]
        at = rows[tiling] * len(q) + action
        if heights[tiling] > traces[at]:
            if traces[at] == 0:
                live[count] = at
                count += 1
            traces[at] = heights[tiling]
    numbers[_LIVE], numbers[_LAST_Q], numbers[_RATE] = count, value, numbers[_ALPHA] / squares
    return action, explored


@kernel
def _update(memory: Memory, target: float) -> None:
    """Move the last decision's value towards the target, and let the traces decay."""
    weights, traces, live, _, numbers = memory
    flat, kept = weights.flat, 0
    change, decay = numbers[_RATE] * (target - numbers[_LAST_Q]), numbers[_DISCOUNT] * numbers[_LAMBDA]
    for i in range(int(numbers[_LIVE])):
        at = live[i]
        flat[at] += change * traces[at]
        traces[at] *= decay
        if traces[at] < _LEAST_TRACE:
            traces[at] = 0.0
        else:
            live[kept] = at
            kept += 1
    numbers[_LIVE] = kept


@kernel
def _replay(
    layout: Layout,
    room: Room,
    memory: Memory,
    states: Floats,
    rewards: Floats,
    given: Floats,
    actions: Ints,
    truncated: bool,
    level: Floats,
    streams: Streams,
) -> None:
    reward = 0.0
    for i in range(len(actions)):
        _step(layout, room, memory, states[i], reward, given[i], actions[i], level, streams)
        reward = rewards[i]
    if truncated:  # the return goes on from the best value of the last state
        encode(layout, room, states[-1])
        add_values(room, memory[0], given[-1])
        best = given[-1, 0]
        for value in given[-1]:
            best = max(best, value)
        reward += memory[4][_DISCOUNT] * best
    _update(memory, reward)
