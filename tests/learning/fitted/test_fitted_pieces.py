from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from touchline.core.task import Feature, Task, Term
from touchline.learning.advising import indicator_terms
from touchline.learning.experience import NEXT_ROW, NO_ACTION, UNKNOWN, Experience
from touchline.learning.fitted import FittedSettings
from touchline.learning.fitted.curves import FourierBasis, project
from touchline.learning.fitted.memory import trimmed
from touchline.learning.fitted.ridge import Ridge
from touchline.learning.fitted.sharing import priors
from touchline.learning.functions import load_function
from touchline.learning.functions.acting import choose
from touchline.learning.functions.linear import Model
from touchline.learning.returns import off_policy_returns
from touchline.learning.rules import Advice, BooleanFeature, Condition, Rule

TASK = Task("toy", tuple(Feature(n, 0, 32) for n in ("open(k1)", "open(k10)", "x")), ("hold", "pass(k1)", "pass(k10)"))
NEAR = BooleanFeature("near", (Condition((("x", 1.0),), 10.0),))
BLANK = Model.untrained(Advice(TASK, (NEAR,)), smooth=True)
TERMS = [Term.of(name) for name in BLANK.tiling.names.tolist()]
STATES = np.random.default_rng(0).uniform(0, 32, (200, 3))


def scrambled(blank):
    rng = np.random.default_rng(1)
    return replace(blank, weights=rng.normal(size=blank.weights.shape), offsets=rng.normal(size=3))


def test_a_smooth_model_joins_its_knots_with_straight_lines():
    model = scrambled(BLANK)
    curves = [np.interp(STATES[:, f], np.arange(33), model.weights[1, 33 * f : 33 * f + 33]) for f in range(3)]
    expected = sum(curves) + model.weights[1, -1] * (STATES[:, 2] <= 10) + model.offsets[1]
    assert load_function(model.to_arrays()).q_values(STATES)[:, 1] == pytest.approx(expected)
    assert model.tiling.matrix(STATES) @ model.weights[1] + model.offsets[1] == pytest.approx(expected)


def test_the_heaviest_knots_are_a_curves_extremes_without_its_level_ends():
    weights = BLANK.weights.copy()
    weights[0, 66:99], weights[0, -1] = np.interp(np.arange(33), [5, 20], [-3, 1]), 2
    heaviest = replace(BLANK, weights=weights).heaviest(9)
    assert heaviest == {"hold": [("x near 5", -3), ("near", 2), ("x near 20", 1)], "pass(k1)": [], "pass(k10)": []}


def test_softmax_play_takes_each_action_with_its_odds():
    data, streams = replace(BLANK, offsets=2 * np.log([1, 6, 3])).policy(temperature=2).weights, np.zeros(1, np.uint64)
    actions, explored = np.array([choose(data, STATES[0], np.zeros(99), streams) for _ in range(5000)]).T
    assert np.bincount(actions) / 5000 == pytest.approx([0.1, 0.6, 0.3], abs=0.02)
    assert (explored == (actions != 1)).all()


def test_weights_on_cosines_give_the_same_values_as_their_model():
    positions = BLANK.tiling.positions(STATES**2 / 64)
    basis = FourierBasis(BLANK, positions, 4)
    weights = np.random.default_rng(0).normal(size=(1 + 3 * 4 + 1, 3))
    model = basis.model(weights)
    assert model.q_values(STATES**2 / 64) == pytest.approx(basis.matrix(positions) @ weights, abs=1e-4)
    # No state lay beyond 16.
    assert model.q_values(np.full((1, 3), 30.0)) == pytest.approx(model.q_values(np.full((1, 3), 16.0)))


def test_projection_keeps_a_sum_of_curves_and_the_slopes_of_a_tiled_model():
    smooth = scrambled(Model.untrained(Advice(TASK), smooth=True))
    tiled = scrambled(Model.untrained(Advice(TASK)))
    tiled.weights[:, np.arange(99) % 33 > 0] = 0
    for model in (smooth, tiled):
        assert project(model, BLANK).q_values(STATES) == pytest.approx(model.q_values(STATES), abs=1e-4)


