"""The player stands at the origin, facing +x, and sees 30° to each side of where it looks."""

import pytest

from touchline.agents.perception.belief import OPPONENTS, goalie_among
from touchline.agents.perception.tracking import LOST
from touchline.core import records as rec


def forms(p):
    return [p.percept.players[i].form for i in range(p.percept.n_players)]


def test_a_ball_that_rolls_out_of_sight_is_followed(pitch):
    p = pitch("keepaway-2v1")
    p.roll(8 - 2j, 1.5j)
    p.tick(2)
    p.look(-90)
    p.tick(6)
    assert p.belief.ball.age == 6
    assert abs(p.ball.pos - (8 - 2j)) > 9
    assert abs(p.belief.ball.pos - p.ball.pos) < 0.6


def test_a_kick_is_noticed_in_one_sight(pitch):
    p = pitch("keepaway-2v1", ball=12)
    p.tick(5)
    p.roll(12, -2 + 0.5j)
    p.tick()
    assert abs(p.belief.ball.vel - p.ball.vel) < 0.2
    assert abs(p.belief.ball.pos - p.ball.pos) < 0.5


def test_a_ball_that_is_not_where_it_should_be_is_soon_given_up(pitch):
    p = pitch("keepaway-2v1", ball=10)
    p.tick()
    p.roll(-10)
    p.tick(3)
    assert p.belief.ball.age >= LOST


def test_a_ball_close_behind_is_felt_and_its_velocity_worked_out(pitch):
    p = pitch("keepaway-2v1")
    p.roll(-1.5 - 2j, 0.8j)
    p.tick(3)
    assert p.percept.ball.form == rec.FELT
    assert abs(p.belief.ball.pos - p.ball.pos) < 0.15
    assert abs(p.belief.ball.vel - p.ball.vel) < 0.25


def test_a_player_out_of_view_is_remembered_and_one_who_has_gone_is_not(pitch):
    p = pitch("keepaway-3v1", mates=[10, 10j], opponents=[-20])
    p.tick()
    p.look(90)
    p.tick()
    p.put(2, -10j)
    p.tick(3)
    remembered, gone = sorted(p.mates, key=lambda track: track.unum)
    assert (remembered.unum, remembered.age, remembered.pos) == (2, 4, pytest.approx(10, abs=0.5))
    assert gone.unum == 3 and gone.age >= LOST
    assert not p.opponents[0].ever_seen


def test_shirt_numbers_count_for_more_than_nearness(pitch):
    p = pitch("keepaway-3v1", mates=[10 - 2j, 10 + 2j])
    p.tick()
    p.put(1, 10 + 3j)
    p.put(2, 10 - 3j)
    p.tick()
    assert {t.unum: t.pos for t in p.mates} == pytest.approx({2: 10 + 3j, 3: 10 - 3j}, abs=1)


def test_players_too_far_off_to_name_keep_their_tracks_in_whatever_order_they_are_listed(pitch):
    p = pitch("keepaway-2v2", opponents=[45 - 8j, 45 + 8j])
    p.tick()
    p.put(11, 46 + 8j)  # in effect the server lists them the other way round
    p.put(12, 46 - 8j)
    p.tick()
    assert forms(p) == [rec.REDUCED] * 2
    assert [t.pos.imag for t in p.opponents] == pytest.approx([-8, 8], abs=1)
    assert [(t.unum, t.age) for t in p.opponents] == [(0, 0)] * 2


def test_somebody_felt_behind_is_taken_for_whoever_was_last_seen_there(pitch):
    p = pitch("keepaway-2v1", mates=[1.5 + 2j], opponents=[0.5 + 2.4j])
    p.look(70)
    p.tick()
    p.look(-90)
    p.put(11, -0.2 + 2.2j)
    p.tick()
    assert forms(p) == [rec.FELT] * 2
    assert (p.mates[0].pos, p.opponents[0].pos) == pytest.approx((1.5 + 2j, -0.2 + 2.2j), abs=0.2)
    assert p.mates[0].age == p.opponents[0].age == 0


def test_somebody_felt_behind_is_not_taken_for_a_player_far_away(pitch):
    p = pitch("keepaway-2v1", mates=[10], opponents=[-2])
    p.tick()
    p.look(90)
    p.tick(10)
    assert p.mates[0].pos == pytest.approx(10, abs=0.5)


def test_more_players_than_the_task_has_do_not_spill_into_the_other_teams_tracks(pitch):
    p = pitch("keepaway-2v1", mates=[10, 12 + 2j, 14 - 2j])
    p.tick(2)
    assert [i for i, track in enumerate(p.belief.tracks) if track.ever_seen] == [0, 1]


def test_a_defender_is_not_mistaken_for_a_goalie_who_has_not_been_seen(pitch):
    p = pitch("breakaway-2v2", me=35, opponents=[44, 45 + 12j])
    p.tick()
    assert not p.belief.tracks[goalie_among(p.belief, OPPONENTS, 2)].ever_seen
    p.look(50)
    p.tick()
    assert p.belief.tracks[goalie_among(p.belief, OPPONENTS, 2)].pos == pytest.approx(45 + 12j, abs=1)


def test_from_afar_the_goalie_is_whoever_stands_nearest_the_goal(pitch):
    p = pitch("breakaway-2v2", opponents=[42 + 3j, 50])
    p.tick()
    assert forms(p) == [rec.REDUCED] * 2
    assert p.belief.tracks[goalie_among(p.belief, OPPONENTS, 2)].pos == pytest.approx(50, abs=2.5)
