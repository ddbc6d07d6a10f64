"""Each part that a transfer method can give reaches the KBKR learner, on a task of one decision a game."""

from dataclasses import replace

import numpy as np
import pytest

from touchline.core.errors import InputError
from touchline.core.game import Agent, Game, Outcome
from touchline.core.task import Feature, Task
from touchline.learning.functions import Greedy, Sum, load_function
from touchline.learning.functions.acting import choose
from touchline.learning.functions.linear import Model
from touchline.learning.learners import choose_settings
from touchline.learning.loop import TrainingLoop
from touchline.learning.parts import Examples, Parts, Preferences
from touchline.learning.rules import Advice, LinearFeature
from touchline.learning.transfer import make_method
from touchline.learning.transfer.combined import Combined
from touchline.learning.transfer.method import Context, Method

TASK = Task("toy", (Feature("x", 0, 10),), ("first", "second", "third"))
STATES = np.linspace(0.5, 9.5, 10)[:, None]
SETTINGS = choose_settings("kbkr")
CONTEXT = Context(TASK, (), (), 0, SETTINGS)


def one_step(seed, state, action, reward, explored=False):
    one = np.ones(1, int)
    states, actions, rewards = np.array([state]), np.array([action]), np.array([reward], float)
    return Game(
        seed, reward, 1, Outcome.TIME_UP, one, one, states, actions, one * explored > 0, rewards, one, one, state
    )


class Bandit:
    def __init__(self, rewards=(0, 0, 0)):
        self.rewards = rewards

    def play(self, policy, seeds):
        games = []
        for seed in seeds:
            state = np.random.default_rng([seed, 9]).random(1) * 10
            if isinstance(policy, Agent):
                action, explored = policy.choose(state, 0.0)
            else:
                action, explored = choose(
                    policy.weights, state, np.zeros(policy.memory_size), np.array([seed], np.uint64)
                )
            games.append(one_step(seed, state, action, self.rewards[action], explored))
        return games


class Giving(Method):
    needs_source = False

    def __init__(self, parts):
        super().__init__(CONTEXT)
        self.give, self.watched = parts, []

    def parts(self, played):
        return self.give(played) if callable(self.give) else self.give

    def watch(self, game, model):
        self.watched.append(game.seed)


def constant(*values):
    return replace(Model.untrained(Advice(TASK)), offsets=np.array(values, float))


def with_method(parts, games=100, rewards=(0, 0, 0), advice=None):
    loop = TrainingLoop(TASK, SETTINGS, 0, advice, Giving(parts))
    return loop, [game for some in loop.play(Bandit(rewards), range(games)) for game in some]


def best(loop):
    return set(loop.learner.model.q_values(STATES).argmax(axis=1).tolist())


def test_a_method_sees_each_game_once_in_order():
    assert with_method(Parts(), 60)[0].method.watched == list(range(60))


def test_a_guide_chooses_where_it_speaks_and_the_learner_elsewhere():
    _, games = with_method(Parts(behaviour=lambda rng: lambda state: 2 if state[0] < 5 else None), 25)
    assert {game.action[0] for game in games if game.features[0, 0] < 5} == {2}
    assert {game.action[0] for game in games if game.features[0, 0] >= 5} == {0, 1, 2}


def test_a_waiting_learner_plays_its_start_and_then_learns_from_those_games():
    start = constant(0, 0.5, 0)
    loop, games = with_method(lambda played: Parts(start=start, waiting=played < 100), 75, rewards=(0, 1, 0))
    assert loop.learner.model is start
    assert np.mean([game.action[0] == 1 for game in games]) > 0.9
    list(loop.play(Bandit((0, 1, 0)), range(75, 100)))
    # Half way, as α is about 0.5, from the start's 0.5 to the reward of 1.
    assert loop.learner.model.q_values(STATES)[:, 1] == pytest.approx(0.74, abs=0.02)


def test_a_prior_stays_as_it_is_while_the_learner_corrects_it():
    prior = constant(3, 0, 0)
    loop, _ = with_method(Parts(prior=prior), 400, rewards=(1, 0, 0))
    model = load_function(loop.learner.model.to_arrays())
    assert model.first.q_values(STATES)[:, 0] == pytest.approx(3)
    assert model.q_values(STATES)[:, 0] == pytest.approx(1, abs=0.05)


def test_preferences_order_the_actions_without_giving_their_values():
    loop, games = with_method(Parts(preferences=Preferences(constant(500, 0, 900), [0, 1, 2], 1.0)), 25)
    q = loop.learner.model.q_values(np.vstack([game.features for game in games]))
    assert np.mean(q[:, 2] > q[:, 0]) > 0.7 and np.mean(q[:, 0] > q[:, 1]) > 0.7
    assert np.abs(q).max() < 1