def test_passes_share_the_weights_on_their_own_receivers_and_ignore_each_others():
    hold, first, second = priors(BLANK, TERMS, FittedSettings(waves=1))
    kind = [dict(zip(p.columns[6:].tolist(), p.slots[6:].tolist(), strict=True)) for p in (hold, first, second)]
    assert kind[0] == {}
    assert (set(kind[1]), set(kind[2])) == ({0, 1, 3, 4}, {0, 2, 3, 4})
    assert (kind[1][1], kind[1][3]) == (kind[2][2], kind[2][3])


def test_the_ground_forms_of_one_rule_share_a_weight_between_their_own_actions():
    rules = tuple(Rule(f"line 1: {action}", NEAR.conditions, action, ("hold",)) for action in TASK.actions[1:])
    terms = [*TERMS[:2], *indicator_terms(Advice(TASK, rules=rules))]
    _, first, second = priors(BLANK, terms, FittedSettings(waves=1))
    assert (first.columns[6:].tolist(), second.columns[6:].tolist()) == ([0, 1, 3], [0, 2, 4])
    assert first.slots[6:].tolist() == second.slots[6:].tolist()


@pytest.mark.parametrize("wide", [0, 400], ids=["single precision, primal and dual", "double precision"])
@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 30), min_size=3, max_size=3), st.integers(0, 1000))
def test_elimination_solves_the_whole_ridge_problem(wide, counts, seed):
    rng, expected = np.random.default_rng(seed), priors(BLANK, TERMS, FittedSettings(waves=2))
    width, common = len(expected[0].own), 1 + max(prior.slots.max() for prior in expected)
    rows = [rng.normal(size=(count, width)).astype(np.float32) for count in counts]
    targets = [rng.normal(size=count) for count in counts]
    maps = np.zeros((3, width, common + 3 * width))
    for action, prior in enumerate(expected):
        maps[action, prior.columns, prior.slots] = prior.sizes
        maps[action, np.arange(width), common + action * width + np.arange(width)] = prior.own
    whole = np.vstack([x @ to_weights for x, to_weights in zip(rows, maps, strict=True)])
    solution = np.linalg.solve(whole.T @ whole + np.eye(whole.shape[1]), whole.T @ np.concatenate(targets))
    with patch("touchline.learning.fitted.ridge._WIDE", wide):
        assert Ridge(rows, expected).solve(targets) == pytest.approx((maps @ solution).T, abs=1e-3)


@pytest.mark.parametrize(
    ("second", "bias", "first_return"),
    [
        (0, 0, 1 + 0.5 * (4 + 0.8 * (7 - 4))),  # the best action was taken, so the trace goes on
        (1, 0, 1 + 0.5 * (4 + 0.8 * np.exp(-1) * (7 - 2))),  # one worse by the tolerance
        (1, 3, 1 + 0.5 * (2 + 0.8 * (7 - 2))),  # the bias makes it the choice, but is no part of its value
    ],
)
def test_a_return_follows_later_decisions_as_far_as_they_were_greedy(second, bias, first_return):
    # The game is cut after its second decision, whose return is therefore 2 + 0.5 × 10.
    steps = replace(
        Experience.lone(np.zeros((3, 1)), 0, np.array([1.0, 2, 0])),
        action=np.array([0, second, NO_ACTION]),
        sequel=np.array([NEXT_ROW, NEXT_ROW, UNKNOWN]),
    )
    q, biases = np.array([[0.0, 0], [4, 2], [6, 10]]), np.array([[0.0, 0], [0, bias], [0, 0]])
    assert off_policy_returns(steps, q, biases, np.full(3, 0.5), 0.8, 2.0)[:2] == pytest.approx([first_return, 7])


def test_a_full_memory_keeps_its_first_decisions_however_often_it_is_trimmed():
    def steps(first, stop):
        return Experience.lone(np.arange(first, stop)[:, None], 0, 1.0)

    for kept in (trimmed(steps(0, 40), 15), trimmed(trimmed(steps(0, 20), 15).joined([steps(20, 40)]), 15)):
        assert kept.states.ravel().tolist() == [0, 1, 2, *range(28, 40)]
        assert np.flatnonzero(kept.action == NO_ACTION).tolist() == [2]
