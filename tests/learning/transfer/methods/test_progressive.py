import numpy as np
import pytest

from touchline.core.errors import InputError

ROOM = "gym:Rooms-v0?rooms=1,size=6,spot=35,max_episode_steps=60"
NORTH, SOUTH, EAST, WEST = range(4)


def test_the_rules_choose_on_each_first_visit_and_the_learner_afterwards(with_method, scripted_source):
    settings = {"epsilon": 0.9, "epsilon_games": 1e9}
    run = with_method(ROOM, "progressive", [scripted_source(ROOM, lambda _: WEST)], settings=settings)
    seen, first, later = set(), [], []
    for game in run.play(12):
        for state, action in zip(map(tuple, game.features), game.action, strict=True):
            (later if state in seen else first).append(action)
            seen.add(state)
    assert set(first) == {WEST} and len(first) > 20
    assert np.mean(np.array(later) == WEST) < 0.5
    assert f"each of {len(seen)} tiles" in run.method.notes()[0].text


def test_coarse_tiles_make_near_states_the_same(with_method, scripted_source):
    run = with_method(ROOM, "progressive", [scripted_source(ROOM, lambda _: WEST)], tiles=4)
    guide = run.loop.parts.behaviour(np.random.default_rng(0))
    states = [(0.5, 0.5), (2.5, 2.5), (3.5, 0.5), (6.0, 0.0), (0.5, 5.5)]
    assert [guide(np.array(state)) for state in states] == [WEST, None, WEST, None, WEST]


def test_the_other_actions_begin_slightly_lower(with_method, scripted_source):
    run = with_method(ROOM, "progressive", [scripted_source(ROOM, lambda _: WEST)], bias=0.01)
    values = run.loop.learner.model.q_values(np.array([[2.5, 2.5]]))[0]
    assert values / run.task.value_range == pytest.approx([-0.01, -0.01, -0.01, 0])


def test_rules_over_abstract_features_hold_where_the_goal_has_moved(with_method, scripted_source):
    room = "gym:Rooms-v0?rooms=1,size=6,senses=position+bearing,spot={}"
    source = scripted_source(
        room.format(14), lambda s: np.select([s[:, 2] > 0, s[:, 2] < 0, s[:, 3] > 0], [2, 3, 0], 1)
    )
    run = with_method(room.format(34) + ",start=far", "progressive", [source], abstract="bearing")
    assert run.play(1)[0].action.tolist() == [EAST] * 4 + [NORTH] * 5
    assert "position" not in run.method.notes()[1].text
    with pytest.raises(InputError, match=r"names 'walls'.*position, bearing"):
        with_method(room.format(34), "progressive", [source], abstract="walls")


def test_sources_of_one_kind_teach_one_set_of_rules(with_method, scripted_source):
    """Each knows only goals on one side, so a vote between rules of their own would be a tie."""
    room = "gym:Rooms-v0?rooms=1,size=6,senses=position+bearing,spot={}"
    sources = [scripted_source(room.format(5), lambda _: EAST), scripted_source(room.format(30), lambda _: WEST)]
    run = with_method(room.format(14), "progressive", sources, abstract="bearing")
    guide = run.loop.parts.behaviour(np.random.default_rng(0))
    assert [guide(np.array(state)) for state in [(0.5, 4.5, 1, -1), (4.5, 0.5, -1, 1)]] == [EAST, WEST]
