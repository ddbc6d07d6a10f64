"""Ground rules as any learner takes them: pairs of actions to order, and a feature that marks where each holds."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from touchline.core.policy import CompiledPolicy
from touchline.learning.functions.linear import Model
from touchline.learning.rules import Advice, BooleanFeature


class Piece(NamedTuple):
    """Where a rule holds, Q(preferred) − Q(other) ≥ beta; or with no other, Q(preferred) ≥ beta."""

    rule: int
    preferred: int
    other: int | None
    beta: float


def pieces(advice: Advice, margin: float) -> Iterator[Piece]:
    """A piece for each pair of actions that a rule orders. `margin` is the β of a rule that states none."""
    index = advice.task.actions.index
    for i, rule in enumerate(advice.rules):
        others: list[int | None] = [index(name) for name in rule.over]
        for other in others or [None]:
            yield Piece(i, index(rule.preferred), other, margin if rule.beta is None else rule.beta)


def with_indicators(advice: Advice) -> Advice:
    """The same advice with a last feature for each rule, which is 1 where that rule holds.

    A linear Q-function can then follow a rule exactly where it holds, and nowhere else.
    """
    sources = [rule.label.partition(":")[0] for rule in advice.rules]
    ground = Counter(sources)
    seen: Counter[str] = Counter()
    indicators = []
    for source, rule in zip(sources, advice.rules, strict=True):
        name = f"[{source} holds]" if ground[source] == 1 else f"[{source} holds for {rule.preferred}]"
        seen[name] += 1
        indicators.append(BooleanFeature(name if seen[name] == 1 else f"{name} {seen[name]}", rule.conditions))
    return replace(advice, features=(*advice.features, *indicators))


def advice_bias(model: Model, advice: Advice, margin: float) -> Model:
    """An untrained model over `with_indicators`, made to follow each rule that holds alone.

    It lowers the actions that a rule speaks against. To raise the preferred one would be sparser, but would also set
    it above the actions that the rule does not mention, and those would then hardly be tried.
    """
    weights = model.weights.copy()
    for rule, preferred, other, beta in pieces(advice, margin):
        column = rule - len(advice.rules)
        if other is None:
            weights[preferred, column] = max(beta, 0.0)
        else:  # by a little more, the more actions it names, so that the more decisive of two rules in conflict wins
            weights[other, column] = -beta * (1 + len(advice.rules[rule].over) / len(weights))
    return replace(model, weights=weights)


def advice_policy(advice: Advice) -> CompiledPolicy:
    """The policy that follows the advice alone, and chooses at random among the actions that it leaves level."""
    return advice_bias(Model.untrained(with_indicators(advice)), advice, advice.task.value_range).policy()
