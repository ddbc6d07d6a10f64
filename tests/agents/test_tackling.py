import cmath
import math

import numpy as np
import pytest

from touchline.agents.skills.tackling import tackle
from touchline.core import records as rec
from touchline.experiments.arenas.embedded import EmbeddedArena, EmbeddedMatches
from touchline.soccer.tasks import load_task


def test_a_player_tackles_only_within_its_risk_and_is_then_down_for_ten_cycles(pitch):
    field = pitch("hfo-1v1", me=20, ball=21.6, opponents=[22.3], cone=361)  # it misses with chance 0.8⁶ = 0.26
    field.tick()
    assert not tackle(field.belief, field.command, 0.15) and field.command.kind == rec.NOTHING
    assert tackle(field.belief, field.command, 0.4) and field.command.kind == rec.TACKLE
    field.tick()
    for cycle in range(1, 11):
        field.command.kind, field.command.angle = rec.TURN, 90.0
        field.tick()
        assert field.percept.counts[rec.TURN] == (cycle == 10)
        assert field.belief.body == pytest.approx(field.world.players[0].body, abs=1)


@pytest.mark.parametrize("body", range(-180, 180, 30))
def test_a_tackle_in_front_of_the_goal_never_sends_the_ball_into_it(pitch, body):
    ball = 44 + cmath.rect(1.2, math.radians(body))
    field = pitch("hfo-1v1", me=44, ball=ball, opponents=[ball - 0.7], cone=361)
    field.put(0, 44, float(body))
    field.tick()
    assert tackle(field.belief, field.command, 0.5)
    way = cmath.rect(1, math.radians(body + field.command.angle))
    assert way.real <= 0 or abs((ball + way * (52.5 - ball.real) / way.real).imag) > 9


def tackles(name, opponents):
    matches = EmbeddedMatches(load_task(name, opponents=opponents), "noisy")
    matches.play({matches.setup.role: "hand-coded"}, range(50))
    return matches.worlds[0].players["counts"][:, rec.TACKLE].sum()


def test_only_the_strong_defenders_and_hfos_varied_ones_tackle():
    assert tackles("hfo-2v3", "varied") > 5 and tackles("hfo-2v3", "strong") > 5
    assert tackles("hfo-2v3", "basic") == tackles("breakaway-2v3", "varied") == 0 < tackles("keepaway-3v2", "strong")


def test_a_tackle_at_the_end_of_one_game_keeps_nobody_down_in_the_next():
    arena, seeds = EmbeddedArena(load_task("hfo-2v4", field=20, opponents="strong"), threads=1), range(100)
    for game, again in zip(arena.play("random", seeds), arena.play("random", seeds[::-1])[::-1], strict=True):
        assert np.array_equal(game.last_features, again.last_features)
