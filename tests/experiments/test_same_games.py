"""The games are those of release 0.1.0, bit for bit, so that its stored runs and published figures still hold.

The digests were made by that release. Games use almost nothing of the C library but its square root, which is the same
everywhere. Its few sines are of constants, and features are rounded here so that their last bit cannot matter.
"""

import hashlib

import numpy as np
import pytest

from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.soccer.tasks import load_task

GAMES = 12
DIGESTS = {
    ("keepaway-3v2", "noisy", "hand-coded"): "16f6b4781513",
    ("keepaway-4v3", "noisy", "random"): "2aebf41bcf55",
    ("keepaway-7v6", "noisy", "hand-coded"): "226ff2a3a7d3",
    ("keepaway-11v11", "noisy", "random"): "a2650eea63be",
    ("keepaway-3v2", "cone", "random"): "a114cbea4b9f",
    ("keepaway-5v4", "cone", "hand-coded"): "232be64ef218",
    ("keepaway-4v3", "full", "hand-coded"): "cec327675f71",
    ("movedownfield-3v2", "noisy", "hand-coded"): "3494eed0c877",
    ("movedownfield-4v3", "noisy", "random"): "8b0c6568cdbe",
    ("movedownfield-7v6", "noisy", "hand-coded"): "ad3b36be510c",
    ("movedownfield-11v11", "noisy", "random"): "c040fe38984f",
    ("movedownfield-3v2", "cone", "random"): "eb066f012c9e",
    ("movedownfield-5v4", "cone", "hand-coded"): "5307d8d22d7d",
    ("movedownfield-4v3", "full", "hand-coded"): "48449f52c133",
    ("breakaway-3v2", "noisy", "hand-coded"): "1a04cc952ac0",
    ("breakaway-4v3", "noisy", "random"): "b46d50abd181",
    ("breakaway-7v6", "noisy", "hand-coded"): "61d3104a8412",
    ("breakaway-11v11", "noisy", "random"): "4e4094c295fb",
    ("breakaway-3v2", "cone", "random"): "85ac057d8fad",
    ("breakaway-5v4", "cone", "hand-coded"): "8c8cca9752c1",
    ("breakaway-4v3", "full", "hand-coded"): "b01eb0505544",
}


def digest(games):
    found = hashlib.sha256()
    for game in games:
        for part in (game.score, game.cycles, game.ending, game.cycle, game.actor, game.action, game.reward):
            found.update(np.asarray(part, np.float64).tobytes())
        found.update(np.vstack([game.features, game.last_features]).astype(np.float32).tobytes())
    return found.hexdigest()[:12]


@pytest.mark.parametrize(("task", "vision", "policy"), DIGESTS)
def test_games_are_those_of_the_first_release(task, vision, policy):
    with open_arena(load_task(task, opponents="basic"), ArenaOptions(vision=vision)) as arena:
        games = arena.play(policy, range(GAMES))
    assert digest(games) == DIGESTS[task, vision, policy]
