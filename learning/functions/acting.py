"""Choosing an action from Q-values, in compiled code."""

import numpy as np

from touchline.core.game import Floats
from touchline.core.kernel import kernel
from touchline.core.streams import Streams, below, uniform
from touchline.learning.functions.compiled import evaluate, unpack


@kernel
def choose(data: Floats, features: Floats, memory: Floats, streams: Streams) -> tuple[int, bool]:
    """The kernel of a compiled function's policy."""
    exploration, rest = unpack(data)
    epsilon, temperature, actions = exploration
    q = memory[: int(actions)]
    evaluate(unpack(rest)[0], features, q, memory[len(q) :])
    return explore(q, epsilon, temperature, streams)


@kernel
def explore(q: Floats, epsilon: float, temperature: float, streams: Streams) -> tuple[int, bool]:
    """An action, and whether it is other than the best. A temperature above 0 takes the place of ε."""
    return softmax(q, temperature, streams) if temperature > 0.0 else epsilon_greedy(q, epsilon, streams)


@kernel
def epsilon_greedy(q: Floats, epsilon: float, streams: Streams) -> tuple[int, bool]:
    """The best action, with ties broken at random, or with probability ε one of the others; and whether it was that."""
    best, ties = 0, 1
    for action in range(1, len(q)):
        if q[action] > q[best]:
            best, ties = action, 1
        elif q[action] == q[best]:
            ties += 1
            if below(streams, 0, ties) == 0:
                best = action
    if len(q) > 1 and uniform(streams, 0, 0.0, 1.0) < epsilon:
        return (best + 1 + below(streams, 0, len(q) - 1)) % len(q), True
    return best, False


@kernel
def softmax(q: Floats, temperature: float, streams: Streams) -> tuple[int, bool]:
    """An action with odds exp(Q / temperature), and whether another had a higher Q."""
    most = q[0]
    for value in q:
        most = max(most, value)
    chosen, total = 0, 0.0
    for action in range(len(q)):
        odds = np.exp((q[action] - most) / temperature)
        total += odds
        if uniform(streams, 0, 0.0, total) < odds:
            chosen = action
    return chosen, q[chosen] < most
