"""What holds of every game, whatever the task, the team sizes and the vision."""

from dataclasses import fields
from itertools import product

import numpy as np
import pytest

from touchline.core.errors import InputError
from touchline.core.game import MAX_SEED, Game, Outcome
from touchline.experiments.arenas.embedded import EmbeddedArena, EmbeddedMatches
from touchline.learning.functions.linear import Model
from touchline.learning.rules import Advice
from touchline.soccer.tasks import load_task
from touchline.soccer.tasks.catalogue import TASKS

CORNER = "touchline.examples.corner_kick:CornerKick"
# Each family's time limit in cycles, and the ways in which its games can end.
FAMILIES = {
    "keepaway": (3000, {Outcome.TAKEN, Outcome.OUT, Outcome.CUT}),
    "movedownfield": (250, {Outcome.TAKEN, Outcome.OUT, Outcome.SCORED, Outcome.TIME_UP}),
    "breakaway": (100, {Outcome.TAKEN, Outcome.OUT, Outcome.SCORED, Outcome.CAUGHT, Outcome.TIME_UP}),
    "hfo": (1000, {Outcome.TAKEN, Outcome.OUT, Outcome.SCORED, Outcome.CAUGHT, Outcome.TIME_UP}),
    CORNER: (80, {Outcome.TAKEN, Outcome.OUT, Outcome.SCORED, Outcome.CAUGHT, Outcome.TIME_UP}),
}
SIZES = ("2v1", "3v2", "4v3", "2v5", "7v6", "11v1", "2v11", "11v11")
NAMES = [f"{family}-{size}" for family in FAMILIES if family != "hfo" for size in SIZES]
NAMES += ["breakaway-1v0", "breakaway-1v2", *(f"hfo-{size}" for size in ("1v0", "1v1", "3v0", "4v5", "11v11"))]
SEEDS = [0, MAX_SEED - 1, *range(1000, 1010)]


@pytest.fixture(
    scope="module",
    params=list(product(NAMES, ("noisy", "cone", "full"))),
    ids=" ".join,
)
def played(request):
    """A task, its vision, and a game for each seed under the random policy."""
    name, vision = request.param
    setup = load_task(name)
    return setup, vision, EmbeddedArena(setup, vision).play("random", SEEDS)


def assert_same(games, others):
    for game, other in zip(games, others, strict=True):
        for field in fields(Game):
            assert np.array_equal(getattr(game, field.name), getattr(other, field.name)), (game.seed, field.name)


def random_model(task):
    model = Model.untrained(Advice(task))
    model.weights[:] = np.random.default_rng(0).normal(size=model.weights.shape)
    return model


def test_this_contract_covers_every_task():
    assert set(TASKS) < set(FAMILIES)


def test_the_games_do_not_depend_on_the_threads(played):
    setup, vision, games = played
    for threads in (1, 5):
        assert_same(EmbeddedArena(setup, vision, threads).play("random", SEEDS), games)


def test_every_seat_that_follows_its_fixed_policy_changes_no_game_and_has_its_own_trajectory(played):
    setup, vision, games = played
    on_ball, *others = setup.deciding_roles
    seated = EmbeddedArena(setup, vision).play_seats(
        {on_ball: "random"} | dict.fromkeys(others, "hand-coded"), SEEDS[:4]
    )
    assert_same([game[on_ball] for game in seated], games[:4])
    for role in others:
        features = setup.task_of(role).features
        for seat, game in product(setup.seats(role), seated):
            own = game[role if seat.goalie else f"{role}_{seat.shirt}"]
            assert (own.score, own.ending) == (game[on_ball].score, game[on_ball].ending)
            assert set(own.actor) <= {seat.shirt} and not own.action.any()
            assert np.array_equal(own.cycle + own.duration, [*own.cycle[1:], own.cycles][: len(own.cycle)])
            assert np.all((own.features >= [f.low for f in features]) & (own.features <= [f.high for f in features]))


def test_a_game_depends_on_its_seed_and_policy_alone(played):
    setup, vision, games = played
    matches = EmbeddedMatches(setup, vision)
    for cycles, seed, game in zip(range(1, 40, 3), SEEDS[::-1], games[::-1], strict=False):
        matches.begin({setup.role: "hand-coded"}, 7)
        matches.step(cycles)  # and it is dropped there
        assert_same(matches.play({setup.role: "random"}, [seed])[0].values(), [game])
    assert len({game.last_features.tobytes() for game in games}) == len(SEEDS)


def test_a_catch_does_not_hinder_the_goalie_in_the_next_game():
    arena, seeds = EmbeddedArena(load_task("breakaway-2v1", field=15)), range(300)  # where shots arrive at once
    assert_same(arena.play("random", seeds), arena.play("random", seeds[::-1])[::-1])


