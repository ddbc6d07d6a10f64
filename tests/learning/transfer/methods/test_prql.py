import numpy as np
import pytest

from touchline.experiments.training.plan import Plan, run_plan
from touchline.learning.transfer.methods.prql import is_novel

ROOM = "gym:Rooms-v0?rooms=1,size=6,spot=35,max_episode_steps=30,start=far,step_reward=0,goal_reward=1"
NORTH, SOUTH, EAST, WEST = range(4)
# It never refits, so every gain is the library's doing.
IDLE = {"learner": "kbkr", "settings": {"batch_games": 1000}}


@pytest.fixture(scope="module")
def library(scripted_source):
    scripts = {"west": lambda _: WEST, "right": lambda s: np.where(s[:, 0] < 5, EAST, NORTH), "south": lambda _: SOUTH}
    return [scripted_source(ROOM, script, 1, label=label) for label, script in scripts.items()]


def test_the_useful_policy_comes_to_be_drawn_most(with_method, library):
    run = with_method(ROOM, "prql", library, **IDLE)
    run.play(200)
    before = run.method.draws.copy()
    assert before.min() > 0
    assert np.mean([game.score for game in run.play(50)]) > 0.6
    assert (run.method.draws - before)[1] >= 45
    assert not run.method.novel
    assert "Not novel" in run.method.notes()[1].text


def test_each_game_is_credited_to_the_policy_that_played_it(with_method, library):
    run = with_method(ROOM, "prql", library, decay=1, sharpening=0, **IDLE)
    games = run.play(60)
    west, south = (sum((game.action == action).all() for game in games) for action in (WEST, SOUTH))
    assert run.method.draws[[0, 2]].tolist() == [west, south]
    assert run.method.gains[:3].tolist() == [0, 1, 0]


def test_reuse_fades_within_a_game(with_method, library):
    behaviour = with_method(ROOM, "prql", library[:1], decay=0.5, **IDLE).loop.parts.behaviour
    guides = [behaviour(np.random.default_rng(seed)) for seed in range(2000)]
    reused = np.array([[guide(np.ones(2)) == WEST for _ in range(4)] for guide in guides])
    assert reused[:, 0].mean() == pytest.approx(0.5, abs=0.05)  # the other half draw the learner's own
    assert reused[reused[:, 0]].mean(axis=0) == pytest.approx([1, 0.5, 0.25, 0.125], abs=0.05)


def test_a_policy_that_the_library_could_not_help_is_novel(with_method, library):
    run = with_method(ROOM.replace("size=6,spot=35", "size=3,spot=8"), "prql", library[:1], decay=1, **IDLE)
    run.play(40)
    assert run.method.novel
    assert "Add this run" in run.method.notes()[1].text


@pytest.mark.parametrize(
    ("own", "reuse", "floor", "novel"),
    [
        (1, [0.1, 0.24], 0, True),
        (1, [0.1, 0.25], 0, False),
        (1, [], 0, True),
        (-20, [-81], -100, True),
        (-20, [-79], -100, False),
    ],
)
def test_novelty_compares_the_best_reuse_with_a_share_of_the_new_gain(own, reuse, floor, novel):
    assert is_novel(own, reuse, 0.25, floor) is novel


def test_plpr_keeps_a_policy_for_opposite_corners_and_none_when_they_come_again():
    settings = {"tilings": 1, "width": 1 / 8, "alpha": 0.5, "lam": 0.9, "epsilon": 0.05, "initial": 0, "discount": 0.9}
    library, kept = [], []
    for spot in (0, 63, 0, 63):
        task = f"gym:Rooms-v0?rooms=1,size=8,spot={spot},step_reward=0,goal_reward=1,max_episode_steps=60"
        reuse = {"transfer": "prql", "options": {"delta": 0.5}} if library else {}
        result = run_plan(Plan(task=task, games=300, learner="sarsa", settings=settings, **reuse), library, keep=True)
        if not library or result.notes[1].text.startswith("Novel"):
            library.append(result.source)
            kept.append(spot)
    assert kept == [0, 63]
