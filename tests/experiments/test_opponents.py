"""The opponents by name."""

import numpy as np
import pytest

from touchline.core.errors import InputError
from touchline.experiments.arenas.embedded import EmbeddedArena, EmbeddedMatches
from touchline.experiments.domains import load_domain
from touchline.soccer.tasks import Rule, load_task
from touchline.soccer.tasks.hand_coded import pass_if_pressed
from touchline.soccer.tasks.opponents import Style


def styles(opponents, seeds):
    matches = EmbeddedMatches(load_task("breakaway-3v2", opponents=opponents), "noisy")
    for seed in seeds:
        matches.play({"attackers": "hand-coded"}, [seed])
        yield Style(*matches.records["rules"]["style"][0].item())


def test_a_games_seed_decides_its_style_which_spans_the_family():
    drawn = list(styles("varied", range(100)))
    assert len(set(drawn)) == 100
    assert list(styles("varied", [7, 3])) == [drawn[7], drawn[3]]
    family = load_task("breakaway-3v2").spec.families()["varied"]
    for values, low, high in zip(zip(*drawn, strict=True), *family, strict=True):
        assert (min(values), max(values)) == pytest.approx((low, high), abs=0.1 * (high - low))


def test_of_several_names_each_game_draws_one():
    drawn = list(styles(["basic", "strong"], range(100)))
    assert set(drawn) == {*styles("basic", [0]), *styles("strong", [0])}
    assert 35 < drawn.count(Style()) < 65


def test_the_opponents_do_not_change_where_a_game_starts():
    basic, varied = (
        EmbeddedArena(load_task("breakaway-3v2", opponents=name)).play("hand-coded", range(10))
        for name in ("basic", "varied")
    )
    assert [game.features[0].tolist() for game in basic] == [game.features[0].tolist() for game in varied]
    assert [game.cycles for game in basic] != [game.cycles for game in varied]


def test_names_are_kept_in_one_order_however_they_are_given():
    assert load_task("keepaway-3v2", opponents="strong, basic,strong").opponents == ("basic", "strong")


@pytest.mark.parametrize("opponents", ["hard", "", [], "basic,"])
def test_an_unknown_name_is_refused_with_those_that_there_are(opponents):
    with pytest.raises(InputError, match="Choose from basic, varied, strong"):
        load_task("keepaway-3v2", opponents=opponents)


def test_a_gymnasium_task_has_no_opponents():
    with pytest.raises(InputError, match="leave out --opponents"):
        load_domain("gym:CartPole-v1", opponents="basic")


def scores(task, opponents, policy, games):
    played = EmbeddedArena(load_task(task, opponents=opponents)).play(policy, range(1000, 1000 + games))
    return np.array([game.score for game in played])


def test_holding_until_a_taker_is_near_and_then_passing_beats_only_the_basic_takers_for_minutes():
    rule = Rule(pass_if_pressed, (4.0, 0.0, 4.0, 0.0))
    assert scores("keepaway-3v2", "basic", rule, 20).mean() > 60
    assert scores("keepaway-3v2", "varied", rule, 100).mean() < 20


@pytest.mark.parametrize(
    ("task", "share"),
    [
        ("keepaway-3v2", 0.6),
        ("movedownfield-3v2", 0.85),
        ("movedownfield-5v4", 0.85),
        ("breakaway-3v2", 0.6),
        ("hfo-2v2", 0.6),
    ],
)
def test_the_strong_opponents_concede_much_less_than_the_varied(task, share):
    strong, varied = (scores(task, name, "hand-coded", 200).mean() for name in ("strong", "varied"))
    assert strong < share * varied