def test_examples_and_samples_teach_what_the_learners_own_games_do_not():
    only_first = lambda rng: lambda state: 0  # noqa: E731
    loop, _ = with_method(Parts(behaviour=only_first, examples=Examples(constant(0, 0, 0.6), 20)), 25)
    assert loop.learner.model.q_values(STATES)[:, 2] == pytest.approx(0.6, abs=0.01)
    loop, _ = with_method(
        Parts(behaviour=only_first, samples=[one_step(0, x, 1, 1.0) for x in STATES.repeat(3, 0)]), 25
    )
    assert best(loop) == {1}


def test_a_potential_lowers_the_learned_value_by_itself():
    loop, games = with_method(Parts(potential=lambda states: np.full(len(states), 0.25)), 400, rewards=(1, 1, 1))
    assert loop.learner.model.q_values(STATES).max(axis=1) == pytest.approx(0.75, abs=0.02)
    assert {game.reward[0] for game in games} == {1}


def test_learned_advice_and_features_join_the_users():
    parts = Parts(
        advice="IF x > 5 THEN prefer second over all actions", features=(LinearFeature("twice", (("x", 2),)),)
    )
    loop, _ = with_method(parts, 0, advice="IF x < 5 THEN prefer third over all actions")
    assert loop.learner.model.q_values(STATES).argmax(axis=1).tolist() == [2] * 5 + [1] * 5
    assert "twice" in loop.learner.model.tiling.names


@pytest.mark.parametrize(("relearn", "seen"), [(False, 50), (True, 100)])
def test_a_new_start_builds_the_learner_afresh(relearn, seen):
    start = constant(0, 0, 0)
    loop, _ = with_method(lambda played: Parts(start=start if played >= 75 else None, relearn=relearn))
    assert loop.learner.games == seen


def test_combined_methods_merge_their_parts_and_refuse_a_clash():
    low = Giving(Parts(advice="a", behaviour=lambda rng: lambda state: 0 if state[0] < 5 else None))
    rest = Giving(Parts(advice="b", behaviour=lambda rng: lambda state: 1, prior=constant(1, 2, 3)))
    parts = Combined(CONTEXT, {"low": low, "rest": rest}).parts(0)
    guide = parts.behaviour(np.random.default_rng(0))
    assert (parts.advice.split(), parts.prior, guide([1]), guide([9])) == (["a", "b"], rest.give.prior, 0, 1)
    with pytest.raises(InputError, match="one and two each give the learner a frozen"):
        Combined(CONTEXT, {"one": rest, "two": rest}).parts(0)


def test_a_python_agent_explores_and_breaks_ties_as_a_packed_one_does():
    agent = Greedy(Sum(constant(1, 0, 0), constant(0, 1, 0)), 0.2, np.random.default_rng(0))
    actions, explored = np.array([agent.choose(STATES[0], 0.0) for _ in range(4000)]).T
    assert np.bincount(actions) / 4000 == pytest.approx([0.45, 0.45, 0.1], abs=0.025)
    assert explored.mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    ("transfer", "given", "message"),
    [
        ("modelreuse", {}, "Did you mean model-reuse"),
        ("Model_Reuse + policy", {}, "model-reuse needs a run to transfer from"),
        ("no.such:Method", {}, "Cannot load the transfer method no.such:Method"),
        ("json:dumps", {}, "is not a transfer method"),
        (Giving, {"options": {"speed": 1}}, "has no option 'speed'"),
        (None, {"mapping": ""}, "--mapping does nothing without transfer"),
    ],
)
def test_a_method_that_cannot_be_had_is_refused_with_the_cause(transfer, given, message):
    with pytest.raises(InputError, match=message):
        make_method(transfer, TASK, (), 0, SETTINGS, **given)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (("kbrk",), "no learner 'kbrk'"),
        ((None, "papr"), "no preset 'papr'. Choose from default, 0.1.0, paper"),
        (("kbkr", "default", {"speed": 1}), "no setting 'speed'"),
        (("kbkr", "default", {"epsilon": 2}), "epsilon cannot be 2"),
    ],
)
def test_settings_that_cannot_be_had_are_refused_with_the_cause(asked, message):
    with pytest.raises(InputError, match=message):
        choose_settings(*asked)


def test_a_preset_or_a_solver_implies_the_learner_that_has_it():
    assert choose_settings(None, "paper").learner == choose_settings(overrides={"solver": "highs"}).learner == "kbkr"
