import pickle
from dataclasses import replace

import numpy as np
import pytest

from touchline.core.game import Agent
from touchline.core.policy import CompiledPolicy
from touchline.core.task import Feature
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.learning.functions import QFunction, Sum
from touchline.learning.functions.linear import Model
from touchline.learning.rules import Advice
from touchline.learning.sarsa.learner import SarsaLearner
from touchline.learning.sarsa.settings import SarsaSettings
from touchline.learning.transfer.decision_lists.rules import Bonus, DecisionList
from touchline.learning.transfer.mapping import derive_mapping
from touchline.learning.widening import Narrowed
from touchline.soccer.tasks import load_task

SETUP, SOURCE = load_task("keepaway-4v3"), load_task("keepaway-3v2").task
TASK = SETUP.task
STATES = np.random.default_rng(0).uniform(-5, 60, (50, len(TASK.features)))


def scrambled(blank):
    rng = np.random.default_rng(blank.weights.size)
    return replace(blank, weights=rng.normal(size=blank.weights.shape), offsets=rng.normal(size=len(blank.actions)))


def linear(task):
    return scrambled(Model.untrained(Advice(task)))


def tile_coded(task):
    return scrambled(SarsaLearner(task, SarsaSettings(approximator="joint"), 0).model)


class InPython(QFunction):
    actions, inputs, to_arrays, from_arrays = TASK.actions, len(TASK.features), None, None

    def q_values(self, states):
        return np.sin(states[:, : len(self.actions)])


def test_sums_and_mapped_functions_have_the_same_values_in_compiled_code():
    mapped = derive_mapping(SOURCE, TASK).function(Sum(linear(SOURCE), tile_coded(SOURCE)))
    nodes = np.array([[0, 20, 1, 2, 9, 9, 9, 9], [0, 0, 0, 0, 1, 8, 3, 4], [0, 0, 0, 0, 8, 1, 6, 5]], float)
    rules = Bonus(DecisionList(TASK.actions, len(TASK.features), nodes), 3, -1)
    q = Sum(Sum(tile_coded(TASK), mapped), Sum(rules, linear(TASK)))
    assert isinstance(q.policy(), CompiledPolicy)
    assert q.compiled.q_values(STATES, q.inputs, len(q.actions)) == pytest.approx(q.q_values(STATES))


@pytest.mark.parametrize(("option", "variable"), [(True, False), (False, True), (True, True)])
def test_a_function_of_a_wider_task_has_the_same_values_in_compiled_code(option, variable):
    features, actions = TASK.features + (Feature("advised", 0, 4),) * variable, TASK.actions + ("follow",) * option
    wide = linear(replace(TASK, features=features, actions=actions))
    q = Narrowed(wide, linear(TASK) if option else None, tile_coded(TASK) if variable else None)
    assert np.array_equal(q.compiled.q_values(STATES, q.inputs, len(q.actions)), q.q_values(STATES))


@pytest.mark.parametrize("first", [linear(TASK), InPython()], ids=["compiled", "python"])
def test_a_functions_game_depends_on_its_seed_alone(first):
    policy, arena = Sum(first, linear(TASK)).policy(0.3), EmbeddedArena(SETUP)

    def play(seed):
        return arena.play(policy.start(seed) if isinstance(policy, Agent) else policy, [seed])[0]

    forwards, backwards = list(map(play, range(8))), list(map(play, range(8)[::-1]))
    assert any(game.explored.any() for game in forwards)
    assert [game.action.tolist() for game in forwards] == [game.action.tolist() for game in backwards[::-1]]


def test_a_function_takes_no_address_to_another_process():
    model = linear(TASK)
    values = model.q_values(STATES)
    copy = pickle.loads(pickle.dumps(model))
    assert "compiled" not in vars(copy)
    assert np.array_equal(copy.q_values(STATES), values)
