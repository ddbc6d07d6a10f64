"""Whole games over UDP: on the embedded server always, and on the official one where it is installed."""

import os
import signal
import threading
from contextlib import closing
from dataclasses import asdict
from itertools import product

import numpy as np
import pytest

from touchline.agents.clients.sockets import Client
from touchline.core.errors import InputError, TouchlineError
from touchline.core.records import TACKLE
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.embedded import EmbeddedMatches
from touchline.experiments.arenas.live.arena import LiveArena
from touchline.experiments.arenas.live.team import read_server_params
from touchline.protocol.messages import requests
from touchline.rcssserver.embedded.udp import start_embedded
from touchline.rcssserver.native import start_native
from touchline.rcssserver.running import RunningServer
from touchline.soccer.tasks import load_task

SYNCH = {"coach": "true", "synch_mode": "true"}
official = pytest.mark.needs("rcssserver")


def play(task, policy, seeds, **options):
    with open_arena(load_task(task), ArenaOptions(**options), print) as arena:
        # Two batches, with idle cycles between them.
        games = arena.play(policy, seeds[:1]) + arena.play(policy, seeds[1:])
        assert arena.missed_cycles == 0
    return [asdict(game) for game in games]


@pytest.mark.parametrize(
    ("task", "vision"),
    [
        *product(["keepaway-3v2", "movedownfield-3v2", "breakaway-3v2"], ["noisy", "cone", "full"]),
        ("hfo-2v2", "noisy"),
        ("breakaway-1v0", "cone"),
    ],
)
def test_games_over_udp_are_those_of_the_embedded_server(task, vision):
    seeds = [5, 2**61, 5, 7]
    embedded = play(task, "random", seeds, vision=vision)
    assert sum(len(game["action"]) for game in embedded) > 4
    np.testing.assert_equal(play(task, "random", seeds, vision=vision, server="udp"), embedded)


def test_games_with_tackles_are_the_same_over_udp():
    setup, seeds = load_task("hfo-2v4", field=20, opponents="varied"), range(30)
    matches = EmbeddedMatches(setup, "noisy")
    embedded = [game["attackers"] for game in matches.play({"attackers": "random"}, seeds)]
    assert matches.worlds[0].players["counts"][:, TACKLE].sum() > 1
    with open_arena(setup, ArenaOptions(server="udp"), print) as arena:
        played = arena.play("random", seeds)
        assert arena.missed_cycles == 0
    np.testing.assert_equal([*map(asdict, played)], [*map(asdict, embedded)])


def test_several_servers_and_a_python_policy_change_no_game():
    def policy(features):
        return int(features[0] * 100) % 3

    embedded = play("keepaway-4v3", policy, range(6))
    np.testing.assert_equal(play("keepaway-4v3", policy, range(6), server="udp", servers=2), embedded)


@official
@pytest.mark.parametrize("task", ["keepaway-3v2", "breakaway-2v1", "hfo-1v0"])
def test_the_official_server_hosts_games_with_no_missed_cycle(task):
    games = play(task, "hand-coded", range(6), server="native", servers=2)
    assert [game["seed"] for game in games] == list(range(6))
    assert all(len(game["action"]) for game in games)


def hold_and(act, at):
    """A policy that holds the ball, and does something else at the `at`th time of asking."""
    asked = []

    def policy(features):
        asked.append(features)
        if len(asked) == at:
            act()
        return 0

    return policy


def starter(setup, start, servers):
    def begin():
        servers.append(start({**setup.server_options("noisy"), **SYNCH}))
        return servers[-1]

    return begin


def test_a_game_cut_short_by_its_servers_death_is_replayed_exactly():
    setup, servers, notices = load_task("keepaway-3v2"), [], []
    with LiveArena(setup, [starter(setup, start_embedded, servers)], notices.append, seeded=True) as arena:
        games = arena.play(hold_and(lambda: servers[0].close(), at=3), range(3))
    np.testing.assert_equal([asdict(game) for game in games], play("keepaway-3v2", lambda _: 0, range(3)))
    assert len(servers) == 2 and len(notices) == 1 and "Starting another server" in notices[0]


