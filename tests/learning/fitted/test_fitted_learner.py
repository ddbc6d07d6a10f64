from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from touchline.core.game import Game, Outcome
from touchline.core.policy import CompiledPolicy
from touchline.core.task import Feature, Task
from touchline.experiments.run import Run
from touchline.experiments.training.plan import Plan, run_plan
from touchline.learning.advice import parse_advice
from touchline.learning.fitted import FittedLearner, FittedSettings
from touchline.learning.functions import QFunction
from touchline.learning.functions.linear import Model
from touchline.learning.learners import choose_settings
from touchline.learning.parts import Examples, Parts, Preferences
from touchline.learning.rules import Advice

# One decision a game: `low` earns 1 below 5, `high` from there on, and `idle` never.
TASK = Task("toy", (Feature("x", 0, 10), Feature("noise", 0, 1)), ("low", "high", "idle"))
STATES = np.column_stack([np.r_[np.linspace(0.5, 4, 20), np.linspace(6, 9.5, 20)], np.full(40, 0.5)])
RIGHT = (STATES[:, 0] >= 5).astype(int)


def truth(factor=1.0):
    blank = Model.untrained(Advice(TASK), smooth=True)
    blank.weights[0, :16] = blank.weights[1, 16:33] = factor
    return blank


def game(state, action, reward, ending=Outcome.TIME_UP, duration=1):
    one, features = np.ones(1, int), np.array([state], float)
    columns = one, one, features, one * action, one == 0, np.array([reward], float), one * duration, one
    return Game(0, reward, duration, ending, *columns, features[0])


def play(learner, count, guide=None):
    rng = np.random.default_rng(learner.games)
    agent, games = learner.agent(rng, guide), []
    for state in rng.random((count, 2)) * [10, 1]:
        action, _ = agent.choose(state, 0.0)
        games.append(game(state, action, float(action == (state[0] >= 5))))
    return games


def trained(batches, advice=None, parts=None, guide=None, **settings):
    learner = FittedLearner(TASK, FittedSettings(**settings), 0, advice and parse_advice(advice, TASK).advice, parts)
    for _ in range(batches):
        learner.learn(play(learner, 25, guide))
    return learner


def choices(learner):
    return learner.model.q_values(STATES).argmax(axis=1)


def test_it_learns_a_threshold_and_names_the_feature_that_matters():
    learner = trained(8)
    assert (choices(learner) == RIGHT).all()
    assert learner.model.heaviest(1)["high"][0][0].startswith("x near")


def test_it_learns_from_hundreds_of_games_at_once_that_a_guide_played():
    learner, rng = trained(0), np.random.default_rng(0)
    learner.learn(play(learner, 400, lambda _: int(rng.integers(3))))
    assert (choices(learner) == RIGHT).all()


@pytest.mark.parametrize(("ending", "value"), [(Outcome.TAKEN, 1), (Outcome.CUT, 1 / (1 - 0.9**5))])
def test_a_cut_game_goes_on_and_is_discounted_by_its_duration(ending, value):
    learner = trained(0, discount=0.9, backups=10, optimism=0)
    learner.learn([game([5, 0.5], action, 1, ending, duration=5) for action in (0, 1, 2) * 100])
    assert learner.model.q_values(np.array([[5, 0.5]])) == pytest.approx(value, rel=0.01)


def test_games_with_no_decision_teach_nothing():
    learner, whole = trained(0), game([5, 0.5], 0, 1)
    learner.learn([replace(whole, features=whole.features[:0], action=whole.action[:0])] * 25)
    assert not learner.model.q_values(STATES).any()


def test_memory_is_bounded_and_a_restored_learner_goes_on_alike():
    given = {"advice": "IF x < 5 THEN prefer low over high", "memory": 120}
    parts = Parts(start=truth(0.5), preferences=Preferences(truth(), (0, 1), 0.5))
    first, second = trained(13, parts=parts, **given), trained(0, parts=parts, **given)
    assert len(first.to_arrays()["memory.action"]) == 120
    second.restore(first.to_arrays())
    for _ in range(3):
        assert np.array_equal(first.policy().weights, second.policy().weights)
        for learner in (first, second):
            learner.learn(play(learner, 25))


