import math

import pytest

from touchline.core import records as r
from touchline.core.errors import InputError, TouchlineError
from touchline.protocol.messages.requests import write_commands, write_init, write_orders


def command(**fields):
    commands = r.new_records(r.COMMAND, 1)
    commands["width"] = r.KEEP_VIEW
    for name, value in fields.items():
        commands[name] = list(value.ljust(r.SAY_LENGTH, b"\0")) if name == "say" else value
    return commands


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"kind": r.DASH, "power": 100, "angle": -11.25}, b"(dash 100.00 -11.25)"),
        ({"kind": r.KICK, "power": 0.01, "angle": 180}, b"(kick 0.01 180.00)"),
        ({"kind": r.TURN, "angle": 3, "neck": -45.5}, b"(turn 3.00)(turn_neck -45.50)"),
        ({"kind": r.CATCH, "angle": -20}, b"(catch -20.00)"),
        ({"kind": r.TACKLE, "angle": 30}, b"(tackle 30.00)"),
        ({"kind": r.TACKLE, "foul": True}, b"(tackle 0.00 on)"),
        ({"kind": r.MOVE, "target": -10 + 2j}, b"(move -10.00 2.00)"),
        ({"width": r.NARROW, "say": b"a)(b"}, b'(change_view narrow)(say "a)(b")'),
    ],
)
def test_a_cycles_commands_share_one_datagram(fields, text):
    assert write_commands(command(**fields), done=False) == [text + b"\0"]
    assert write_commands(command(**fields), done=True) == [text + b"(done)\0"]


def test_a_player_with_nothing_to_do_sends_only_what_synch_mode_needs():
    assert write_commands(command(), done=False) == [b""]
    assert write_commands(command(), done=True) == [b"(done)\0"]


@pytest.mark.parametrize("fields", [{"kind": r.DASH, "power": math.nan}, {"neck": math.inf}, {"say": b'")(bye'}])
def test_what_would_stall_the_server_is_never_sent(fields):
    with pytest.raises(TouchlineError):
        write_commands(command(**fields), done=True)


def test_a_team_name_stays_a_name():
    assert write_init("my-team_2", goalie=True) == b"(init my-team_2 (version 19) (goalie))\0"
    for name in ("", "a (goalie)", "sixteen_letters_", "é", "a\n"):
        with pytest.raises(InputError, match="1 to 15 letters"):
            write_init(name)


def test_the_trainer_moves_the_ball_first_and_speaks_last():
    orders = r.new_record(r.ORDERS)
    assert write_orders(orders, ("A", "B"), seeded=True) == []
    orders.call, orders.seed = r.START, 2**62 - 1
    orders.scene.ball_pos, orders.scene.count = -6 - 6.5j, 1
    orders.scene.players[0] = (r.RIGHT, 2, False, False, 1.25 + 3j, 0, -90, 0)
    moves = [b"(move (ball) -6.00 -6.50 0 0 0)\0", b"(move (player B 2) 1.25 3.00 -90.00 0 0)\0"]
    assert write_orders(orders, ("A", "B"), seeded=False) == [*moves, b"(recover)\0", b"(say start)\0"]
    assert write_orders(orders, ("A", "B"), seeded=True)[-2] == b"(seed 4611686018427387903)\0"
    orders.call = r.STOP
    assert write_orders(orders, ("A", "B"), seeded=True) == [*moves, b"(say stop)\0"]
