"""The simulator against recordings of rcssserver 19.0.0 with no noise. `pytest -s` prints the figures."""

import itertools
import re

import numpy as np
import pytest

from touchline.core import records as rec
from touchline.protocol.messages.read_requests import read_commands
from touchline.rcssserver.embedded import world
from touchline.rcssserver.embedded.broadcast import Broadcast
from touchline.rcssserver.embedded.clients import Player
from touchline.rcssserver.embedded.hearing import Ears
from touchline.rcssserver.embedded.view import View
from touchline.soccer.params import make_params

QUIET = {"player_rand": 0, "ball_rand": 0, "kick_rand": 0}
SLOTS = {"l1": 0, "l2": 1, "r1": 11, "r2": 12}
KINDS = {"dash": rec.DASH, "turn": rec.TURN, "kick": rec.KICK, "catch": rec.CATCH, "move": rec.MOVE}
CONDITION = ("stamina", "effort", "recovery", "capacity")


def world_in(state, **params):
    worlds = world.new_world(make_params(QUIET | params))
    for name, (x, y, vx, vy, *rest) in state.items():
        if name == "ball":
            mover = worlds[0]["ball"]
        else:
            world.join(worlds, SLOTS[name], name == "r1")
            player = worlds[0]["players"][SLOTS[name]]
            mover = player["mover"]
            for field, value in zip(("body", "neck", *CONDITION), rest, strict=False):
                player[field] = value
        mover["pos"], mover["vel"] = complex(x, y), complex(vx, vy)
    return worlds


def numbers(worlds, name):
    player = None if name == "ball" else worlds[0]["players"][SLOTS[name]]
    mover = worlds[0]["ball"] if player is None else player["mover"]
    motion = [mover["pos"].real, mover["pos"].imag, mover["vel"].real, mover["vel"].imag]
    return motion if player is None else motion + [player[field] for field in ("body", "neck", *CONDITION)]


def command_from(text):
    command = rec.new_record(rec.COMMAND)
    command["width"] = rec.KEEP_VIEW
    for name, arguments in reversed(list(read_commands(text.encode())) if text else []):  # The first wins.
        if name == "turn_neck":
            command["neck"] = arguments[0]
        else:
            command["kind"] = KINDS[name]
            command["power"], command["angle"] = (*arguments, 0)[:2] if name in ("dash", "kick") else (0, arguments[0])
    return command


def test_recorded_trajectories_follow_from_their_first_state_alone(recorded):
    worst, scenarios, states = np.zeros(10), 0, 0
    for scenario, steps in itertools.groupby(recorded("trajectories"), key=lambda line: line["scenario"]):
        first, *rest = steps
        worlds = world_in(first["state"])
        scenarios += 1
        for line in rest:
            states += 1
            names = [name for name in SLOTS if name in line["state"]]
            for name in names:
                world.submit(worlds, SLOTS[name], command_from(line["commands"].get(name, "")))
            if worlds[0]["players"][SLOTS["r1"]]["succeeded"] and scenario == "catch_no_referee":
                worlds[0]["ball"]["vel"] *= -0.1  # In this recording, rounding made the catch a collision too.
            world.step(worlds)
            assert (worlds[0]["catcher"] >= 0) == ("goalie_catch_ball_r" in str(line.get("referee"))), line
            for name, expected in line["state"].items():
                errors = np.abs(np.subtract(numbers(worlds, name), expected))
                errors[4:6] = np.minimum(errors[4:6], 360 - errors[4:6])
                errors[6:] /= np.maximum(expected[6:], 1)  # Stamina and capacity have six digits, like the rest.
                worst[: len(errors)] = np.maximum(worst[: len(errors)], errors)
                assert errors[:4].max() < 1e-4 and errors.max() < 1e-3 and all(errors[6:] < 1e-5), (
                    line,
                    name,
                    numbers(worlds, name),
                )
    print(f"{states} states: position {worst[:2].max():.1e}, angle {worst[4:6].max():.1e}")
    assert scenarios == 38


def told(line, **params):
    worlds, slot = world_in(line["state"], **params), SLOTS[line["observer"]]
    player = worlds[0]["players"][slot]
    player["width"], player["unseen_for"] = ("narrow", "normal", "wide").index(line["view"]), 3
    broadcast = Broadcast(worlds)
    broadcast.name_teams((b"Left", b"Right"))
    client = Player(19, slot, b"", View(True, player["width"]), Ears(slot))
    return [message.decode() for message in broadcast.to_players([client], b"play_on", [], {})[0]]


@pytest.mark.parametrize(("name", "angle", "count"), [("sights", 90, 110), ("sights_360", 541, 16)])
def test_recorded_sights_follow_from_the_true_state(recorded, same_sight, name, angle, count):
    lines = recorded(name)
    assert len(lines) == count
    for line in lines:
        see = told(line, visible_angle=angle)[-1]
        assert same_sight(see, line["see"]), f"{see} is not {line['see']}"


def test_recorded_body_senses_follow_from_the_true_state(recorded):
    def felt(message):
        return [float(n) for n in re.search(r"\(speed (\S+) (\S+)\) \(head_angle (\S+)\)", message).groups()]

    for line in recorded("sights")[:30]:
        (speed, *angles), (their_speed, *their_angles) = felt(told(line)[0]), felt(line["sense_body"])
        # The official server truncates angles that have been to radians and back, so a neck of 75 may read 74.
        assert speed == their_speed and angles == pytest.approx(their_angles, abs=1)
