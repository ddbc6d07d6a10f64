"""Roles and a referee as separate programs would run them: each with its own loop, meeting only at the server."""

import queue
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from touchline.agents.clients.group import ServerLost
from touchline.core.errors import InputError
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.live.team import Team
from touchline.rcssserver.embedded.udp import start_embedded
from touchline.rcssserver.native import start_native
from touchline.soccer.tasks import load_task

SYNCH = {"coach": "true", "synch_mode": "true", "visible_angle": "541"}
KEEPAWAY = {"keepaway": "true", "keepaway_start": "1", "half_time": "-1", "use_offside": "false", "synch_mode": "true"}
official = pytest.mark.needs("rcssserver")
on_both_servers = pytest.mark.parametrize("start", [start_embedded, pytest.param(start_native, marks=official)])


class Program:
    def __init__(self, pool, server, task, role, games=None, **options):
        self.notices, self.games = queue.Queue(), []
        self.team = Team(load_task(task), role, self.notices.put, report=self.games.append, **options)
        self.end = pool.submit(self.team.play, server, games)

    def says(self, words):
        while words not in (notice := self.notices.get(timeout=60)):
            pass
        return notice


@contextmanager
def hosted(start, options):
    server = start(options)
    with ThreadPoolExecutor(8) as pool:
        try:
            yield server, lambda *arguments, **more: Program(pool, server, *arguments, **more)
        finally:
            server.close()


@on_both_servers
def test_a_referee_waits_for_both_teams_whichever_comes_first(start):
    with hosted(start, SYNCH) as (_, run):
        referee = run("breakaway-3v2", None, games=20, refereed=True)
        goalie = run("breakaway-3v2", "goalie")
        goalie.says("Waiting for the defenders")
        assert run("breakaway-3v2", "defenders").says("Joined") == "Joined on the left. Shirts: 1."
        assert goalie.says("Joined") == "Joined on the left. Shirts: 2."
        referee.says("attackers 0 of 3, defenders 1 of 1, goalie 1 of 1")
        attackers = run("breakaway-3v2", "attackers")
        assert attackers.says("Joined") == "Joined on the right. Shirts: 1, 2, 3."
        referee.end.result(timeout=60)
        assert len(referee.games) == 20 and sum(game.score for game in referee.games) > 0
    with pytest.raises(ServerLost):
        attackers.end.result()
    assert attackers.team.tally.games == 20


def test_the_referee_announces_play_on_after_a_catch(tmp_path):
    """Other people's players take a catch for a free kick, and would wait for it to be taken."""
    with hosted(lambda options: start_embedded(options, log_dir=tmp_path), SYNCH) as (_, run):
        attackers = run("breakaway-1v1", "attackers", games=12, refereed=True, seeded=True, policy="random")
        attackers.says("Joined")
        run("breakaway-1v1", "goalie")
        attackers.end.result(timeout=60)
    calls = " ".join(re.findall(r"\(referee (\w+)\)", next(tmp_path.glob("*.rcl")).read_text()))
    assert calls.count("goalie_catch_ball_r play_on") == calls.count("goalie_catch_ball") > 0


@on_both_servers
def test_a_team_that_comes_back_gets_the_same_shirts(start):
    with hosted(start, SYNCH) as (_, run):
        referee = run("keepaway-3v2", None, refereed=True)
        run("keepaway-3v2", "takers", name="Them").says("Joined")
        for _ in range(2):
            keepers = run("keepaway-3v2", "keepers", games=1, policy="hold", name="Us")
            assert keepers.says("Joined") == "Joined on the right. Shirts: 1, 2, 3."
            keepers.end.result(timeout=60)
            referee.says("this game is dropped")
            referee.says("Waiting")


@on_both_servers
def test_one_running_server_serves_more_runs_than_it_has_shirts(start):
    with hosted(start, SYNCH) as (server, _):
        options = ArenaOptions("{}:{}".format(*server.public_address()))
        for seed in range(3):
            with open_arena(load_task("breakaway-6v3"), options, print) as arena:
                assert len(arena.play("random", [seed])[0].action) > 0


@official
def test_takers_leave_the_left_to_the_keepers_and_both_follow_the_servers_referee():
    with hosted(start_native, KEEPAWAY) as (_, run):
        takers = run("keepaway-3v2", "takers")
        takers.says("Waiting for the keepers")
        keepers = run("keepaway-3v2", "keepers", games=5, policy="hold")
        assert takers.says("Joined") == "Joined on the right. Shirts: 1, 2."
        keepers.end.result(timeout=60)
        assert keepers.team.tally.games == 5
        with pytest.raises(InputError, match="keepers already plays there"):
            run("keepaway-3v2", "keepers", name="Others").end.result(timeout=60)
