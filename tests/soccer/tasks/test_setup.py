import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from touchline.core.errors import InputError
from touchline.soccer.params import make_params
from touchline.soccer.tasks import Seat, load_task
from touchline.soccer.tasks.catalogue import guess_task

MOVES = ("moveAhead", "moveAway", "moveLeft", "moveRight")
SHOTS = ("shoot(goalLeft)", "shoot(goalRight)", "shoot(goalCenter)")


@pytest.mark.parametrize(
    ("name", "field", "message"),
    [
        ("keepaway", None, "no task 'keepaway'.* such as keepaway-3v2"),
        ("move-downfeild-3v2", None, "such as movedownfield-3v2"),
        ("", None, "keepaway-MvN, movedownfield-MvN, breakaway-MvN"),
        ("keepaway-3v2v1", None, "no task"),
        ("keepaway-3v-2", None, "no task"),
        ("keepaway-" + "9" * 5000 + "v2", None, "no task"),
        ("keepaway-1v1", None, "Give 2 to 11 learners against 1 to 11 opponents"),
        ("movedownfield-3v0", None, "cannot be played"),
        ("hfo-0v1", None, "Give 1 to 11 learners against 0 to 11 opponents"),
        ("hfo-1v1", 53, "Give 20 to 52.5 metres"),
        ("breakaway-12v3", None, "cannot be played"),
        ("movedownfield-3v12", None, "cannot be played"),
        *(("keepaway-3v2", side, "Give 15 to 66 metres") for side in (0, -20, 14.9, 66.1, math.nan, math.inf)),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_task_that_cannot_be_played_is_refused_with_the_way_out(name, field, message):
    with pytest.raises(InputError, match=message):
        load_task(name, field)


def test_an_unknown_role_or_vision_is_refused_with_the_choices():
    setup = load_task("keepaway-3v2")
    with pytest.raises(InputError, match=r"no role 'goalie'\. Choose from keepers, off-ball, takers"):
        setup.seats("goalie")
    with pytest.raises(InputError, match=r"no vision 'x-ray'\. Choose from noisy, cone, full"):
        setup.server_options("x-ray")


def test_a_name_is_read_whatever_its_case_and_padding():
    assert load_task(" BreakAway-03V2\n").task == load_task("breakaway-3v2").task


@pytest.mark.parametrize(
    ("name", "actions"),
    [
        ("keepaway-4v3", ("holdBall", "pass(k1)", "pass(k2)", "pass(k3)")),
        ("movedownfield-3v2", (*MOVES, "pass(a1)", "pass(a2)")),
        ("breakaway-2v1", (*MOVES, "pass(a1)", *SHOTS)),
    ],
)
def test_the_actions_are_the_papers(name, actions):
    assert load_task(name).task.actions == actions


def test_the_goalie_is_one_of_breakaways_opponents_and_joins_last():
    assert load_task("breakaway-2v2").seats() == [
        Seat("attackers", "attackers", False, number=0, shirt=1),
        Seat("attackers", "attackers", False, number=1, shirt=2),
        Seat("defenders", "defenders", False, number=2, shirt=1),
        Seat("goalie", "defenders", True, number=3, shirt=2),
    ]
    assert load_task("breakaway-2v1").seats("defenders") == []


def test_keepaways_fields_are_the_benchmarks():
    assert [load_task(f"keepaway-{size}").field for size in ("3v2", "4v3", "5v4")] == [20, 25, 30]


@given(st.sampled_from(["keepaway", "movedownfield", "breakaway"]), st.integers(2, 11), st.integers(1, 11))
def test_every_size_has_distinct_features_and_synonyms_that_lead_to_them(family, m, n):
    setup = load_task(f"{family}-{m}v{n}")
    names = [feature.name for feature in setup.task.features]
    assert len(set(names)) == len(names)
    assert len(setup.seats()) == m + n
    assert not set(setup.task.synonyms) & set(names)
    assert {meaning for meaning in setup.task.synonyms.values() if "(" in meaning} <= set(names)


@pytest.mark.parametrize(("version", "tires"), [(None, False), (1, True)])
def test_keepaways_players_never_run_out_of_stamina_but_did_in_version_1(version, tires):
    # Stamina that comes back is taken from the capacity, unless that is below zero: 130,600 lasts 1,306 full dashes.
    assert (
        make_params(load_task("keepaway-3v2", version=version).server_options("noisy")).stamina_capacity > 0
    ) == tires


@pytest.mark.parametrize(
    ("teams", "opponents", "reach", "name"),
    [
        (("attackers", "defenders"), 2, 2.0, "breakaway-2v2"),
        (("attackers", "defenders"), 2, 1.2, "hfo-2v2"),
        (("attackers", ""), 0, 1.2, "hfo-2v0"),
    ],
)
def test_tasks_with_the_same_teams_are_told_apart_by_their_physics(teams, opponents, reach, name):
    assert guess_task(teams, 2, opponents, opponents > 0, {"catchable_area_l": reach}) == name
