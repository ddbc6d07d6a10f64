import math

import numpy as np
import pytest

from touchline.core.game import Game, Outcome
from touchline.core.task import Feature, Task
from touchline.learning.advice import parse_advice
from touchline.learning.experience import Experience
from touchline.learning.functions.acting import choose
from touchline.learning.functions.linear import Model
from touchline.learning.functions.tiles import TILES
from touchline.learning.kbkr.examples import EXPLOITING, RankedSteps
from touchline.learning.kbkr.learner import PRESETS, KbkrLearner, Settings
from touchline.learning.returns import lambda_returns
from touchline.learning.rules import Advice

# One decision a game: `low` is right below 5, `high` from there on, and `idle` never.
TASK = Task("toy", (Feature("x", 0, 10), Feature("noise", 0, 1)), ("low", "high", "idle"))
STATES = np.column_stack([np.linspace(0.1, 9.9, 50), np.full(50, 0.5)])


def game(features, actions, rewards, explored=False, ending=Outcome.TIME_UP):
    count, features = len(actions), np.array(features, float)
    return Game(
        seed=0,
        score=sum(rewards),
        cycles=count,
        ending=ending,
        cycle=np.arange(count),
        actor=np.ones(count, int),
        features=features[:count],
        action=np.array(actions),
        explored=np.full(count, explored),
        reward=np.array(rewards, float),
        duration=np.ones(count, int),
        outcome=np.zeros(count, int),
        last_features=features[-1],
    )


def train(learner, batches, chance=1.0):
    for _ in range(batches):
        rng, data, games = np.random.default_rng(learner.games), learner.policy().weights, []
        stream = np.array([learner.games], np.uint64)
        for state in rng.random((25, 2)) * [10, 1]:
            action, explored = choose(data, state, np.zeros(99), stream)
            games.append(
                game([state], [action], [float(action == (state[0] >= 5) and rng.random() < chance)], explored)
            )
        learner.learn(games)
    return learner


def accuracy(learner):
    q = learner.model.q_values(STATES)
    right = q[np.arange(len(q)), (STATES[:, 0] >= 5).astype(int)]
    return np.mean((q >= right[:, None]).sum(axis=1) == 1)


def advice(text):
    return parse_advice(text, TASK, "test")[0]


def remember(*games):
    steps = Experience.of(games, 2)
    return RankedSteps.ranked(steps, steps.game.astype(float))


def test_lambda_returns_mix_the_n_step_returns():
    # Rewards 1, 2, 3 and values 10, 20, 30. From the first step the n-step returns are 21, 33 and 6, and at λ = 1/2
    # they weigh 1/2, 1/4 and 1/4. From the second they are 32 and 5, and weigh a half each.
    steps = remember(game([[0, 0]] * 3, [0, 0, 0], [1, 2, 3]))
    assert lambda_returns(steps, np.array([10.0, 20, 30]), np.full(3, 0.5)).tolist() == [20.25, 18.5, 3]


def test_a_game_that_was_cut_short_goes_on_from_its_last_state_and_not_into_the_next_game():
    steps = remember(game([[0, 0], [1, 0]], [0], [1], ending=Outcome.CUT), game([[2, 0]], [0], [5]))
    assert steps.states[:, 0].tolist() == [0, 1, 2]
    assert lambda_returns(steps, np.array([0.0, 40, 0]), np.full(3, 0.9)).tolist() == pytest.approx([41, 40, 5])


def test_the_lowest_ranked_examples_are_forgotten_first():
    steps = remember(*(game([[number, 0]], [0], [0]) for number in range(10))).trimmed((3, 1), np.ones(10))
    assert steps.states[steps.examples(0, EXPLOITING), 0].tolist() == [7, 8, 9]


def test_the_paper_preset_moves_half_way_to_the_return_at_first():
    # 500 examples at C = 2 each far outweigh a weight's cost, so the fit meets y = 0 + α (1 − 0).
    learner = KbkrLearner(TASK, PRESETS["paper"].model_copy(update={"solver": "highs"}), 0)
    learner.learn([game([[3, 0.5]], [0], [1])] * 500)
    assert learner.model.q_values([[3, 0.5]])[0] == pytest.approx([0.5 * 0.5 ** (500 / 1000), 0, 0])


def test_the_paper_preset_names_the_published_constants():
    published = dict(batch_games=25, examples=1000, exploration_share=0.25, epsilon=0.025, epsilon_half_life=5000)
    published |= dict(alpha=0.5, alpha_half_life=1000, lambda_age=100, C=1000, C_half_life=2500, nu=100)
    published |= dict(mu1=1, mu2=100, mu_half_life=1000, margin=0.01, advising="tile", weighting="even")
    assert PRESETS["paper"].model_dump().items() >= published.items()


def test_each_feature_has_32_tiles_and_the_packed_policy_scores_as_the_matrix_does():
    rng = np.random.default_rng(0)
    blank = Model.untrained(Advice(TASK))
    assert len(TILES) == 32
    assert blank.weights.shape == (3, 2 * 33)
    model = Model(blank.actions, 2, blank.tiling, rng.normal(size=(3, 66)), rng.normal(size=3))
    states = np.vstack([rng.random((50, 2)) * [10, 1], [[0, 0], [10, 1]]])
    columns = []
    for values, high in zip(states.T, (10, 1), strict=True):
        cells = np.minimum(np.floor(values / high * 32), 31)
        columns += [values / high, *((first <= cells) & (cells < stop) for first, stop in TILES)]
    assert model.tiling.matrix(states).toarray() == pytest.approx(np.column_stack(columns))
    assert model.q_values(states) == pytest.approx(np.column_stack(columns) @ model.weights.T + model.offsets)


