import numpy as np
import pytest

from touchline.core.errors import InputError
from touchline.learning.transfer.games.compliance import Transitions, compliance, excerpts

CAR = "gym:MountainCar2D-v0?start=random,max_episode_steps=50"
BATCH = {"learner": "kbkr", "settings": {"batch_games": 10}}


@pytest.fixture(scope="module")
def sources(scripted_source):
    return [scripted_source(f"{CAR},{change}", games=100) for change in ("power=1.1", "reverse=true")]


def pushes(games):
    """The engine's share of each change of velocity, in the direction that the action names."""
    states, action, _, change = Transitions.of(games)
    direction = np.array([0, -1, 1])[action]
    return ((change[:, 1] + 0.0025 * np.cos(3 * states[:, 0])) * direction)[action > 0]


def test_samples_come_from_the_source_that_behaves_like_the_target(with_method, sources):
    run = with_method(CAR, "samples", sources, samples=2000, reach=0.3, **BATCH)
    assert np.mean(pushes(run.loop.parts.samples) < 0) == pytest.approx(0.5, abs=0.1)
    run.play(10)
    # The reversed source complies where the car coasts, which earns it a quarter. Relevance picks those very samples.
    assert np.mean(pushes(run.loop.parts.samples) < 0) < 0.05


def test_a_boundless_tolerance_pools_the_sources_blindly(with_method, sources):
    run = with_method(CAR, "samples", sources, samples=2000, tolerance=1e9, **BATCH)
    run.play(10)
    assert np.mean(pushes(run.loop.parts.samples) < 0) == pytest.approx(0.5, abs=0.1)


def test_the_targets_own_samples_take_the_place_of_the_sources(with_method, sources):
    run = with_method(CAR, "samples", sources, samples=700, **BATCH)
    own = sum(game.cycles for game in run.play(10))
    assert sum(len(game.action) for game in run.loop.parts.samples) == pytest.approx(700 - own, abs=1)
    run.play(10)
    assert not run.loop.parts.samples


def test_an_online_learner_refuses_before_any_game(with_method, sources):
    with pytest.raises(InputError, match="hands over samples, but sarsa takes"):
        with_method(CAR, "samples", sources, learner="sarsa")


def test_compliance_needs_the_same_action_reward_and_change():
    others = Transitions(np.zeros((1, 1)), np.array([0]), np.array([1.0]), np.array([[1.0]]))
    samples = Transitions(np.full((4, 1), 3.0), np.array([0, 0, 0, 1]), np.array([1.0, 2, 1, 1]), np.c_[[1.0, 1, 3, 1]])
    agreement, distance = compliance(samples, others)
    assert agreement == pytest.approx([1, np.exp(-1), np.exp(-4), 0])
    assert distance.tolist() == [3, 3, 3, np.inf]


def test_excerpts_hold_the_chosen_transitions_and_end_only_where_their_game_did(sources):
    games = sources[0].games
    whole = Transitions.of(games)
    chosen = np.random.default_rng(0).random(len(whole.action)) < 0.6
    found = excerpts(games, chosen)
    np.testing.assert_equal(tuple(Transitions.of(found)), tuple(column[chosen] for column in whole))
    ends = np.cumsum([len(game.action) for game in games])[[not game.truncated for game in games]] - 1
    assert sum(not game.truncated for game in found) == chosen[ends].sum() > 0