@official
def test_a_batch_outlives_an_official_server_that_is_killed():
    setup, servers, notices = load_task("keepaway-3v2"), [], []
    with LiveArena(setup, [starter(setup, start_native, servers)], notices.append) as arena:
        games = arena.play(hold_and(lambda: os.kill(servers[0].pid, signal.SIGKILL), at=3), range(3))
    assert [game.seed for game in games] == [0, 1, 2]
    assert len(notices) == 1 and "signal 9" in notices[0]
    assert [server.failure() is None for server in servers] == [False, False]


def test_servers_that_keep_dying_stop_the_run():
    setup, servers = load_task("keepaway-3v2"), []

    def fatal(features):
        servers[-1].close()
        return 0

    with (
        LiveArena(setup, [starter(setup, start_embedded, servers)], print) as arena,
        pytest.raises(TouchlineError, match="3 servers in a row died"),
    ):
        arena.play(fatal, [1])


def test_a_player_that_dies_stops_the_run_with_its_own_error_and_leaves_no_thread():
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        play("keepaway-3v2", lambda features: 1 // 0, [1, 2], server="udp")
    assert set(threading.enumerate()) <= before


def test_requests_that_are_lost_before_kick_off_are_sent_again_and_doubled_ones_do_no_harm(monkeypatch):
    to_lose, send = {requests.TEAM_NAMES, requests.PLAY_ON}, Client.send

    async def unreliable(client, datagram):
        for _ in range(0 if datagram in to_lose else 1 if b"(done)" in datagram else 2):
            await send(client, datagram)
        to_lose.discard(datagram)

    monkeypatch.setattr(Client, "send", unreliable)
    live, direct = (play("breakaway-2v1", "hand-coded", [1, 2], server=server) for server in ("udp", "embedded"))
    assert not to_lose
    np.testing.assert_equal(live, direct)


def test_a_running_server_is_joined_left_running_and_compared_with_the_task():
    notices = []
    with closing(start_embedded(SYNCH)) as server:
        options = ArenaOptions("{}:{}".format(*server.public_address()))
        with open_arena(load_task("movedownfield-2v1"), options, notices.append) as arena:
            assert len(arena.play("random", [1, 2])) == 2
        assert server.failure() is None
    assert notices == [
        "This server has visible_angle=90, so its scores may differ from those of the task. "
        "To match the task, start it with --set visible_angle=541"
    ]


def test_a_running_server_that_is_named_by_its_trainers_port_or_stops_gets_a_way_out():
    with closing(start_embedded(SYNCH)) as server:
        host, port = server.public_address()
        with pytest.raises(InputError, match="Give the players' port"):
            play("keepaway-3v2", "hold", [1, 2], server=f"{host}:{port + 1}")
        with pytest.raises(TouchlineError, match="Start it again"):
            play("keepaway-3v2", hold_and(server.close, at=1), [1, 2], server=f"{host}:{port}")


@pytest.mark.parametrize("server", ["embedded", pytest.param("native", marks=official)])
def test_a_recording_holds_every_cycle_of_the_games(server, tmp_path):
    cycles = sum(game["cycles"] for game in play("keepaway-3v2", "random", [1, 2], server=server, record=tmp_path))
    (game_log,), (text_log,) = tmp_path.glob("*.rcg"), tmp_path.glob("*.rcl")
    assert game_log.read_text().count("(show ") >= cycles
    assert text_log.read_text().count("(say start)") == 2


def test_watching_is_in_real_time_and_says_where_to_point_a_monitor(monkeypatch):
    monkeypatch.setenv("PATH", "")
    notices = []
    with open_arena(load_task("keepaway-3v2"), ArenaOptions(watch=True), notices.append):
        *_, host, _, port = notices[0].split()
        assert "rcssmonitor --server-host" in notices[0]
        assert read_server_params(RunningServer(host, int(port)))["synch_mode"] == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"server": "localhost"}, "HOST:PORT"),
        ({"image": "mine"}, "--server container"),
        ({"servers": 2}, "--server udp"),
        ({"server": "udp", "servers": 0}, "from 1 to 64"),
        ({"server": "udp", "servers": 2, "watch": True}, "one server"),
        ({"server": "127.0.0.1:6000", "record": "logs"}, "already running"),
    ],
)
def test_options_that_clash_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        ArenaOptions(**options)
