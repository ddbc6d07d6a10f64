"""Sources whose policy is known, and a loop that plays a small domain with a method."""

from types import SimpleNamespace

import numpy as np
import pytest

from touchline.experiments.arenas.environment import GymArena
from touchline.experiments.domains import load_domain
from touchline.learning.functions import QFunction
from touchline.learning.learners import choose_settings
from touchline.learning.loop import TrainingLoop
from touchline.learning.transfer import make_method
from touchline.learning.transfer.method import Source


class Scripted(QFunction):
    """1 for the action that a function of rows of features gives, and 0 for the others."""

    def __init__(self, task, script):
        self.actions, self.inputs, self.script = task.actions, len(task.features), script

    def q_values(self, states):
        return np.eye(len(self.actions))[np.broadcast_to(self.script(states), len(states))]

    def to_arrays(self):
        raise AssertionError("nothing should need to store a scripted source")

    from_arrays = to_arrays


@pytest.fixture(scope="session")
def scripted_source():
    """A source with the script as its policy. Its games are played at random, or with `obeyed` by the script."""

    def make(name, script=lambda states: 0, games=30, obeyed=False, label="scripted"):
        domain = load_domain(name)
        policy = (lambda features: int(np.ravel(script(features[None]))[0])) if obeyed else "random"
        played = GymArena(domain).play(policy, range(games))
        return Source(label, domain.task, Scripted(domain.task, script), played, games)

    return make


@pytest.fixture(scope="session")
def with_method():
    """A loop with its method, and `play(count)`, which gives the next so many games."""

    def make(name, transfer, sources, learner="sarsa", settings=None, **options):
        domain, settings = load_domain(name), choose_settings(learner, "default", settings)
        method = make_method(transfer, domain.task, sources, 0, settings, options=options)
        loop, arena = TrainingLoop(domain.task, settings, 0, None, method), GymArena(domain)

        def play(count):
            seeds = range(500 + loop.played, 500 + loop.played + count)
            return [game for games in loop.play(arena, seeds) for game in games]

        return SimpleNamespace(loop=loop, method=method, task=domain.task, play=play)

    return make
