import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from touchline.core.records import RIGHT
from touchline.protocol.messages.replies import (
    Joined,
    Lineup,
    RefereeCall,
    Refusal,
    TeamNames,
    TrainerJoined,
    read_reply,
)

RECEIVED = json.loads((Path(__file__).parent / "recorded/received.json").read_text())

CASES = [
    (b"(init r 11 before_kick_off)\0", Joined(RIGHT, 11, "before_kick_off")),
    (b"(reconnect r before_kick_off)\0", Joined(RIGHT, 0, "before_kick_off")),
    (b"(init ok)\0", TrainerJoined()),
    (b"(hear 7 referee free_kick_r)\0", RefereeCall(7, "free_kick_r")),
    (b"(hear referee 7 goalie_catch_ball_r)\0", RefereeCall(7, "goalie_catch_ball_r")),
    (b"(ok team_names (team l Left) (team r Right))\n\0", TeamNames("Left", "Right")),
    (b"(ok team_names)\n\0", TeamNames("", "")),
    (b"(error no_more_team)\0", Refusal("no_more_team")),
    (RECEIVED["monitor"][0].encode(), Lineup(("Left", "Right"), ({1, 2}, {1}))),
    (b"(show 0 (pm 1) (tm null null 0 0) ((b) 0 0 0 0) ((l 1) 0 0 -3 -37))\0", Lineup(("", ""), (set(), set()))),
    (b"(init l 12 play_on)\0", None),
    (b'(hear 1 (p "Left" 1) "referee 1 play_on")\0', None),
]


@pytest.mark.parametrize(("datagram", "reply"), CASES, ids=range(len(CASES)))
def test_replies_become_typed_values(datagram, reply):
    assert read_reply(datagram) == reply


def test_every_recorded_parameter_is_read():
    text = next(text for text in RECEIVED["player"] if text.startswith("(server_param"))
    values = read_reply(text.encode()).values
    assert len(values) == text.count("(") - 1
    assert (values["ball_decay"], values["synch_mode"], values["game_log_dir"]) == (0.94, 1, "./")


@given(st.sampled_from(CASES[:8]), st.data())
def test_a_cut_reply_is_no_reply(case, data):
    whole = case[0].rstrip(b"\n\0")
    assert read_reply(whole[: data.draw(st.integers(0, len(whole) - 1))]) is None


@given(st.binary())
def test_noise_is_no_reply(noise):
    assert read_reply(b"(\xff" + noise) is None