def test_advice_is_obeyed_at_once_however_small_its_margin_and_then_gives_way():
    advice = "IF x < 5 THEN prefer idle over all actions"
    ground = parse_advice(advice, TASK).advice
    slight = FittedLearner(TASK, FittedSettings(), 0, replace(ground, rules=(replace(ground.rules[0], beta=1e-6),)))
    slight.learn(play(slight, 25))
    for learner in (trained(0, advice), trained(1, advice), slight):
        assert (choices(learner)[RIGHT == 0] == 2).mean() >= 0.9
    assert (choices(trained(24, advice)) == RIGHT).all()


def test_a_start_is_played_compiled_while_waiting():
    learner = trained(3, parts=Parts(start=truth(), waiting=True))
    assert isinstance(learner.policy(), CompiledPolicy)
    assert learner.model.q_values(STATES) == pytest.approx(truth().q_values(STATES), abs=1e-4)


def test_a_start_lasts_where_there_are_no_data():
    learner = trained(0, parts=Parts(start=truth()))
    learner.learn([game([x, 0.5], 0, 1) for x in np.linspace(0, 4, 25)])
    assert (choices(learner) == RIGHT).all()


@pytest.mark.parametrize("factor", [-1, 100])
def test_a_start_that_is_wrong_or_in_other_units_is_corrected(factor):
    learner = trained(28, parts=Parts(start=truth(factor)))
    assert (choices(learner) == RIGHT).all()
    assert learner.model.q_values(STATES).max(axis=1) == pytest.approx(1, abs=0.25)


def test_a_prior_is_in_the_model_and_only_the_rest_is_learned():
    learner, rng = trained(0, parts=Parts(prior=truth()), optimism=0), np.random.default_rng(0)
    learner.learn([replace(g, reward=g.reward + 2) for g in play(learner, 25, lambda _: int(rng.integers(3)))])
    assert learner.model.q_values(STATES) == pytest.approx(truth().q_values(STATES) + 2, abs=0.1)


class Chequered(QFunction):
    """`low` is worth 1 where x and the noise are both high or both low. Neither has any effect alone."""

    actions, inputs, to_arrays, from_arrays = TASK.actions, 2, None, None

    def q_values(self, states):
        return np.outer((states[:, 0] > 5) == (states[:, 1] > 0.5), [1.0, 0, 0])


def test_a_prior_that_is_no_sum_of_curves_is_evaluated_as_it_is():
    prior, rng = Chequered(), np.random.default_rng(0)
    states = rng.random((300, 2)) * [10, 1]
    learner, values = trained(0, parts=Parts(prior=prior), optimism=0), prior.q_values(states)
    assert np.array_equal(learner.model.q_values(states), values)
    learner.learn([game(state, i % 3, values[i, i % 3] + 2) for i, state in enumerate(states)])
    assert learner.model.q_values(states) == pytest.approx(values + 2, abs=0.01)


def test_the_final_model_has_learned_from_the_last_batch_and_the_learner_goes_on_as_if_never_asked():
    asked, alone = trained(7), trained(7)
    for learner in (asked, alone):
        learner.learn([game([5, 0.5], 2, 9)] * 2)  # too few for a fit
    middle = np.array([[5, 0.5]])
    assert asked.final_model().q_values(middle)[0, 2] > asked.model.q_values(middle)[0, 2] + 1
    for learner in (asked, alone):
        learner.learn(play(learner, 50))
    assert np.array_equal(asked.policy().weights, alone.policy().weights)


@pytest.mark.parametrize(
    "parts",
    [
        Parts(preferences=Preferences(truth(), (0, 1), 0.5)),
        Parts(examples=Examples(truth(), 50)),
        Parts(samples=[game(s, a, float(a == right)) for s, right in zip(STATES, RIGHT, strict=True) for a in (0, 1)]),
    ],
    ids=["preferences", "examples", "samples"],
)
def test_a_part_orders_actions_that_were_never_taken(parts):
    def right(learner):
        return (learner.model.q_values(STATES)[:, :2].argmax(axis=1) == RIGHT).mean()

    assert right(trained(2, parts=parts, guide=lambda _: 2)) == 1
    assert right(trained(2, guide=lambda _: 2)) == 0.5


