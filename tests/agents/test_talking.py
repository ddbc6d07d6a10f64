import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from touchline.agents.skills.talking import listen, speak
from touchline.core.records import COMMAND, new_record

# The 20 m field and a 3 m border are told in 68 steps, so a point is within half a step on each axis.
HALF_STEP = 26 / 68 / 2 * 2**0.5 + 1e-9
points = st.builds(complex, st.floats(-13, 13), st.floats(-13, 13))


def words(p, unum=2):
    """What this player says when its turn comes."""
    command = new_record(COMMAND)
    p.belief.unum, p.belief.clock = unum, p.belief.n_ours - unum
    speak(p.belief, p.rules, command)
    return bytes(command.say)


def tell(p, message, unum=2):
    p.percept.heard, p.percept.heard_from = list(message), unum
    listen(p.belief, p.rules, p.percept)


def speaker(pitch, me=0j, ball=0j, vel=0j, taker=0j, age=0):
    p = pitch("keepaway-3v2", opponents=[5, 6])
    p.belief.pos, p.belief.ball.pos, p.belief.ball.vel, p.belief.ball.age = me, ball - vel, vel, age
    p.opponents[0].pos, p.opponents[0].age = taker, age
    return p


def listener(pitch):
    return pitch("keepaway-3v2", ball=8, mates=[10 + 2j, 10 - 2j], opponents=[12, -9])


@given(me=points, ball=points, vel=st.complex_numbers(max_magnitude=3), taker=points)
def test_a_listener_learns_where_the_speaker_the_ball_and_an_opponent_are_by_now(pitch, me, ball, vel, taker):
    message, p = words(speaker(pitch, me, ball, vel, taker)), listener(pitch)
    assert re.fullmatch(rb"[-0-9a-zA-Z.+*/?<>_]{10}", message)
    tell(p, message)
    heard = [track.pos for track in p.mates + p.opponents if track.ever_seen]
    assert [*heard, p.belief.ball.pos] == pytest.approx([me, taker, ball], abs=HALF_STEP)
    assert p.belief.ball.vel == pytest.approx(0.94 * vel, abs=0.07)


def test_a_point_off_the_field_is_told_as_the_nearest_that_can_be(pitch):
    p = listener(pitch)
    tell(p, words(speaker(pitch, me=40 - 37j)))
    assert p.mates[0].pos == pytest.approx(13 - 13j)


def test_what_was_not_just_seen_is_not_passed_on(pitch):
    assert words(speaker(pitch, age=2))[2:] == b"_" * 8


def test_a_player_believes_its_own_eyes_first(pitch):
    p = listener(pitch)
    p.tick()
    before = p.belief.tobytes()
    tell(p, words(speaker(pitch, me=9 + 1j, ball=3j, taker=11 + 0j)))
    assert p.belief.tobytes() == before


def test_a_speaker_is_known_by_its_shirt_and_its_run_by_how_far_it_has_come(pitch):
    p = listener(pitch)
    p.tick()
    p.look(-90)
    p.tick(4)
    tell(p, words(speaker(pitch, me=10 - 2j)), unum=2)  # just where number 3 stands
    two, three = sorted(p.mates, key=lambda track: track.unum)
    assert (two.pos, two.vel) == pytest.approx((10 - 2j, -0.4j), abs=HALF_STEP)
    assert (two.age, three.age) == (2, 4)


@pytest.mark.parametrize("team", [1, 2, 3, 11])
def test_teammates_take_turns_and_a_lone_player_is_silent(pitch, team):
    p = speaker(pitch)
    p.belief.n_ours, turns = team, []
    for p.belief.clock in range(team):
        for p.belief.unum in range(1, team + 1):
            command = new_record(COMMAND)
            speak(p.belief, p.rules, command)
            turns += [(p.belief.clock, p.belief.unum)] * bool(command.say[0])
    assert len(turns) == len(dict(turns)) == len({unum for _, unum in turns}) == (team if team > 1 else 0)


@given(message=st.binary(min_size=10, max_size=10), unum=st.integers(1, 11))
def test_strange_words_to_a_lone_player_move_nobody_who_is_not_playing(pitch, message, unum):
    p = listener(pitch)
    p.belief.n_ours = 1
    tell(p, b"00" + message[2:], unum)
    assert {i for i, track in enumerate(p.belief.tracks) if track.ever_seen} <= {11, 12}
