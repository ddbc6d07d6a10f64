"""From ground rules to what the linear program takes: regions for equation 4, or sample rows for ExtenKBKR."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from touchline.learning.advising import with_indicators
from touchline.learning.functions import Floats
from touchline.learning.functions.tiles import Tiling
from touchline.learning.rules import Advice, Condition


def regions(advice: Advice, tiling: Tiling) -> list[tuple[sparse.csr_array, Floats]]:
    """Each rule's conditions as Bx ≤ d over the tiling's columns, in which features run from 0 to 1."""
    feature_of = {name: i for i, name in enumerate(tiling.names.tolist())}
    found = []
    for rule in advice.rules:
        B, d = np.zeros((len(rule.conditions), tiling.columns)), np.array([c.bound for c in rule.conditions], float)
        for row, condition in enumerate(rule.conditions):
            for name, coefficient in condition.terms:
                i = feature_of[name]
                B[row, tiling.first_column[i]] += coefficient * (tiling.high[i] - tiling.low[i])
                d[row] -= coefficient * tiling.low[i]
        found.append((sparse.csr_array(B), d))
    return found


def as_tiles(advice: Advice) -> Advice:
    """The same advice, with each rule's conditions replaced by its indicator: one of §6.2's multi-dimensional tiles.

    Equation 4 on the conditions themselves is met by any one of them, so the rule would act far outside its region.
    """
    marked = with_indicators(advice)
    tiles = marked.features[len(advice.features) :]
    rules = (
        replace(rule, conditions=(Condition(((tile.name, -1.0),), -1.0),))
        for rule, tile in zip(advice.rules, tiles, strict=True)
    )
    return replace(marked, rules=tuple(rules))


def samples(
    advice: Advice, tiling: Tiling, states: Floats, count: int, rng: np.random.Generator
) -> Iterator[sparse.csr_array]:
    """For each rule of `with_indicators`, up to `count` rows on which ExtenKBKR imposes it.

    Half are states in which it holds. A rule may not yet have held, or only together with one that contradicts it, so
    the rest are any states, with their indicators set as if it alone held.
    """
    rules = len(advice.rules)
    for rule, holds in enumerate(advice.holds(states).T):
        real = rng.permutation(np.flatnonzero(holds))[: count // 2]
        supposed = rng.permutation(len(states))[: count // 2]
        rows = tiling.matrix(states[np.r_[real, supposed]])
        rows.data[rows.indptr[len(real) + 1 :, None] - rules + np.arange(rules)] = np.arange(rules) == rule
        yield rows
