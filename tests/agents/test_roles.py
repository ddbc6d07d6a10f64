"""A learner's skills, each carried out alone on the simulator."""

import cmath
import math

import numpy as np
import pytest

from touchline.agents.roles.mind import act, describe, due_duty, start_action
from touchline.core import records as rec
from touchline.soccer.tasks.rules import ON_BALL

ALL_ROUND = 360.5
REACH = 1.085


def play(p, cycles, action=None):
    """Let the player act, choosing this action whenever it is asked; give the cycles in which it was."""
    asked = []
    for cycle in range(cycles):
        p.tick()
        if due_duty(p.mind, False) == ON_BALL:
            asked.append(cycle)
            if action:
                describe(p.mind, p.rules, ON_BALL)
                start_action(p.mind, p.rules.roles[ON_BALL], p.setup.task.actions.index(action))
        act(p.mind, p.rules, p.command)
    return asked


def off_line(p, target):
    return abs(math.degrees(cmath.phase(p.ball.vel / (target - p.ball.pos))))


@pytest.mark.parametrize(("action", "target"), [("pass(k1)", -9j), ("pass(k2)", -9 + 9j)])
def test_a_pass_goes_to_the_teammate_of_that_rank_in_distance(pitch, action, target):
    p = pitch("keepaway-3v1", ball=0.6, mates=[-9 + 9j, -9j], opponents=[9 + 9j], cone=ALL_ROUND)
    play(p, 3, action)
    assert off_line(p, target) < 10
    assert abs(p.ball.vel) > 1.7


@pytest.mark.parametrize(("place", "angle"), [("ahead", 0), ("aheadLeft", -45), ("behindRight", 135)])
def test_a_dribble_to_a_place_goes_there_wherever_the_goal_is(pitch, place, angle):
    p = pitch("hfo-1v1", me=30 + 20j, ball=30.6 + 20j, opponents=[50], cone=ALL_ROUND)
    play(p, 12, f"dribble({place})")
    moved = (p.ball.pos - 30 - 20j) / cmath.rect(1, math.radians(angle))
    assert moved.real > 3 and abs(moved.imag) < 1.5


@pytest.mark.parametrize(("part", "y"), [("goalLeft", -4.67), ("goalCenter", 0), ("goalRight", 4.67)])
def test_a_shot_goes_hard_at_its_part_of_the_goal(pitch, part, y):
    p = pitch("breakaway-2v1", me=38, ball=38.5, mates=[25], opponents=[50 + 13j], cone=ALL_ROUND)
    play(p, 2, f"shoot({part})")
    assert off_line(p, 52.5 + y * 1j) < 6
    assert abs(p.ball.vel) > 2.2


@pytest.mark.parametrize(("move", "way"), [("moveAhead", 1), ("moveAway", -1), ("moveLeft", -1j), ("moveRight", 1j)])
def test_a_dribble_carries_the_ball_that_way(pitch, move, way):
    p = pitch("movedownfield-2v1", ball=0.6, mates=[-15 + 15j], opponents=[15 + 15j], cone=ALL_ROUND)
    asked = play(p, 20, move)
    assert p.me / way == pytest.approx(11, abs=3)
    assert np.diff([*asked, 20]).max() <= 7


def test_hold_keeps_the_ball_on_the_far_side_from_a_taker(pitch):
    p = pitch("keepaway-2v1", ball=0.6, mates=[8 + 8j], opponents=[1.3], cone=ALL_ROUND)
    assert play(p, 20, "holdBall") == list(range(20))
    assert abs(p.ball.pos - p.me) < REACH < abs(p.ball.pos - 1.3) - 0.5


@pytest.mark.parametrize("wide", [0, 2, -3.5])
def test_a_pass_that_is_wide_is_cut_off_before_it_goes_by(pitch, wide):
    p = pitch("keepaway-2v1", mates=[9 + 9j], opponents=[9 - 9j], cone=ALL_ROUND)
    p.roll(9.5 + wide * 1j, -1.6)
    assert play(p, 9)


def test_a_player_who_has_not_seen_the_ball_looks_for_it(pitch):
    p = pitch("keepaway-2v1", ball=-8, mates=[9 + 9j], opponents=[9 - 9j])
    assert play(p, 20)


def test_the_neck_keeps_everybody_in_front_fresh(pitch):
    p = pitch("keepaway-3v2", me=-8, ball=-7.4, mates=[-6 + 9j, -6 - 9j], opponents=[4 + 5j, 4 - 5j])
    play(p, 8, "holdBall")
    for _ in range(20):
        play(p, 1, "holdBall")
        assert max(track.age for track in p.mates + p.opponents) <= 5


def test_a_learner_looks_round_before_its_first_choice_but_not_for_ever(pitch):
    p = pitch("keepaway-3v1", ball=0.6, mates=[8], opponents=[9 + 2j])  # a keeper is missing
    assert play(p, 8, "holdBall") == [6, 7]


def test_a_pass_to_a_teammate_who_has_never_been_seen_is_not_made(pitch):
    p = pitch("keepaway-3v1", ball=0.6, mates=[8], opponents=[9 + 2j])
    play(p, 12, "pass(k2)")
    assert abs(p.ball.pos - p.me) < REACH


def test_nobody_moves_between_stop_and_start(pitch):
    p = pitch("keepaway-2v1", mates=[9 + 9j], opponents=[9 - 9j], cone=ALL_ROUND)
    p.world.call = rec.STOP
    play(p, 5)
    assert p.me == 0
    p.world.call = rec.START
    play(p, 5)
    assert p.me.real > 2
