import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from touchline.experiments.domains.mountain_car import MountainCar
from touchline.experiments.domains.rooms import Rooms


def drive(env, actions):
    env.reset(seed=0)
    return np.array([env.step(action)[0] for action in actions])


@pytest.mark.parametrize("name", ["MountainCar2D-v0", "MountainCar3D-v0", "Rooms-v0"])
def test_gymnasium_accepts_the_small_domains(name):
    check_env(gymnasium.make(name).unwrapped)


def test_the_car_moves_as_gymnasiums_own_does():
    ours, theirs = MountainCar(), gymnasium.make("MountainCar-v0").unwrapped
    state, arrived, positions = ours.reset()[0], False, []
    theirs.state = state.copy()
    while not arrived:
        push = state[1] >= 0
        state, reward, arrived, _, _ = ours.step(2 if push else 1)
        expected = theirs.step(2 if push else 0)
        assert state == pytest.approx(expected[0], abs=1e-6) and (reward, arrived) == expected[1:3]
        positions.append(state[0])
    assert min(positions) == -1.2


def test_each_axis_in_3d_is_a_2d_car_and_the_goal_needs_both():
    actions = np.random.default_rng(0).integers(5, size=300)
    both = drive(MountainCar(axes=2), actions)
    assert (both[:, :2] == drive(MountainCar(), np.where(actions < 3, actions, 0))).all()
    assert (both[:, 2:] == drive(MountainCar(), np.maximum(actions - 2, 0))).all()
    env = MountainCar(axes=2)
    state, furthest = env.reset()[0], -1
    for _ in range(300):
        state, _, arrived, _, _ = env.step(2 if state[1] >= 0 else 1)
        furthest = max(furthest, state[0])
        assert not arrived
    assert furthest >= 0.5


def test_power_reversal_and_the_brake():
    assert drive(MountainCar(power=1.5), [2])[0, 1] == pytest.approx(0.0015)
    assert drive(MountainCar(reverse=True), [2])[0, 1] == pytest.approx(-0.001)
    moving, stopped = drive(MountainCar(brake=True), [2, 2, 3])[1:]
    assert stopped.tolist() == [moving[0], 0]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(2, 5), st.integers(1, 4), st.integers(0, 99))
def test_doors_work_both_ways_and_without_loops_just_join_the_rooms(rooms, size, layout):
    env, width = Rooms(rooms=rooms, size=size, layout=layout, loops=0), rooms * size
    cells = np.arange(width**2)
    room = cells // width // size * rooms + cells % width // size
    for direction, step in enumerate([width, -width, 1, -1]):
        to = env.moves[:, direction]
        assert set(to - cells) <= {0, step} and (env.moves[to, direction ^ 1] == cells)[to != cells].all()
    assert (room[env.moves] != room[:, None]).sum() == 2 * (rooms**2 - 1)
    assert 0 <= env.distances.min() <= env.distances.max() < width**2


def test_moving_the_goal_leaves_walls_and_decoys_alone():
    first, second = (Rooms(goal=goal, spot=5, senses="beacons") for goal in (0, 6))
    assert (first.goal, second.goal) == (1 * 16 + 1, 5 * 16 + 9)
    assert (first.moves == second.moves).all() and (first._sensed[:, 1:] == second._sensed[:, 1:]).all()
    assert second._sensed[:, 0].argmax() == second.goal
    assert Rooms(goal=6, spot=5, senses="beacons", homing=False)._sensed[:, 0].argmax() != second.goal


def test_senses_and_rewards_on_a_walk_across_one_room():
    env = Rooms(rooms=1, size=3, spot=8, start="far", senses="position+walls+bearing+beacons", beacons=1, goal_reward=5)
    assert env.reset(seed=0)[0] == pytest.approx([0.5, 0.5, 2, 0, 2, 0, 1, 1, 8 / (8 + 8**0.5)])
    steps = [env.step(action) for action in (3, 0, 0, 2, 2)]
    assert [step[1:3] for step in steps] == [(-1, False)] * 4 + [(4, True)]
    assert steps[-1][0].tolist() == [2.5, 2.5, 0, 2, 0, 2, 0, 0, 1]
