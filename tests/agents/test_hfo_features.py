"""One scene, whose features are worked out by hand from the ranges in Half Field Offense's manual."""

import math

import numpy as np
import pytest

from touchline.agents.perception import hfo_features as hfo
from touchline.agents.perception.belief import BELIEF, OPPONENTS, forget, learn_physics, perceive
from touchline.agents.perception.tracking import LOST
from touchline.core import records as rec
from touchline.soccer.params import make_params

# Side, shirt, place, velocity and body. The player itself is the first, and faces +y.
PLAYERS = [
    (0, 1, 42.5 + 0j, 0.23 + 0j, 90),
    (0, 2, -2 + 0j, 0j, 0),
    (0, 3, 42.5 + 18.7j, 0j, 0),
    (1, 1, 47.5 + 0j, -0.375j, 180),
]
SHADOW = math.degrees(math.atan(0.5425 / 5))


@pytest.fixture
def player():
    belief, percept = rec.new_record(BELIEF), rec.new_record(rec.PERCEPT)
    learn_physics(belief, make_params())
    belief.unum, belief.n_ours, belief.n_theirs = 1, 3, 1
    forget(belief)
    state = percept.state
    percept.has_state, percept.stamina, percept.collisions = True, 6000, rec.HIT_PLAYER
    state.ball_pos, state.ball_vel, state.count = 42.5 + 1j, -1.25 + 0j, len(PLAYERS)
    for body, values in zip(state.players, PLAYERS, strict=False):
        body["side"], body["unum"], body["pos"], body["vel"], body["body"] = values
    perceive(belief, percept)
    return belief, percept


def read(level, player):
    """As an environment gives it: clipped to the declared ranges."""
    features = getattr(hfo, f"{level}_level_features")(2, 1)
    out = np.full(len(features), np.nan)
    getattr(hfo, f"{level}_level")(*player, out)
    return {one.name: np.clip(value, one.low, one.high) for one, value in zip(features, out, strict=True)}


def assert_holds(found, expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("mates", "opponents"), [(0, 0), (3, 5), (10, 11)])
def test_the_sizes_are_the_originals(mates, opponents):
    assert len({one.name for one in hfo.high_level_features(mates, opponents)}) == 12 + 6 * mates + 3 * opponents
    assert len({one.name for one in hfo.low_level_features(mates, opponents)}) == 59 + 9 * mates + 9 * opponents


def test_the_high_level_vector(player):
    x, half_goal = (42.5 - 26.25) / 31.5, math.degrees(math.atan(7.01 / 10))
    own = [x, 0, 0.5, x, 1 / 37.4, 1, 20 / 85.9 - 1, 0, (half_goal - SHADOW) / 90 - 1, 10 / 85.9 - 1]
    goals = [math.atan(25.71 / 10) - math.atan(11.69 / 10), math.atan(7.01 / 54.5) - math.atan(0.5425 / 49.5)]
    mates = [*(np.degrees(goals) / 90 - 1), 2 * abs(5 - 18.7j) / 85.9 - 1, 99 / 85.9 - 1, 0, 0]
    places = [x, 0.5, 3, -28.25 / 31.5, 0, 2, 21.25 / 31.5, 0, 1]
    assert [*read("high", player).values()] == pytest.approx([*own, *mates, *places, -1, 0.5], abs=1e-6)


def test_the_low_level_vector(player):
    found = read("low", player)
    assert [*found.values()][:13] == pytest.approx([1, 1, 1, 0, 0, 1, 0, 0.5, -1, -1, 1, -1, 1], abs=1e-6)
    assert_holds(found, {"goal_center_sin": -1, "goal_center_cos": 0, "goal_center_proximity": 1 - 20 / 85.9})
    assert_holds(found, {"corner_bottom_left_sin": 42.5 / abs(42.5 + 34j), "center_field_sin": 1})
    lines = [1 - 85 / 57.75, 1 - 20 / 57.75, 1 - 68 / 71.4, 1 - 68 / 71.4]
    assert [*found.values()][46:58] == pytest.approx([*lines, 1, 0, 1, 1 - 2 / 85.9, 1, -0.5, 0, -1], abs=1e-6)
    # The teammate in the other half is left out.
    mate, opponent = [0, 1, 1 - 37.4 / 85.9, 0, 1, -1, 0, 1], [-1, 0, 1 - 10 / 85.9, 0, -1, 0, -1, 0]
    assert [*found.values()][58:] == pytest.approx([*mate, *[0] * 8, *opponent, 0.03, -1, 0.01, -1], abs=1e-6)


def test_what_has_been_lost_from_sight_is_marked_as_missing(player):
    belief, _ = player
    belief.ball.age = belief.tracks[OPPONENTS]["age"] = LOST
    lost = ("ball_x", "opponent_distance", "teammate1_opponent_distance", "opponent1_y", "opponent1_shirt")
    assert_holds(read("high", player), dict.fromkeys(lost, -2) | {"can_kick": -1})
    assert_holds(read("low", player), {"ball_valid": -1, "ball_cos": 0, "opponent1_sin": 0, "opponent1_shirt": -1})


def test_a_command_sent_from_the_ground_was_not_possible(player):
    (belief, percept), found = player, []
    for percept.tackle_expires in (1, 0, 0):
        belief.done.kind = rec.DASH
        perceive(belief, percept)
        found.append([read("low", player)[name] for name in ("frozen", "last_action_possible")])
    assert found == [[1, 1], [-1, -1], [-1, 1]]


@pytest.mark.parametrize(("push", "expected"), [(0j, -1), (1j, 1)])
def test_a_kick_was_possible_only_if_the_ball_was_in_reach(player, push, expected):
    belief, percept = player
    belief.done.kind, belief.ball_push = rec.KICK, push
    perceive(belief, percept)
    assert [read(level, player)["last_action_possible"] for level in ("high", "low")] == [expected] * 2
