import tracemalloc

import numpy as np
import pytest

from touchline.core.errors import InputError
from touchline.core.game import Game, Outcome
from touchline.core.task import Feature, Task
from touchline.learning.advice import parse_advice
from touchline.learning.advising import advice_policy, advice_strength
from touchline.learning.learners import choose_settings, learner_class
from touchline.learning.rules import Advice, Condition, LinearFeature, Rule

TASK = Task("line", (Feature("x", 0, 10), Feature("y", 0, 10)), ("left", "right", "stay"))


def test_advice_alone_chooses_at_random_among_the_actions_that_it_leaves_level():
    text = "IF x > 7 THEN PREFER left OVER right, stay\nIF x < 3 THEN PREFER right OVER left"
    policy = advice_policy(parse_advice(text, TASK)[0])
    memory, streams = np.zeros(policy.memory_size), np.zeros(1, np.uint64)
    for x, allowed in {8.0: {0}, 1.0: {1, 2}, 5.0: {0, 1, 2}}.items():
        assert {policy.choose(policy.weights, np.array([x, 0]), memory, streams)[0] for _ in range(100)} == allowed


def test_advice_halves_and_then_ends():
    assert [advice_strength(games, 10) for games in (0, 10, 60, 70)] == [1, 0.5, 1 / 64, 0]


def many_rules(count):
    """Each prefers `left` in a strip of its own. Together they cover x up to 5."""
    strips = [
        (Condition((("x", -1.0),), -5 * i / count), Condition((("x", 1.0),), 5 * (i + 1) / count)) for i in range(count)
    ]
    return Advice(
        TASK, rules=tuple(Rule(f"line {i}", strip, "left", ("right", "stay")) for i, strip in enumerate(strips))
    )


@pytest.mark.parametrize("name", ["fitted", "sarsa"])
def test_five_thousand_rules_are_followed_in_little_memory(name):
    advice, states, one = many_rules(5000), np.random.default_rng(0).uniform(0, 5, (25, 2)), np.ones(1, int)
    games = [Game(0, 0, 1, Outcome.OUT, one, one, s[None], one, one == 0, one * 0.0, one, one, s) for s in states]
    settings, build = choose_settings(name), learner_class(name)
    tracemalloc.start()
    try:
        learner = build(TASK, settings, 0, advice)
        learner.learn(games)
        chosen, peak = learner.model.q_values(states).argmax(axis=1), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200e6
    assert not chosen.any()


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_linear_program_refuses_five_thousand_rules_at_once(preset):
    with pytest.raises(InputError, match="orders 10,000 pairs of actions"):
        learner_class("kbkr")(TASK, choose_settings("kbkr", preset), 0, many_rules(5000))


@pytest.mark.parametrize("name", ["fitted", "kbkr"])
def test_thousands_of_defined_features_are_refused_at_once(name):
    advice = Advice(TASK, tuple(LinearFeature(f"f{i}", (("x", 1.0), ("y", i))) for i in range(2000)))
    with pytest.raises(InputError, match="adds 2,000 features"):
        learner_class(name)(TASK, choose_settings(name), 0, advice)
