"""What the server's writers make of a record, the clients' readers turn back into the same record."""

import random

import numpy as np
import pytest

from touchline.core import records as rec
from touchline.protocol.messages.percepts import MALFORMED, OTHER, read_percept, read_scene
from touchline.rcssserver.embedded import sensors, world
from touchline.rcssserver.embedded.broadcast import Broadcast
from touchline.rcssserver.embedded.clients import Player
from touchline.rcssserver.embedded.hearing import Ears
from touchline.rcssserver.embedded.view import View
from touchline.soccer.params import make_params

TEAMS = (b"A", b"fifteen-letters")


def random_command(rng):
    command = rec.new_record(rec.COMMAND)
    command["kind"], command["width"] = rng.randrange(rec.TACKLE + 1), rng.randrange(-1, 3)
    command["power"], command["angle"], command["neck"] = 100, rng.uniform(-180, 180), rng.uniform(-90, 90)
    if rng.random() < 0.1:
        command["say"][:3] = list(b"a)1")
    return command


def meaning(percept):
    """The fields that mean something in this cycle."""
    found = {name: percept[name].tolist() for name in percept.dtype.names[:11]}
    if percept["saw"]:
        for kind in ("flag", "line"):
            dist = percept[f"{kind}_dist"]
            found[kind] = dist.tolist(), percept[f"{kind}_dir"][dist >= 0].tolist()
        found["ball"] = percept["ball"]["form"] and percept["ball"].tolist()
        found["players"] = percept["players"][: percept["n_players"]].tolist()
    found["state"] = percept["has_state"] and contents(percept["state"])
    found["heard"] = percept["heard_from"] and (percept["heard_from"], percept["heard"].tolist())
    return found


def contents(scene):
    return scene["time"], scene["ball_pos"], scene["ball_vel"], scene["players"][: scene["count"]].tolist()


@pytest.mark.parametrize(("spread", "params"), [(2, {}), (60, {"visible_angle": 541, "fullstate_r": 1})])
def test_percepts_and_scenes_survive_the_wire(spread, params):
    rng = random.Random(spread)
    worlds = world.new_world(make_params(params))
    slots = list(range(rec.MAX_PLAYERS))
    for slot in slots:
        world.join(worlds, slot, slot % 11 == 0)
        pos = 52 + 7j + complex(rng.uniform(-spread, spread), rng.uniform(-spread, spread))
        world.move_player(worlds, slot, pos, rng.uniform(-180, 180), 0j)
    world.move_ball(worlds, 52 + 6j, 0j)
    broadcast = Broadcast(worlds)
    broadcast.name_teams(TEAMS)
    players = [Player(19, slot, b"", View(True, rec.NORMAL), Ears(slot)) for slot in slots]
    sent, received = rec.new_records(rec.PERCEPT, 1), rec.new_records(rec.PERCEPT, 1)
    scenes, forms = rec.new_records(rec.SCENE, 2), set()
    for _ in range(40):
        commands = [random_command(rng) for _ in slots]
        for slot, command in zip(slots, commands, strict=True):
            world.submit(worlds, slot, command)
        world.step(worlds)
        twin = worlds.copy()  # It draws what the original will.
        speech = {slot: b"a)1" for slot in slots if commands[slot]["say"][0]}
        for slot, messages in zip(slots, broadcast.to_players(players, b"play_on", [], speech), strict=True):
            sensors.sense(twin, slot, sent[0])
            for message in messages:
                assert read_percept(message + b"\0", TEAMS[slot // 11], received, 0) not in (MALFORMED, OTHER)
            assert meaning(received[0]) == meaning(sent[0])
            forms.update(np.unique(sent[0]["players"]["form"][: sent[0]["n_players"]]))
        sensors.look(twin, scenes[0])
        read_scene(broadcast.to_trainer(19) + b"\0", TEAMS[0], scenes, 1)
        assert contents(scenes[1]) == contents(scenes[0])
    assert forms >= {rec.FULL, rec.FELT if spread == 2 else rec.REDUCED}