def test_durations_and_rewards_add_up(played):
    setup, _, games = played
    for game in games:
        assert np.array_equal(game.cycle + game.duration, [*game.cycle[1:], game.cycles])
        assert game.cycle[0] >= 0 and game.duration.min() >= 0
        if setup.task.name.startswith("keepaway"):
            assert np.array_equal(game.reward, game.duration)
            assert game.score == pytest.approx(game.cycles / 10)
        elif setup.task.name.startswith("breakaway"):
            assert not game.reward[:-1].any()
            assert game.score == game.reward[-1] == (game.ending == Outcome.SCORED)
        elif setup.task.name.startswith("hfo"):
            assert game.score == (game.ending == Outcome.SCORED)
            assert abs(game.reward.sum() - game.score) < 0.25
        elif setup.task.name.startswith(CORNER):
            assert game.score == (game.ending == Outcome.SCORED)
            assert 0 <= game.reward.sum() - game.score < 0.1001 * setup.spec.learners
        else:  # before its first choice, an attacker who is still looking round may have shifted the ball at its feet
            assert game.reward.sum() == pytest.approx(game.score, abs=1.5 if game.cycle[0] else 1e-9)


def test_outcomes_say_who_chose_next_and_how_the_game_ended(played):
    setup, _, games = played
    limit, endings = FAMILIES[setup.task.name.partition("-")[0]]
    for game in games:
        same_player = game.actor[1:] == game.actor[:-1]
        assert np.array_equal(game.outcome, [*np.where(same_player, Outcome.KEPT, Outcome.RECEIVED), game.ending])
        assert game.ending in endings
        earliest = 101 if setup.task.name.startswith("hfo") else limit  # where a ball that is left alone ends a game
        assert (earliest if game.ending in (Outcome.CUT, Outcome.TIME_UP) else 0) <= game.cycles <= limit
        assert set(game.actor) <= set(range(1, setup.rules[0].learners + 1))
        assert set(game.action) <= set(range(len(setup.task.actions)))


def test_features_lie_in_their_ranges_and_time_runs_down(played):
    setup, _, games = played
    features = setup.task.features
    for game in games:
        states = np.vstack([game.features, game.last_features])
        assert np.all((states >= [f.low for f in features]) & (states <= [f.high for f in features]))
        for column in (i for i, feature in enumerate(features) if feature.name == "timeLeft"):
            assert states[:, column] == pytest.approx(features[column].high - np.append(game.cycle, game.cycles) / 10)


def test_a_python_policy_plays_the_games_of_its_compiled_twin(played):
    setup, vision, _ = played
    arena, model = EmbeddedArena(setup, vision), random_model(setup.task)
    compiled = arena.play(model.policy(), SEEDS[:3])
    assert_same(arena.play(lambda features: model.q_values(features[None])[0].argmax(), SEEDS[:3]), compiled)


def test_hold_is_the_first_action_always():
    arena = EmbeddedArena(load_task("keepaway-3v2"))
    assert_same(arena.play("hold", SEEDS), arena.play(lambda _: 0, SEEDS))


def test_exploring_actions_are_marked():
    setup = load_task("keepaway-3v2")
    model = random_model(setup.task)
    for game in EmbeddedArena(setup).play(model.policy(epsilon=0.3), SEEDS):
        assert np.array_equal(game.explored, game.action != model.q_values(game.features).argmax(axis=1))


def test_keepaway_is_cut_short_after_five_minutes():
    games = EmbeddedArena(load_task("keepaway-11v1"), "full").play("hand-coded", SEEDS[:4])
    cut = [game for game in games if game.truncated]
    assert cut
    assert {(game.ending, game.score, game.outcome[-1]) for game in cut} == {(Outcome.CUT, 300.0, Outcome.CUT)}


@pytest.mark.parametrize("vision", ["noisy", "cone", "full"])
@pytest.mark.parametrize("family", TASKS)
def test_hand_coded_play_is_far_better_than_random(family, vision):
    arena = EmbeddedArena(load_task(f"{family}-3v2"), vision)
    random, coded = (np.mean([g.score for g in arena.play(p, range(1000, 1200))]) for p in ("random", "hand-coded"))
    assert coded > 2 * random > 0 or (family == "hfo" and coded > 0.25 and random == 0)  # from 45 m, luck never scores


@pytest.mark.parametrize(
    ("policy", "seed", "message"),
    [
        ("hold", 0, "has no policy 'hold'. Choose from random, hand-coded"),
        (lambda _: 8, 0, "chose action 8, but the actions are numbered 0 to 7"),
        (lambda _: -1, 0, "chose action -1"),
        (lambda _: None, 0, "chose action None"),
        (lambda _: 1.5, 0, "chose action 1.5"),
        ("random", -1, "seed must be from 0"),
        ("random", MAX_SEED, "seed must be from 0"),
        (random_model(load_task("breakaway-3v2").task).policy(), 0, "made for another task"),
        (random_model(load_task("keepaway-2v1").task).policy(), 0, "made for another task"),
    ],
)
def test_a_bad_policy_or_seed_is_refused_and_the_arena_plays_on(policy, seed, message):
    setup = load_task("breakaway-2v1")
    arena = EmbeddedArena(setup)
    with pytest.raises(InputError, match=message):
        arena.play(policy, [seed])
    assert_same(arena.play("random", SEEDS), EmbeddedArena(setup).play("random", SEEDS))


def test_arenas_share_their_record_types_so_that_a_later_one_is_called_as_cheaply_as_the_first():
    first, second = (EmbeddedMatches(load_task("keepaway-3v2"), "noisy") for _ in range(2))
    assert first.simulations.dtype is second.simulations.dtype