@pytest.mark.parametrize(("task", "hand_coded"), [("breakaway-3v2", 0.42), ("keepaway-4v3", 8.2)])
def test_the_default_learner_passes_the_hand_coded_policy_within_500_games(task, hand_coded):
    assert run_plan(Plan(task=task, games=500, opponents=["basic"])).scores[-200:].mean() > 1.2 * hand_coded


def test_of_actions_that_earn_the_same_the_quickest_is_chosen():
    learner = trained(0)
    learner.learn([game([5, 0.5], action, 1, duration=duration) for action, duration in enumerate((8, 8, 1))] * 10)
    assert (choices(learner) == 2).all()


@pytest.mark.parametrize("flukes", [0, 1])
def test_a_learner_that_has_long_seen_no_reward_still_tries_every_action_and_learns_from_the_next(flukes):
    def after_a_drought(preset):
        learner = FittedLearner(TASK, FittedLearner.presets[preset], 0)
        fruitless = [game([5, 0.5], action, 0, duration=duration) for action, duration in enumerate((8, 8, 1))]
        learner.learn([game([5, 0.5], 2, 1)] * flukes + fruitless * 1000)
        return learner

    def shares(learner):
        return np.bincount([played.action[0] for played in play(learner, 300)], minlength=3) / 300

    assert shares(after_a_drought("0.1.0"))[2] > 0.95
    learner = after_a_drought("default")
    assert shares(learner).min() > 0.2
    learner.learn([game([5, 0.5], 0, 1, duration=8)] * 25)
    assert shares(learner)[0] > 0.6


@pytest.mark.parametrize(("others_earn", "discount"), [(1, 0.9), (0, 0.95)])
def test_the_horizon_is_shorter_where_every_decision_earns_a_reward(others_earn, discount):
    learner = trained(0, discount=0.95, survival_discount=0.9, backups=30, optimism=0)
    endless = [game([5, 0.5], action, 1, Outcome.CUT, duration=5) for action in (0, 1) * 200]
    learner.learn([*endless, game([5, 0.5], 2, others_earn)])
    assert learner.model.q_values(np.array([[5, 0.5]]))[0, 0] == pytest.approx(1 / (1 - discount**5), rel=0.02)


def test_a_run_of_the_first_release_has_the_settings_of_that_release_for_those_that_it_did_not_record():
    run = Run(Path(__file__).parents[2] / "experiments/format-1-transfer")
    recorded, settings = run.manifest.settings.learner, run.learner_settings()
    assert settings == choose_settings("fitted", "0.1.0", {"batch_games": recorded["batch_games"]})
    assert FittedSettings.model_fields.keys() - recorded.keys() <= FittedSettings.former.keys()


def test_the_advice_of_the_first_release_fades_as_a_cube():
    advice = parse_advice("IF x < 5 THEN prefer idle over all actions", TASK).advice
    learner = FittedLearner(TASK, FittedLearner.presets["0.1.0"], 0, advice, Parts(waiting=True))
    first = learner.model.q_values(STATES)
    learner.learn(play(learner, 90))
    assert first.any()
    assert learner.model.q_values(STATES) == pytest.approx(first * (1 - 90 / 180) ** 3)


def test_a_diverging_backup_is_held_near_the_values_that_are_possible():
    task = "gym:MountainCar2D-v0?start=random,max_episode_steps=300"
    plan = Plan(task=task, games=15, seed=10, settings={"batch_games": 1, "backups": 60})
    source = run_plan(plan, keep=True).source
    # At −1 a step no value is below −1 / (1 − 0.996) = −250.
    assert np.abs(source.model.q_values(np.vstack([g.features for g in source.games]))).max() < 1000