def test_an_untrained_model_tries_every_action_and_epsilon_is_the_share_that_explores():
    stream, state = np.zeros(1, np.uint64), np.array([1.0, 0.0])
    data = Model.untrained(Advice(TASK)).policy(0.2).weights
    actions, explored = np.array([choose(data, state, np.zeros(99), stream) for _ in range(3000)]).T
    assert np.bincount(actions) / 3000 == pytest.approx([1 / 3] * 3, abs=0.04)
    assert explored.mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("solver", ["fast", "highs"])
def test_the_toy_task_is_learned(preset, solver):
    learner = KbkrLearner(TASK, PRESETS[preset].model_copy(update={"solver": solver}), 0)
    assert accuracy(learner) == 0
    assert accuracy(train(learner, 12)) >= 0.85


def test_a_reward_whose_median_is_zero_is_still_learned():
    assert accuracy(train(KbkrLearner(TASK, Settings(), 0), 30, chance=0.3)) >= 0.75


def test_memory_is_bounded():
    learner = train(KbkrLearner(TASK, Settings(examples=40), 0), 20)
    assert len(learner.to_arrays()["memory.action"]) <= 3 * 40


@pytest.mark.parametrize("preset", PRESETS)
def test_a_restored_learner_goes_on_exactly_as_the_original(preset):
    rules = advice("IF x < 5 THEN prefer low over all actions")
    original, copy = (KbkrLearner(TASK, PRESETS[preset], 7, rules) for _ in range(2))
    copy.restore({name: array.copy() for name, array in train(original, 3).to_arrays().items()})
    assert np.array_equal(train(original, 3).model.weights, train(copy, 3).model.weights)
    assert original.model.weights.any()


@pytest.mark.parametrize("settings", [Settings(), Settings(advising="preference", mu1=100, mu2=1000, nu=1)])
def test_advice_acts_from_the_first_game_and_after_the_first_batch(settings):
    rules = advice("IF x <= 4 THEN prefer low over high\nIF x >= 6 THEN prefer high over low")
    learner = KbkrLearner(TASK, settings, 0, rules)
    for _ in range(2):
        assert rules.obeyed(learner.model.q_values(STATES))[rules.holds(STATES)].mean() >= 0.9
        train(learner, 1)


def test_advice_says_nothing_of_the_actions_that_it_does_not_name():
    q = KbkrLearner(TASK, Settings(), 0, advice("IF x < 5 THEN prefer low over high")).model.q_values([[1, 0], [9, 0]])
    assert q[0, 0] == q[0, 2] > q[0, 1]
    assert not q[1].any()


def test_the_feature_of_each_ground_rule_says_which_it_is():
    rules = advice("IF x < 5 THEN prefer low and high over idle\nIF x > 8 THEN prefer idle over low")
    names = KbkrLearner(TASK, Settings(), 0, rules).model.tiling.names[2:].tolist()
    assert names == ["[rule 1 holds for low]", "[rule 1 holds for high]", "[rule 2 holds]"]


def test_single_action_advice_sets_a_floor():
    learner = KbkrLearner(TASK, Settings(), 0, advice("IF x > 8 THEN Q(idle) >= 0.7"))
    assert learner.model.q_values([[9, 0], [1, 0]])[:, 2].tolist() == [0.7, 0]


def test_a_floor_below_zero_does_not_pull_an_action_down_to_it():
    assert not KbkrLearner(TASK, Settings(), 0, advice("ALWAYS Q(idle) >= -0.5")).model.weights.any()


def test_a_floor_that_is_met_but_for_rounding_is_obeyed():
    obeyed = advice("ALWAYS Q(idle) >= 0.8").obeyed(np.array([[0, 0, 0.7999], [0, 0, 0.7]]))
    assert obeyed[:, 0].tolist() == [True, False]


def test_wrong_advice_is_unlearned():
    learner = KbkrLearner(TASK, Settings(), 0, advice("ALWAYS prefer idle over all actions"))
    assert accuracy(train(learner, math.ceil(1000 / 25))) >= 0.85


def test_one_goal_in_a_hundred_tries_moves_the_model():
    learner = KbkrLearner(TASK, Settings(), 0)
    states = np.random.default_rng(0).random((100, 2)) * [10, 1]
    learner.learn([game([state], [0], [float(i == 0)]) for i, state in enumerate(states)])
    assert learner.model.q_values(states[:1])[0, 0] > 0.1


def test_a_very_long_run_can_still_learn():
    learner = KbkrLearner(TASK, Settings(), 0)
    learner.games = 30_000
    assert accuracy(train(learner, 20)) >= 0.85


def test_under_the_papers_preset_a_rule_acts_only_where_all_its_conditions_hold():
    rules = advice("IF x > 3 AND x < 6 THEN prefer idle over all actions")
    q = KbkrLearner(TASK, PRESETS["paper"], 0, rules).model.q_values(STATES)
    assert (q[:, 2] - q[:, 0] > 0.005).tolist() == ((STATES[:, 0] > 3) & (STATES[:, 0] < 6)).tolist()
