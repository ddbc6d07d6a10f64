from dataclasses import asdict, replace

import numpy as np
import pytest

from touchline.core.errors import InputError
from touchline.core.game import Agent, Outcome
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.domains import load_domain
from touchline.experiments.run.policies import load_policy
from touchline.experiments.training import train
from touchline.learning.functions.linear import Model
from touchline.learning.rules import Advice


def play(name, policy, seeds=(0,)):
    with open_arena(load_domain(name)) as arena:
        return arena.play(policy, seeds)


def some_model(name):
    model = Model.untrained(Advice(load_domain(name).task))
    return replace(model, weights=np.random.default_rng(0).normal(size=model.weights.shape))


def test_a_game_that_terminates_holds_each_step_and_the_last_observation():
    (game,) = play("gym:Corridor-v0?length=3", lambda features: 1)
    assert game.features.tolist() == [[0, 7], [1, 7], [2, 7]] and game.last_features.tolist() == [3, 7]
    assert (game.score, game.cycles, game.truncated) == (6, 3, False)
    assert game.outcome.tolist() == [Outcome.KEPT, Outcome.KEPT, Outcome.ENDED]


def test_an_endless_environment_is_cut_short_and_its_features_stay_in_range():
    (game,) = play("gym:Corridor-v0", lambda features: 1)
    assert game.truncated and game.cycles == 1000
    assert game.last_features[0] == load_domain("gym:Corridor-v0").task.features[0].high < 1000


def test_an_environment_that_takes_only_32_bit_seeds_gets_another_for_each_game():
    games = play("gym:Corridor-v0?fault=32 bits,max_episode_steps=1", "random", [5, 2**60 + 5, 2**61 + 5])
    assert len({game.features[0, 1] for game in games}) == 3


def test_ending_on_the_last_allowed_step_is_not_truncation():
    assert not play("gym:Corridor-v0?length=3,max_episode_steps=3", lambda features: 1)[0].truncated


def test_an_agent_is_told_each_reward_and_cannot_spoil_the_record():
    told = []

    class Alternating(Agent):
        def choose(self, features, reward):
            told.append(reward)
            features[:] = -1
            return len(told) % 2, len(told) == 2

    (game,) = play("gym:Corridor-v0?length=2", Alternating())
    assert told == [0, 2, 0] and game.explored.tolist() == [False, True, False]
    assert game.features[:, 0].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    "name", ["gym:MountainCar3D-v0?start=random,max_episode_steps=300", "gym:Rooms-v0?slip=0.3,rooms=2,senses=beacons"]
)
def test_the_compiled_loop_plays_the_games_that_the_environment_does(name):
    for policy in ("random", some_model(name).policy(0.5)):
        with open_arena(load_domain(name)) as arena:
            compiled = arena.play(policy, range(5))
            arena._small = None
            stepped = arena.play(policy, range(4, -1, -1))[::-1]
        np.testing.assert_equal([asdict(game) for game in compiled], [asdict(game) for game in stepped])
        assert compiled[0].action[:20].tolist() != compiled[1].action[:20].tolist()


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        ("hand-coded", "Choose from random"),
        (lambda features: 4, "numbered 0 to 3"),
        (lambda features: 1.0, "action 1.0"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(policy, reason):
    with pytest.raises(InputError, match=reason):
        play("gym:Rooms-v0", policy)


def test_another_tasks_packed_policy_is_refused():
    with pytest.raises(InputError, match="another task"):
        play("gym:Rooms-v0", some_model("gym:MountainCar3D-v0").policy())


def test_soccer_options_are_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="leave out --server and --vision"):
        train(load_domain("gym:Rooms-v0"), 25, tmp_path / "run", options=ArenaOptions("udp", "full"))
    with pytest.raises(InputError, match="leave out --field"):
        load_domain("gym:Rooms-v0", 30)
    assert not list(tmp_path.iterdir())


def test_a_run_records_its_arguments_and_learns_to_beat_random_play(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = train(load_domain("gym:Rooms-v0?size=6,rooms=1,spot=35,max_episode_steps=100"), 200)
    assert run.folder.name == "gym-Rooms-v0-001"
    assert "<td>vision</td>" not in (run.folder / "report.html").read_text(encoding="utf-8")
    name = run.manifest.settings.task
    games = play(name, load_policy(str(run.folder), load_domain(name)), range(50))
    assert np.mean([game.score for game in games]) > run.levels()["random"].score_mean / 2
