"""Options of many steps, in a corridor of four cells. Each step on earns 1, and any action in the last cell earns 4."""

from dataclasses import replace

import numpy as np
import pytest

from touchline.core.game import Game, Outcome
from touchline.core.task import Feature, Task
from touchline.experiments.run import pack_games, unpack_games
from touchline.learning.functions import load_function
from touchline.learning.functions.linear import Model
from touchline.learning.learners import choose_settings
from touchline.learning.loop import TrainingLoop
from touchline.learning.options import Option, semi_markov
from touchline.learning.parts import Parts
from touchline.learning.rules import Advice
from touchline.learning.transfer.method import Method
from touchline.learning.widening import Narrowed

TASK = Task("corridor", (Feature("cell", 0, 3),), ("quit", "walk"), value_range=7)
QUIT, WALK, OPTION = range(3)
SETTINGS = {
    "fitted": {"discount": 0.5, "optimism": 0, "patience": 0},
    "kbkr": {},
    "sarsa": {"discount": 0.5, "alpha": 0.5, "lam": 0, "initial": 0},
}


def linear(slope, *offsets, task=TASK):
    """slope × cell + an offset, for each of so many actions."""
    blank = Model.untrained(Advice(replace(task, actions=tuple("abc"[: len(offsets)]))))
    weights = blank.weights.copy()
    weights[:, 0] = 3 * slope
    return replace(blank, weights=weights, offsets=np.array(offsets, float))


TO_THE_END = Option(linear(0, 0, 1), starts=linear(-1, 0.5), ends=linear(1, -2.5))


class Corridor:
    def __init__(self, first=0):
        self.first = first

    def play(self, policy, seeds):
        return [self._game(policy.start(seed), seed) for seed in seeds]

    def _game(self, agent, seed):
        rows, reward = [], 0.0
        for cell in range(self.first, 4):
            action, explored = agent.choose(np.array([float(cell)]), reward)
            reward = 4.0 if cell == 3 else float(action == WALK)
            rows.append((cell, 1, [float(cell)], action, explored, reward, 1, Outcome.KEPT))
            if action == QUIT:
                break
        columns = [np.array(column) for column in zip(*rows, strict=True)]
        return Game(seed, columns[5].sum(), len(rows), Outcome.ENDED, *columns, np.array([3.0]))


class Offers(Method):
    """The learner is made to choose the last option in its first cell, to quit midway, and to try all at the end."""

    def __init__(self, *options, first=0):
        def behaviour(rng):
            last = OPTION + len(options) - 1
            return lambda state: last if state[0] == first else int(rng.integers(last + 1)) if state[0] == 3 else QUIT

        self._parts = Parts(option=options, behaviour=behaviour)

    def parts(self, played):
        return self._parts


def train(method, learner="sarsa", games=1, first=0):
    loop = TrainingLoop(TASK, choose_settings(learner, "default", SETTINGS[learner]), 0, None, method)
    return loop, [game for some in loop.play(Corridor(first), range(games)) for game in some]


@pytest.mark.parametrize(
    ("learner", "value"), [("fitted", 1 + 0.5 + 0.25 + 0.125 * 4), ("sarsa", 1 + 0.5 + 0.25 + 0.125 * 4), ("kbkr", 7)]
)
def test_an_option_is_credited_as_one_decision_and_resumes_from_stored_games(learner, value):
    # Had it ended after one step it would be worth 1, and with a single discount for its three steps, 3.75.
    loop, games = train(Offers(TO_THE_END), learner, 200)
    assert {tuple(game.by_option[:3]) for game in games} == {(1, -1, -1)}
    values = loop.learner.model.wide.q_values(np.array([[0.0], [3.0]]))
    assert values[0, OPTION] == pytest.approx(value, rel=0.05)

    resumed, _ = train(Offers(TO_THE_END), learner, 0)
    resumed.see(unpack_games(pack_games(games)))
    np.testing.assert_array_equal(resumed.learner.model.wide.q_values(np.array([[0.0], [3.0]])), values)


def test_sarsa_learns_the_same_within_a_game_as_from_its_record():
    loop, _ = train(Offers(TO_THE_END), games=10)
    agent = loop.learner.agent(np.random.default_rng(0), lambda state: OPTION)
    (game,) = Corridor().play(agent, [0])
    loop.see([agent.marked(game)])
    played = replace(loop.learner.model.wide, weights=agent._agent.weights)
    assert played.q_values(np.zeros((1, 1))) == pytest.approx(loop.learner.model.wide.q_values(np.zeros((1, 1))))


@pytest.mark.parametrize(
    ("options", "first", "marks"),
    [
        ([TO_THE_END], 1, [1, 0]),  # it cannot start there
        ([replace(TO_THE_END, max_steps=2)], 0, [1, -1, 0]),
        ([replace(TO_THE_END, ends=linear(1, -1.5))], 0, [1, -1, 0]),
        ([TO_THE_END, Option(linear(0, 0, 1))], 0, [2, -1, -1, -1]),  # the game ends it
    ],
)
def test_an_option_runs_from_where_it_may_start_to_where_it_ends(options, first, marks):
    _, (game,) = train(Offers(*options, first=first), first=first)
    assert game.by_option.tolist() == marks


def test_an_options_steps_become_one_row():
    _, (game,) = train(Offers(replace(TO_THE_END, max_steps=2)))
    seen = semi_markov(game, 2, np.array([0.5, 0.1, 0.1]))
    assert [each.tolist() for each in (seen.action, seen.reward, seen.duration)] == [[OPTION, QUIT], [1.5, 0], [2, 1]]


def test_a_stored_model_runs_its_options_to_their_end():
    # It rates the option above quitting in the first cell only.
    wide = linear(0, 0.5, 0, 1)
    wide.weights[OPTION, 0] = -3
    model = load_function(Narrowed(wide, [TO_THE_END], None).to_arrays())
    games = Corridor().play(model.policy(), [0, 1])
    assert [game.action.tolist() for game in games] == [[WALK, WALK, WALK, QUIT]] * 2
