"""Each noise is uniform up to the official server's bound, so its mean is half of that."""

import numpy as np
import pytest

from touchline.core import records as rec
from touchline.rcssserver.embedded import world
from touchline.rcssserver.embedded.broadcast import Broadcast
from touchline.rcssserver.embedded.clients import Player
from touchline.rcssserver.embedded.hearing import Ears
from touchline.rcssserver.embedded.view import View
from touchline.soccer.params import make_params

SAMPLES = 2000


def outcomes(field, *, ball, ball_vel=0j, vel=0j, command=(rec.NOTHING, 0, 0), **params):
    """What one cycle from the same start does to `field`, many times over."""
    worlds = world.new_world(make_params(params), seed=3)
    world.join(worlds, 0, False)
    order = rec.new_record(rec.COMMAND)
    (order["kind"], order["power"], order["angle"]), order["width"] = command, rec.KEEP_VIEW
    player, found = worlds[0]["players"][0], []
    for _ in range(SAMPLES):
        player["tackle_cycles"] = 0
        world.move_ball(worlds, ball, ball_vel)
        world.move_player(worlds, 0, 0j, 0.0, vel)
        world.submit(worlds, 0, order)
        world.step(worlds)
        found.append({"ball": worlds[0]["ball"]["pos"], "pos": player["mover"]["pos"], "body": player["body"]}[field])
    return np.array(found)


def assert_uniform(noise, bound):
    sizes = np.abs(noise) / bound
    assert 0.99 < sizes.max() <= 1 + 1e-9
    assert sizes.mean() == pytest.approx(0.5, abs=0.03)
    assert abs(noise.mean()) < 0.05 * bound  # No direction is favoured.


def test_a_rolling_ball_strays_by_up_to_a_twentieth_of_its_speed():
    assert_uniform(outcomes("ball", ball=20 + 0j, ball_vel=2j) - (20 + 2j), 0.05 * 2)


def test_a_running_player_strays_by_up_to_a_tenth_of_its_speed():
    assert_uniform(outcomes("pos", ball=20 + 0j, vel=0.4 + 0j) - 0.4, 0.1 * 0.4)


def test_a_turn_is_off_by_up_to_a_tenth():
    # At 0.2 m a cycle the moment is divided by 1 + 5 × 0.2.
    assert_uniform(outcomes("body", ball=20 + 0j, vel=0.2j, command=(rec.TURN, 0, 90)) - 45, 4.5)


def test_a_kick_strays_more_for_an_awkward_and_a_fast_ball():
    # The ball is square to the body and halfway out in the margin, at half of 2.82 m a cycle.
    balls = outcomes("ball", ball=0.735j, ball_vel=1.41j, command=(rec.KICK, 50, 0), ball_rand=0)
    assert_uniform(balls - (0.735j + 1.41j + 50 * 0.027 * 0.75), 0.1 * 0.5 * (1 + 0.25 + 0.25))


def test_a_tackle_is_less_likely_and_less_wild_far_out():
    chance, still = 1 - (1.6 / 2) ** 6 - (1 / 1.25) ** 6, 1.6 + 1j
    balls = outcomes("ball", ball=still, command=(rec.TACKLE, 0, 90), ball_rand=0)
    assert np.mean(balls != still) == pytest.approx(chance, abs=0.04)
    # At a right angle it has half the power, and for a ball 32° off the body's line it loses 32/360 of that.
    push = 50j * 0.027 * (1 - np.angle(still, deg=True) / 360)
    assert_uniform(balls[balls != still] - still - push, 0.1 * 2 * (0.5 + chance / 2 + 0.5))


def test_half_the_sightings_at_thirty_metres_lose_their_details():
    worlds = world.new_world(make_params())
    for slot, x in ((0, -30), (1, 0)):  # The centre flag is 30 m away too.
        world.join(worlds, slot, False)
        world.move_player(worlds, slot, complex(x, 0.7 * slot), 0.0, 0j)
    broadcast, sights = Broadcast(worlds), []
    broadcast.name_teams((b"A", b"B"))
    player = Player(19, 0, b"A_1", View(is_synch=True, width=rec.NORMAL), Ears(0))
    for _ in range(SAMPLES):
        worlds[0]["players"][0]["unseen_for"] = 3
        sights.append(broadcast.to_players([player], b"play_on", [], {})[0][-1])
    for reduced in (b"((f c) 30 0)", b"((b) 30 0)", b'((p "A") 30 1)'):
        assert np.mean([reduced in see for see in sights]) == pytest.approx(0.5, abs=0.04)


def test_a_catch_that_fails_by_chance_parries_the_ball():
    worlds = world.new_world(make_params({"catch_probability": 0, "ball_rand": 0}))
    world.join(worlds, 0, True)
    world.move_player(worlds, 0, 0j, 0.0, 0j)
    world.move_ball(worlds, 1 + 0j, -1 + 0.5j)
    order = rec.new_record(rec.COMMAND)
    order["kind"] = rec.CATCH
    world.submit(worlds, 0, order)
    world.step(worlds)
    assert worlds[0]["catcher"] == -1
    assert worlds[0]["ball"]["pos"] == pytest.approx(2 + 0.5j)
