import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from touchline.protocol.messages.read_requests import (
    Join,
    Refusal,
    Rejoin,
    Watch,
    read_commands,
    read_greeting,
    read_order,
    read_trainer_greeting,
)


@pytest.mark.parametrize(
    ("datagram", "commands"),
    [
        (b"(dash 100)(turn_neck -10.5)(done)", [("dash", (100,)), ("turn_neck", (-10.5,)), ("done", ())]),
        (b"(dash 50 -90) (kick 1e-05 +.5)\n", [("dash", (50, -90)), ("kick", (1e-5, 0.5))]),
        (b'(say "a (b) c")(done)', [("say", (b"a (b) c",)), ("done", ())]),
        (b"(say hi)(done)", [("say", (b"hi)(done",))]),
        (b"(change_view narrow high)", [("change_view", (b"narrow", b"high"))]),
        (b"(move 1e999 -1e999)", [("move", (1e6, -1e6))]),
        (b"(dash (l 100 0) (r 50 0))(tackle 10 true)", [("two_leg_dash", ()), ("tackle", (10, True))]),
        (b"(ear (off opp))(clang (ver 7 8))", [("ear", (b"off", b"opp")), ("clang", (7, 8))]),
    ],
)
def test_a_players_commands_are_read_in_order(datagram, commands):
    assert list(read_commands(datagram)) == commands


@pytest.mark.parametrize("bad", [b"(turn nan)", b"(turn inf)", b"(turn 1.)", b'(say "a,b")', b"(jump 3)", b"(kick 1)"])
def test_a_syntax_error_loses_the_rest_of_the_datagram(bad):
    commands = read_commands(b"(dash 1)" + bad + b"(done)")
    assert next(commands) == ("dash", (1,))
    with pytest.raises(Refusal, match="illegal_command_form"):
        next(commands)


@pytest.mark.parametrize(
    ("datagram", "order"),
    [
        (b"(move (ball) 1 2)", ("move_ball", (1 + 2j, 0j))),
        (b"(move (ball) 1 2 0 3 4)", ("move_ball", (1 + 2j, 3 + 4j))),
        (b"(move (player A 11) 1 2)", ("move_player", (b"A", 11, 1 + 2j, None, None))),
        (b"(move (player A 1) 1 2 270 3 4)", ("move_player", (b"A", 1, 1 + 2j, 180, 3 + 4j))),
        (b"(say episode (2))", ("say", (b"episode (2)",))),
        (b"(recover)(done)", ("recover", ())),
        (b"(seed 4611686018427387903)", ("seed", (b"4611686018427387903",))),
    ],
)
def test_the_trainers_first_command_is_read(datagram, order):
    assert read_order(datagram) == order


@pytest.mark.parametrize(
    ("datagram", "greeting"),
    [
        (b"(init A-1 (version 19))", Join(b"A-1", False, 19)),
        (b"(init A (goalie) (version 12.000000))", Join(b"A", True, 12)),
        (b"(reconnect A 3)", Rejoin(b"A", 3)),
        (b"(dispinit version 4)", Watch(4)),
    ],
)
def test_greetings(datagram, greeting):
    assert read_greeting(datagram) == greeting


@pytest.mark.parametrize(
    ("datagram", "reason"),
    [
        (b"(init A (version 6))", "use_version_7_to_19"),
        (b"(init A (version 20))", "use_version_7_to_19"),
        (b"(init A)", "use_version_7_to_19"),
        (b'(init "A" (version 19))', "illegal_teamname"),
        (b"(init ../A (version 19))", "illegal_teamname"),
        (b"(init ABCDEFGHIJKLMNOP (version 19))", "too_long_teamname"),
        (b"(init A (version 19) (captain))", "illegal_command_form"),
        (b"(dispinit version -1)", "use_monitor_version_3_4_or_5"),
        (b"(dash 100)", "unknown_command"),
    ],
)
def test_bad_greetings_are_refused_with_the_reason(datagram, reason):
    with pytest.raises(Refusal, match=reason):
        read_greeting(datagram)


PIECES = b'( ) " dash kick move say turn ball player init version seed ear on 1 19 -2.5 1e999 . \xff \n'.split(b" ")


@given(st.lists(st.sampled_from([*PIECES, b" ", b"(move (ball) 1 ", b"(dash "]) | st.binary(max_size=2), max_size=14))
def test_any_bytes_are_read_or_refused_and_numbers_stay_finite(pieces):
    datagram = b"".join(pieces)
    for reader in (read_greeting, read_trainer_greeting):
        with suppress(Refusal):
            reader(datagram)
    for reader in (read_commands, lambda text: [read_order(text)]):
        with suppress(Refusal):
            for request in reader(datagram):
                assert all(math.isfinite(abs(n)) for n in request.arguments if isinstance(n, float | complex))
