from dataclasses import replace

import numpy as np
import pytest

from touchline.learning.learners import choose_settings
from touchline.learning.loop import TrainingLoop, _shaped
from touchline.learning.parts import Parts
from touchline.learning.transfer.games.source_games import returns
from touchline.learning.transfer.method import Method

ROOM = "gym:Rooms-v0?rooms=1,size=6,spot=35,max_episode_steps=40"
NORTH, SOUTH, EAST, WEST = range(4)
CELLS = np.array([(x + 0.5, y + 0.5) for x in range(6) for y in range(6)])
TABLE = {"approximator": "joint", "tilings": 1, "width": 1 / 6, "epsilon": 0.1, "lam": 0, "alpha": 1}


@pytest.fixture(scope="module")
def source(scripted_source):
    return scripted_source(ROOM, lambda s: np.where(s[:, 0] < 5, EAST, NORTH), obeyed=True)


def test_the_potential_is_the_return_that_the_senses_foretell(with_method, source):
    potential = with_method(ROOM, "shaping", [source]).loop.parts.potential
    assert potential(CELLS) == pytest.approx(CELLS.sum(axis=1) - 11, abs=0.05)  # minus the steps to (5.5, 5.5)


def test_it_reads_only_the_senses_that_it_is_given(with_method, source):
    levels = with_method(ROOM, "shaping", [source], senses="position( y )").loop.parts.potential(CELLS).reshape(6, 6)
    assert (levels == levels[0]).all()
    assert (np.diff(levels[0]) > 0.5).all()


@pytest.mark.parametrize("discount", [1, 0.9])
def test_shaping_is_the_same_as_starting_a_table_from_the_potential(with_method, source, scripted_source, discount):
    """Wiewiora (2003). It holds only if playing and learning see the same shaped rewards, at both kinds of ending."""
    settings = TABLE | {"discount": discount}
    name = ROOM.replace("=40", "=12")
    shaped, started = (with_method(name, "shaping", [source], settings=settings) for _ in range(2))
    potential, prior = shaped.loop.parts.potential, scripted_source(name, games=1).model
    prior.q_values = lambda states: np.tile(potential(states)[:, None], 4)

    class Started(Method):
        def parts(self, played):
            return Parts(prior=prior)

    twin = TrainingLoop(started.task, started.loop.settings, 0, None, Started(started.method.context))
    games = shaped.play(30)
    assert {game.truncated for game in games} == {True, False}
    assert all((game.reward == -1).all() for game in games)  # the record keeps the task's own rewards
    twin.see(games)
    own = shaped.loop.learner.model.q_values(CELLS)
    assert own + potential(CELLS)[:, None] == pytest.approx(twin.learner.model.q_values(CELLS))


def test_it_shortens_the_first_games_though_it_advises_no_action(with_method, source):
    name = "gym:Rooms-v0?rooms=1,size=6,spot=35,start=far"
    shaped, plain = (with_method(name, *given, settings=TABLE) for given in (("shaping", [source]), (None, [])))
    assert not shaped.loop.learner.model.q_values(CELLS).any()
    assert sum(game.cycles for game in shaped.play(5)) < sum(game.cycles for game in plain.play(5)) / 2


def test_shaped_returns_differ_by_the_first_potential_when_the_discount_is_by_the_cycle(source):
    game = next(game for game in source.games if game.cycles > 3)
    game, settings = replace(game, duration=np.arange(1, game.cycles + 1)), choose_settings("fitted")
    shaped = _shaped(game, lambda states: states.sum(axis=1), settings.discount_over(game.duration))
    plain = -(settings.discount ** (np.cumsum(game.duration) - game.duration)).sum()
    assert returns(game, settings)[0] == pytest.approx(plain)
    assert returns(shaped, settings)[0] == pytest.approx(plain - game.features[0].sum())
