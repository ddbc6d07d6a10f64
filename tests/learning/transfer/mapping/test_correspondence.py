from dataclasses import replace

import numpy as np
import pytest

from touchline.core.game import Game, Outcome
from touchline.core.task import Feature, Task
from touchline.learning.advice import parse_advice
from touchline.learning.functions import Sum, load_function
from touchline.learning.functions.linear import Model
from touchline.learning.rules import Advice
from touchline.learning.transfer.mapping import derive_mapping, parse_mapping
from touchline.soccer.tasks import load_task

SOURCE = Task("old", (Feature("x", 0, 32), Feature("y", 0, 32)), ("a", "b", "c"))
TARGET = Task("new", (Feature("u", 0, 64), Feature("v", 0, 32), Feature("w", -8, 8)), ("p", "q", "r"))
BLEND = """
features = { x = { feature = "u", scale = 0.5 }, y = 12 }
actions = { a = ["p", "q"] }
[[also]]
weight = 3
features = { y = { feature = "w", scale = -2, shift = 16 } }
actions = { b = "q" }
"""


def random_model(advice, smooth=False):
    rng, model = np.random.default_rng(1), Model.untrained(advice, smooth)
    return replace(model, weights=rng.normal(size=model.weights.shape), offsets=rng.normal(size=len(model.offsets)))


def states_of(task, count=50):
    low, high = np.array([(feature.low, feature.high) for feature in task.features]).T
    return np.random.default_rng(2).uniform(low, high, (count, len(low)))


def test_views_are_read_with_scale_shift_and_constants_and_blended_by_weight():
    model, states = random_model(Advice(SOURCE)), states_of(TARGET)
    u, _, w = states.T
    first = model.q_values(np.c_[u / 2, np.full(len(u), 12.0)])
    second = model.q_values(np.c_[u / 2, 16 - 2 * w])
    mapping = parse_mapping(BLEND, SOURCE, TARGET)
    expected = np.c_[first[:, 0], (first[:, 0] + 3 * second[:, 1]) / 4, np.zeros(len(u))]
    assert mapping.covered == (0, 1)
    assert mapping.function(model).q_values(states) == pytest.approx(expected)
    assert mapping.function(model, 0.1).q_values(states) == pytest.approx(expected / 10)


def test_where_tiles_coincide_translation_is_exact():
    mapping = parse_mapping(BLEND.replace("-2", "2"), SOURCE, TARGET)
    model, states = random_model(Advice(SOURCE)), states_of(TARGET)
    translated = mapping.translate(model, 2.0)
    assert isinstance(translated, Model)
    assert translated.q_values(states) == pytest.approx(2 * mapping.function(model).q_values(states))


@pytest.mark.parametrize(
    ("reading", "tile", "moved"),
    [
        ('"u"', "x in [3, 11)", "u in [2, 10)"),  # 7 : 2, though [0, 32) overlaps more, at 8 : 24
        ('"u"', "x in [4, 6)", "u in [4, 8)"),
        ('{ feature = "v", shift = 2 }', "x in [4, 6)", "v in [2, 4)"),
        ('{ feature = "v", scale = -1, shift = 32 }', "x in [4, 6)", "v in [26, 28)"),
        ('"w"', "x in [20, 22)", None),
    ],
)
def test_a_tile_moves_to_the_one_with_the_best_ratio_of_overlap(reading, tile, moved):
    model = Model.untrained(Advice(SOURCE))
    model.weights[0, [model.tiling.column_name(i) for i in range(model.tiling.columns)].index(tile)] = 5.0
    mapping = parse_mapping(f"features = {{ x = {reading}, y = 0 }}\nactions = {{ a = 'p' }}", SOURCE, TARGET)
    assert mapping.translate(model).heaviest(9)["p"] == ([(moved, 5.0)] if moved else [])


def test_features_that_advice_added_to_the_source_are_carried_and_stored():
    source, target = load_task("breakaway-3v2").task, load_task("breakaway-4v3", field=28).task
    text = "IF diffGoalDistance(Teammate) > 1 AND [timeLeft < 5] = 1 THEN prefer pass(Teammate) over all actions"
    model = random_model(parse_advice(text, source).advice)
    assert len(model.tiling.names) > model.inputs
    mapping, states = derive_mapping(source, target), states_of(target)
    stored = load_function(mapping.translate(model).to_arrays())
    assert stored.q_values(states) == pytest.approx(mapping.function(model).q_values(states))


def test_a_function_without_tiles_is_translated_exactly():
    model, states = random_model(Advice(SOURCE), smooth=True), states_of(TARGET)
    other = derive_mapping(SOURCE, SOURCE).function(model)
    mapping = parse_mapping(BLEND, SOURCE, TARGET)
    exact = mapping.function(model).q_values(states)
    assert mapping.translate(Sum(model, other)).q_values(states) == pytest.approx(2 * exact)


def game_of(actions):
    count = len(actions)
    steps, ones = np.arange(count), np.ones(count, np.int64)
    features, outcomes = np.tile([10.0, 20.0], (count, 1)), np.where(steps == count - 1, Outcome.OUT, Outcome.KEPT)
    decisions = steps, ones, features, np.array(actions, np.int64), ones == 0, steps + 1.0, ones, outcomes
    return Game(7, 1.0, count, Outcome.OUT, *decisions, np.array([1.0, 16.0]))


def test_games_are_read_backwards_and_an_unmapped_decision_joins_the_one_before():
    mapping = parse_mapping(BLEND, SOURCE, TARGET)
    game, unmapped, empty = mapping.games([game_of([2, 1, 2, 1, 2]), game_of([2]), game_of([])])
    assert game.action.tolist() == [1, 1]
    assert game.features.tolist() == [[20, 16, -2]] * 2  # u = 2x, nothing reads v, and w = (16 − y) / 2
    assert (game.reward.tolist(), game.duration.tolist()) == ([2 + 3, 4 + 5], [2, 2])
    assert game.outcome.tolist() == [Outcome.KEPT, Outcome.OUT]
    assert game.last_features.tolist() == [2, 16, 0]
    assert unmapped.features.shape == empty.features.shape == (0, 3)


def test_an_action_with_two_counterparts_becomes_each_by_its_share():
    (game,) = parse_mapping(BLEND, SOURCE, TARGET).games([game_of([0] * 2000)])
    assert np.bincount(game.action) / 2000 == pytest.approx([0.8, 0.2], abs=0.03)  # all of p, and a quarter of q
