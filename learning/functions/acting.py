"""Scoring and choosing actions in compiled code, from a policy packed into one flat array.

The array holds, in order: a header; the recipe of the features that
advice added; each feature's low end and cells per unit; and a table, features by cells by actions, of the slope and
the level of that feature's share in Q. That share is linear within a cell, so one look-up stands for it.
"""

import numpy as np
from numpy.typing import NDArray

from touchline.core.kernel import kernel
from touchline.core.streams import Streams, below, uniform

Floats = NDArray[np.float64]

CELLS = 32
# A policy explores by its temperature if that is above 0, and otherwise by ε.
EPSILON, TEMPERATURE, ACTIONS, FEATURES, RECIPE_LENGTH, HEADER = range(6)
# A recipe gives, for each added feature, its number of sums; and for each sum its kind, a number, its number of terms,
# and each term's feature and coefficient. The feature is either one OFFSET sum or the conjunction of the others.
OFFSET, AT_MOST, LESS = range(3)


@kernel
def add_features(recipe: Floats, values: Floats, known: int) -> None:
    """Fill in the values after the first `known`."""
    at = 0
    for feature in range(known, len(values)):
        value, sums = 1.0, int(recipe[at])
        at += 1
        for _ in range(sums):
            kind, number, terms = recipe[at], recipe[at + 1], int(recipe[at + 2])
            at += 3
            total = 0.0
            for _ in range(terms):
                total += recipe[at + 1] * values[int(recipe[at])]
                at += 2
            if kind == OFFSET:
                value = number + total
            elif total > number or (kind == LESS and total == number):
                value = 0.0
        values[feature] = value


@kernel
def locate(value: float, low: float, cells_per_unit: float) -> tuple[float, int]:
    """A value's position in its range, from 0 to CELLS, and the cell that it lies in."""
    position = (value - low) * cells_per_unit
    position = min(position, CELLS) if position > 0.0 else 0.0
    return position, min(int(position), CELLS - 1)


@kernel
def score(data: Floats, features: Floats, memory: Floats) -> tuple[int, int]:
    """Write every action's Q-value into `memory`, after the state's values, and return the bounds of that slice."""
    actions, count = int(data[ACTIONS]), int(data[FEATURES])
    ranges_at = HEADER + int(data[RECIPE_LENGTH])
    values, q = memory[:count], memory[count : count + actions]
    for feature in range(len(features)):
        values[feature] = features[feature]
    add_features(data[HEADER:ranges_at], values, len(features))
    for action in range(actions):
        q[action] = 0.0
    ranges, table = data[ranges_at:], data[ranges_at + 2 * count :]
    for feature in range(count):
        position, cell = locate(values[feature], ranges[2 * feature], ranges[2 * feature + 1])
        # Unsigned indices spare the check for negative ones.
        at = np.uint64(2 * actions * (feature * CELLS + cell))
        for action in range(actions):
            q[action] += table[at] * position + table[at + np.uint64(1)]
            at += np.uint64(2)
    return count, count + actions


@kernel
def choose(data: Floats, features: Floats, memory: Floats, streams: Streams) -> tuple[int, bool]:
    """The policy's action in a state, and whether it was other than the best."""
    first, stop = score(data, features, memory)
    if data[TEMPERATURE] > 0.0:
        return draw(memory[first:stop], data[TEMPERATURE], streams)
    return pick(memory[first:stop], data[EPSILON], streams)


@kernel
def pick(q: Floats, epsilon: float, streams: Streams) -> tuple[int, bool]:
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
def draw(q: Floats, temperature: float, streams: Streams) -> tuple[int, bool]:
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
