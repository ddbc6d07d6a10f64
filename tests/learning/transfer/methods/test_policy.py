from dataclasses import replace

import numpy as np
import pytest

from touchline.core.errors import InputError
from touchline.experiments.arenas import open_arena
from touchline.learning.functions.linear import Model
from touchline.learning.learners import choose_settings
from touchline.learning.loop import TrainingLoop
from touchline.learning.rules import Advice
from touchline.learning.transfer import make_method
from touchline.learning.transfer.mapping import read_mapping
from touchline.learning.transfer.method import Source
from touchline.soccer.tasks import load_task

KEEPAWAY, BREAKAWAY = load_task("keepaway-3v2").task, load_task("breakaway-3v2")
NEAR, FAR = map(BREAKAWAY.task.actions.index, ("pass(a1)", "pass(a2)"))
KBKR = choose_settings("kbkr")


def policy_from(values, mapping=None):
    model = replace(Model.untrained(Advice(KEEPAWAY)), offsets=np.array(values, float))
    return make_method("policy", BREAKAWAY.task, [Source("old", KEEPAWAY, model, [], 0)], 0, KBKR, mapping=mapping)


@pytest.mark.parametrize(("lead", "is_advised"), [(1.9, False), (2.1, True)])
def test_only_mapped_actions_are_compared_and_by_one_per_cent_of_the_range(lead, is_advised):
    # KeepAway's values span 200 and BreakAway's 1.
    parts = policy_from([0, 50, 50 + lead]).parts(0)
    preferences = parts.preferences
    q = preferences.q.q_values(np.ones((1, len(BREAKAWAY.task.features))))[0]
    assert (preferences.actions, preferences.gap) == ((NEAR, FAR), 0.01)
    assert (q[FAR] - q[NEAR] >= preferences.gap) == is_advised
    assert parts.start is parts.prior is parts.examples is parts.behaviour is None


@pytest.mark.parametrize(("values", "sign"), [([0, 5000, 6000], 1), ([0, 6000, 5000], -1)])
def test_the_learner_takes_the_sources_order_but_not_its_values(values, sign):
    loop = TrainingLoop(BREAKAWAY.task, KBKR, 0, method=policy_from(values))
    with open_arena(BREAKAWAY) as arena:
        states = np.concatenate([game.features for batch in loop.play(arena, range(50)) for game in batch])
    q = loop.learner.model.q_values(states)
    assert np.mean(sign * (q[:, FAR] - q[:, NEAR]) > 0) > 0.9
    assert np.abs(q).max() < 2  # the source's are 25 and 30 in these units


def test_one_mapped_action_is_too_few_to_compare():
    with pytest.raises(InputError, match=r"covers only pass\(a1\)"):
        policy_from([0, 1, 2], read_mapping("ka-to-ba").replace('"pass(k2)" = "pass(a2)"', ""))
