import numpy as np

from touchline.core.task import Feature, Task
from touchline.learning.advice import parse_advice
from touchline.learning.advising import advice_policy

TASK = Task("line", (Feature("x", 0, 10), Feature("y", 0, 10)), ("left", "right", "stay"))


def test_advice_alone_chooses_at_random_among_the_actions_that_it_leaves_level():
    text = "IF x > 7 THEN PREFER left OVER right, stay\nIF x < 3 THEN PREFER right OVER left"
    policy = advice_policy(parse_advice(text, TASK)[0])
    memory, streams = np.zeros(policy.memory_size), np.zeros(1, np.uint64)
    for x, allowed in {8.0: {0}, 1.0: {1, 2}, 5.0: {0, 1, 2}}.items():
        assert {policy.choose(policy.weights, np.array([x, 0]), memory, streams)[0] for _ in range(100)} == allowed
