"""Our frames and parameters against the official server's, byte for byte."""

import json
from pathlib import Path

import pytest

from touchline.protocol.messages.display import Figure, Frame, write_rcg, write_rcl, write_show
from touchline.protocol.messages.official import PLAY_MODES, write_parameters
from touchline.protocol.messages.write_senses import Condition

OFFICIAL = json.loads((Path(__file__).parent / "recorded" / "displayed.json").read_text())


def standing(pos, body=0, moves=0, **more):
    return Figure(
        pos, 0j, body, 0, 120, Condition(8000, 1, 1, 130600, False), [0, 0, 0, 0, 0, moves, 0, 0, 0, 0], **more
    )


@pytest.mark.parametrize("version", [3, 4, 5])
def test_a_monitors_first_frame(version):
    figures = {0: standing(-3 - 37j), 1: standing(-6 - 37j), 11: standing(3 - 37j, goalie=True)}
    frame = Frame(0, b"before_kick_off", (b"Left", b"Right"), 0j, 0j, figures)
    assert write_show(frame, version).decode() == OFFICIAL[f"v{version}"]


def test_a_game_log_names_the_mode_and_teams_only_when_they_change():
    figures = {0: standing(42 - 3j, moves=1), 1: standing(30 + 30j), 11: standing(50 + 4j, 180, goalie=True)}
    frame = Frame(1, b"play_on", (b"Left", b"Right"), 42.60001 - 3j, 0j, figures)
    assert write_rcg(frame, None).decode() == OFFICIAL["rcg"]
    assert write_rcg(frame, frame).decode() == OFFICIAL["rcg"].splitlines(keepends=True)[-1]


def test_a_datagram_stays_one_line_of_the_command_log():
    assert write_rcl(3, 0, b"A_1", b"(done)\n4,0\t(referee goal_l_1)").count(b"\n") == 1


def test_the_parameters():
    assert [text.decode() for text in write_parameters({"synch_mode": 1, "fullstate_r": 1})] == OFFICIAL["parameters"]
    assert (PLAY_MODES.index("drop_ball") + 1, len(PLAY_MODES)) == (16, 51)
