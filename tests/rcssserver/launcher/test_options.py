import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from touchline.core.errors import InputError
from touchline.rcssserver.launcher.options import complete, with_ports


def test_options_get_their_full_names_and_override_our_defaults():
    settings = complete({"coach": " True ", "player::player_types": "18", "text_logging": "0"}, logging=True)
    assert set(with_ports(settings, 7000).splitlines()) == {
        "server::coach = True",
        "player::player_types = 18",
        "server::game_logging = true",
        "server::text_logging = 0",
        "server::keepaway_logging = true",
        "server::port = 7000",
        "server::coach_port = 7001",
        "server::olcoach_port = 7002",
    }


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("sever::coach", "true", "not an option"),  # The server would ignore it without a word.
        ("coach true", "true", "not an option"),
        ("", "1", "not an option"),
        ("server::port", "7000", "--port"),
        ("game_log_dir", "logs", "--record"),
        ("game_logging", "true", "--record"),  # Else the log would be written, then thrown away.
        ("team_l_start", "a\nserver::coach = true", "on one line"),
    ],
)
def test_what_the_server_would_not_honour_is_refused(name, value, message):
    with pytest.raises(InputError, match=message):
        complete({name: value}, logging=False)


@given(st.text("a1.e-'\"\\ =:#\n", max_size=12))
def test_a_value_is_one_token_or_is_refused(value):
    try:
        written = complete({"team_l_start": value}, logging=False)["server::team_l_start"]
    except InputError:
        return
    assert re.fullmatch(r"""[-1.e]+|'[^'\n]*(?<!\\)'|"[^"\n]*(?<!\\)\"""", written)
