"""The compiled readers against datagrams recorded from rcssserver 19, read a second time here by plain Python."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from touchline.core import records as r
from touchline.core.landmarks import LANDMARKS, LINES
from touchline.protocol.messages import percepts as p

RECEIVED = {
    source: [text.encode() for text in texts]
    for source, texts in json.loads((Path(__file__).parent / "recorded/received.json").read_text()).items()
}
EVERYTHING = [datagram for datagrams in RECEIVED.values() for datagram in datagrams]


def recorded(kind):
    found = [datagram for datagram in EVERYTHING if datagram.startswith(b"(%b " % kind)]
    assert len(found) >= 10
    return found


def nested(datagram):
    stack = [[]]
    for token in re.findall(r"[()]|[^\s()\0]+", datagram.decode()):
        if token == "(":
            stack.append([])
        elif token == ")":
            stack[-2].append(stack.pop())
        else:
            stack[-1].append(float(token) if re.match(r"-?\d", token) else token)
    return stack[0][0]


def read(*datagrams):
    percepts = r.new_records(r.PERCEPT, 1)
    kinds = [p.read_percept(datagram, b"Left", percepts, 0) for datagram in datagrams]
    return kinds[-1], percepts[0]


def test_every_recorded_body_is_read_exactly():
    for datagram in recorded(b"sense_body"):
        _, time, *parts = nested(datagram)
        said = {name: values for name, *values in parts}
        kind, percept = read(datagram)
        assert (kind, percept.time) == (p.SENSE_BODY, time)
        assert ("narrow", "normal", "wide")[percept.width] == said["view_mode"][1]
        assert [percept.stamina, percept.effort, percept.capacity] == said["stamina"]
        assert [percept.speed, percept.speed_dir, percept.neck] == said["speed"] + said["head_angle"]
        said["tackle"] = said["tackle"][1][1:]
        names = ("dash", "turn", "kick", "catch", "move", "tackle", "turn_neck", "change_view", "say")
        assert percept.counts[r.DASH :].tolist() == [said[name][0] for name in names]


@pytest.mark.parametrize(
    ("text", "bits"),
    [(b"none", 0), (b"(ball)", r.HIT_BALL), (b"(player) (post)", r.HIT_PLAYER | r.HIT_POST)],
)
def test_collisions_become_bits(text, bits):
    body = recorded(b"sense_body")[0]
    before = body.replace(b"(collision none)", b"(collision (ball) (post))")
    assert read(before, body.replace(b"(collision none)", b"(collision %b)" % text))[1].collisions == bits


def test_every_recorded_sight_is_read_exactly():
    sights = recorded(b"see")
    for earlier, datagram in zip(sights[-1:] + sights, sights, strict=False):
        marks, ball, players = {}, None, []
        for name, *fields in nested(datagram)[2:]:
            numbers = [field for field in fields if isinstance(field, float)]
            form = r.FELT if name[0] in "BP" else r.FULL if len(numbers) >= 4 else r.REDUCED
            padded = (*numbers, 0, 0, 0, 0)[:6]
            if name[0] in "bB":
                ball = (form, r.OURS, 0, False, False, False, *padded)
            elif name[0] in "pP":
                team = r.UNKNOWN if len(name) == 1 else r.OURS if name[1] == '"Left"' else r.THEIRS
                players.append((form, team, (*name, 0, 0)[2], "goalie" in name, "k" in fields, "t" in fields, *padded))
            elif name[0] in "fgl":
                marks[" ".join(f"{word:g}" if isinstance(word, float) else word for word in name)] = numbers[:2]
        kind, percept = read(earlier, datagram)
        assert kind == p.SEE and percept.saw
        dists, dirs = [*percept.flag_dist, *percept.line_dist], [*percept.flag_dir, *percept.line_dir]
        assert {n: [d, a] for n, d, a in zip([*LANDMARKS, *LINES], dists, dirs, strict=True) if d != -1} == marks
        assert percept.players[: percept.n_players].tolist() == players
        assert percept.ball.item() == ball if ball else percept.ball.form == r.UNSEEN


def test_a_pointing_arm_is_not_taken_for_another_field():
    _, percept = read(b'(see 3 ((p "Leftover") 30 5 77 k) ((p "Left" 11) 3 5 0.1 2 40 50 77 k) ((p) 50 9 t))\0')
    assert percept.players[: percept.n_players].tolist() == [
        (r.REDUCED, r.THEIRS, 0, False, True, False, 30, 5, 0, 0, 0, 0),
        (r.FULL, r.OURS, 11, False, True, False, 3, 5, 0.1, 2, 40, 50),
        (r.REDUCED, r.UNKNOWN, 0, False, False, True, 50, 9, 0, 0, 0, 0),
    ]


def assert_scene(scene, datagram):
    _, time, *parts = nested(datagram)
    objects = [part for part in parts if isinstance(part[0], list)]
    ball = next(fields for name, *fields in objects if name == ["b"])
    assert (scene.time, scene.ball_pos, scene.ball_vel) == (time, complex(*ball[:2]), complex(*ball[2:]))
    assert scene.players[: scene.count].tolist() == [
        (
            name[1] in ("r", '"Right"'),
            name[2],
            name[3:4] in (["g"], ["goalie"]),
            "t" in rest,
            complex(x, y),
            complex(u, v),
            *rest[:2],
        )
        for name, x, y, u, v, *rest in (part for part in objects if part[0][0] == "p")
    ]


@pytest.mark.parametrize(("mark", "is_down"), [(b"", False), (b" k", False), (b" t", True), (b" t y", True)])
def test_a_player_who_is_down_after_a_tackle_is_read_so(mark, is_down):
    rest = b"(focus_point 0 0) (stamina 8000 1 1 130600)"
    state = b"(fullstate 1 ((b) 0 0 0 0) ((p l 1 0) 1 1 0 0 0 0 %b%b) ((p r 1 0) 2 2 0 0 0 0 %b t))\0" % (
        rest,
        mark,
        rest,
    )
    assert read(state)[1].state.players["tackling"][:2].tolist() == [is_down, True]
    body = recorded(b"sense_body")[0].replace(b"(tackle (expires 0) (count 0))", b"(tackle (expires 9) (count 4))")
    assert (read(body)[1].tackle_expires, read(body)[1].counts[r.TACKLE]) == (9, 4)


def test_every_recorded_true_state_is_read_exactly():
    for datagram in recorded(b"fullstate"):
        kind, percept = read(datagram)
        assert kind == p.FULLSTATE and percept.has_state
        assert_scene(percept.state, datagram)
    scenes = r.new_records(r.SCENE, 1)
    for datagram in recorded(b"see_global"):
        assert p.read_scene(datagram, b"Left", scenes, 0) == p.SEE_GLOBAL
        assert_scene(scenes[0], datagram)


@pytest.mark.parametrize(
    ("datagram", "call", "sender", "words"),
    [
        (b'(hear 21 -107 our 2 "pass 1")\0', r.NO_CALL, 2, b"pass 1"),
        (b'(hear 21 0 our 11 ")(start) x")\0', r.NO_CALL, 11, b")(start) x"),
        (b'(hear 26 98 opp "start")\0', r.NO_CALL, 0, b""),
        (b'(hear 61 self "stop")\0', r.NO_CALL, 0, b""),
        (b'(hear 91 coach "episode 2")\0', r.NO_CALL, 0, b""),
        (b'(hear 91 coach "start")\0', r.START, 0, b""),
        (b'(hear 91 coach "stop")\0', r.STOP, 0, b""),
        (b"(hear 91 referee training Keepaway 1)\0", r.START, 0, b""),
    ],
)
def test_only_teammates_are_heard_and_only_officials_make_calls(datagram, call, sender, words):
    kind, percept = read(datagram)
    assert (kind, percept.call, percept.heard_from) == (p.HEAR, call, sender)
    assert percept.heard.tobytes() == words.ljust(r.SAY_LENGTH, b"\0")


def test_a_new_cycle_forgets_the_last_one_but_not_the_referee():
    heard = b'(hear 2 0 our 2 "hi")\0', b"(hear 3 referee training Keepaway 1)\0"
    _, percept = read(recorded(b"see")[0], recorded(b"fullstate")[0], *heard, recorded(b"sense_body")[0])
    assert (percept.saw, percept.has_state, percept.heard_from, percept.call) == (False, False, 0, r.START)


def test_rarer_messages_leave_the_percept_alone():
    for datagram in (b"(think)\0", b"(hear 0 referee play_on)\0", b"(error illegal_command_form)\0", b""):
        kind, percept = read(datagram)
        assert kind == p.OTHER and not any(percept.tobytes())


@pytest.mark.parametrize("kind", [b"sense_body", b"see", b"fullstate", b"see_global"])
def test_a_datagram_cut_anywhere_is_never_taken_for_a_whole_one(kind):
    datagram = recorded(kind)[-1]
    scenes = r.new_records(r.SCENE, 1)
    for length in range(len(datagram) - 1):
        assert read(datagram[:length])[0] in (p.OTHER, p.MALFORMED)
        assert p.read_scene(datagram[:length], b"Left", scenes, 0) in (p.OTHER, p.MALFORMED)


PIECES = [b"(", b")", b" ", b'"', b"\0", b"\xff", b"-", b"e999", b"nan", b"9" * 25, b' ((p "Left" 2) 1 1 1 1 1 1)' * 23]


@settings(max_examples=1500)
@given(st.sampled_from(EVERYTHING), st.data())
def test_a_damaged_datagram_leaves_records_that_are_safe_to_use(datagram, data):
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(datagram)))
        piece = data.draw(st.sampled_from(PIECES) | st.binary(max_size=3))
        datagram = datagram[:at] + piece + datagram[at + data.draw(st.integers(0, 4)) :]
    percepts, scenes = r.new_records(r.PERCEPT, 3), r.new_records(r.SCENE, 3)
    p.read_percept(datagram, b"Left", percepts, 1)
    p.read_scene(datagram, b"Left", scenes, 1)
    assert not any(b"".join(records[edge].tobytes() for records in (percepts, scenes) for edge in (0, 2)))
    percept = percepts[1]
    assert 0 <= percept.n_players < r.MAX_PLAYERS and 0 <= percept.heard_from <= r.MAX_TEAM
    assert set(percept.players["unum"]) <= set(range(r.MAX_TEAM + 1))
    assert np.isfinite([*percept.flag_dist, *percept.flag_dir, *percept.players["dist"], percept.stamina]).all()
    for scene in (percept.state, scenes[1]):
        assert 0 <= scene.count <= r.MAX_PLAYERS
        assert set(scene.players["unum"][: scene.count]) <= set(range(1, r.MAX_TEAM + 1))
        assert np.isfinite([scene.ball_pos, scene.ball_vel, *scene.players["pos"]]).all()


def test_more_players_than_a_pitch_holds_are_refused():
    assert read(b"(see 1%b)\0" % (b' ((p "Left") 30 1)' * 21))[0] == p.SEE
    assert read(b"(see 1%b)\0" % (b' ((p "Left") 30 1)' * 22))[0] == p.MALFORMED
    crowd = b"(see_global 1 ((b) 0 0 0 0)%b)\0" % (b' ((p "Left" 1) 0 0 0 0 0 0)' * 23)
    assert p.read_scene(crowd, b"Left", r.new_records(r.SCENE, 1), 0) == p.MALFORMED
