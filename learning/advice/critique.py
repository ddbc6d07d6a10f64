"""Advice beside a learned Q-function: where the two disagree, and thresholds with which they would disagree less."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from touchline.core.game import Floats
from touchline.core.task import Task
from touchline.learning.advice import parse_advice
from touchline.learning.advice.editing import Document, Threshold
from touchline.learning.advising import advice_function
from touchline.learning.rules import Advice

Mask = NDArray[np.bool_]

_CUTS = np.linspace(0.1, 0.9, 9)  # the quantiles of a feature at which a rule's states may be split
_FEWEST = 10  # decisions on each side of a split
_CLEARLY = 0.25  # the least difference between the two sides' shares of disagreement that is worth telling
# A threshold is tried at these multiples of its size from where it is, the nearest first.
_STEPS = [way * size for size in (0.03, 0.06, 0.12, 0.25, 0.5, 1.0) for way in (-1, 1)]
_SWEEPS = 6
# At each decision that it affects, a move must gain this share of the usual lead of the best action over the mean.
_LEAST_GAIN = 0.1


class Disagreement(NamedTuple):
    """Of the decisions at which a ground rule held, those at which the Q-values are not as it asks."""

    held: int
    disagreed: int
    instead: str | None  # the action that most often has a higher value than the rule's
    loss: float | None  # the mean by which the rule's action falls short there, in units of reward
    where: str | None  # a condition under which disagreement is much commoner, and the same two counts under it
    held_there: int = 0
    disagreed_there: int = 0


def disagreements(advice: Advice, states: Floats, q: Floats) -> list[Disagreement]:
    """For each ground rule, given some states and their Q-values."""
    actions, found = advice.task.actions, []
    for rule, holds, obeyed in zip(advice.rules, advice.holds(states).T, advice.obeyed(q).T, strict=True):
        against = q[holds & ~obeyed]
        if not len(against):
            found.append(Disagreement(int(holds.sum()), 0, None, None, None))
            continue
        rivals = against[:, [actions.index(name) for name in rule.over]]
        instead = Counter(rule.over[i] for i in rivals.argmax(axis=1)).most_common(1)[0][0] if rule.over else None
        bar = rivals.max(axis=1) if rule.over else rule.beta or 0.0
        loss = float(np.mean(bar - against[:, actions.index(rule.preferred)]))
        split = _best_split(advice.task, states[holds], ~obeyed[holds])
        found.append(Disagreement(int(holds.sum()), len(against), instead, loss, *split))
    return found


def _best_split(task: Task, states: Floats, disagrees: Mask) -> tuple[str | None, int, int]:
    """The bound on one feature that best parts disagreement from agreement, by Gini's impurity."""
    best: tuple[str | None, int, int] = (None, 0, 0)
    most = 0.0
    for feature, values in zip(task.features, states.T, strict=True):
        for cut in map(_rounded, np.quantile(values, _CUTS)):
            below = values < cut
            if not _FEWEST <= below.sum() <= len(below) - _FEWEST:
                continue
            gap = disagrees[below].mean() - disagrees[~below].mean()
            if abs(gap) >= _CLEARLY and (gain := below.var() * gap**2) > most:
                side, relation = (below, "<") if gap > 0 else (~below, ">=")
                best, most = (f"{feature.name} {relation} {cut:g}", int(side.sum()), int(disagrees[side].sum())), gain
    return best


class Suggestion(NamedTuple):
    text: str
    moved: dict[Threshold, float]  # each threshold that was changed, and its new value


def suggest_thresholds(text: str, task: Task, states: Floats, q: Floats, name: str = "advice") -> Suggestion:
    """Move the thresholds, one at a time, to raise the mean over these states of

        V(s) = mean of Q(s, a) over the actions a that the advice leaves best in s

    which is what a beginner who follows the advice, and otherwise chooses at random, gets from its next action.
    """
    document = Document(text, task, name)
    values = {threshold: threshold.value for threshold in document.thresholds()}

    def worth(values: dict[Threshold, float]) -> tuple[Floats, int]:
        advice = parse_advice(document.with_thresholds(values), task, name).advice
        return _worth(advice, states, q), len(advice.rules)

    now, rules = worth(values)
    least = _LEAST_GAIN * np.mean(q.max(axis=1) - q.mean(axis=1))
    for _ in range(_SWEEPS):
        before = dict(values)
        for threshold in values:
            best, most = (values[threshold], now), 0.0
            for value in _candidates(values[threshold], threshold.value):
                then, left = worth(values | {threshold: value})
                gain = (then - now).sum() - least * np.count_nonzero(then != now)
                if left == rules and gain > most:  # no rule has become one that can never hold
                    best, most = (value, then), gain
            values[threshold], now = best
        if values == before:
            break
    return Suggestion(document.with_thresholds(values), {old: new for old, new in values.items() if new != old.value})


def _worth(advice: Advice, states: Floats, q: Floats) -> Floats:
    bias = advice_function(advice).q_values(states)
    return q.mean(axis=1, where=bias == bias.max(axis=1, keepdims=True))


def _candidates(value: float, written: float) -> Sequence[float]:
    size = max(abs(value), abs(written)) or 1.0
    return [new for new in dict.fromkeys(_rounded(value + step * size) for step in _STEPS) if new != value]


def _rounded(value: float) -> float:
    """To two significant digits, as a person would write it."""
    return float(f"{value:.2g}")
