import re
import signal
import socket
import subprocess
from contextlib import ExitStack

import pytest

from touchline.experiments.arenas.live.team import read_server_params
from touchline.rcssserver.ports import bind_ports
from touchline.rcssserver.running import RunningServer


@pytest.fixture
def start(command):
    with ExitStack() as running:

        def spawn(*arguments):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = running.enter_context(subprocess.Popen([*command, *map(str, arguments)], **pipes))
            running.callback(process.kill)
            return process

        yield spawn


def await_listening(process):
    assert any(line.startswith("Listening on 127.0.0.1") for line in process.stderr)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--set", "synch_mode"], "NAME=VALUE"),
        (["--set", "wind_force=10"], "does not honour wind_force=10"),
        (["--image", "x"], "--server container"),
        (["--games", "3"], "belong to a task"),
        (["--server", "native", "--seed", "1"], "cannot be seeded"),
        (["keepaway-3v2", "--server", "native", "--set", "coach=false"], "Leave out the task, or --set coach."),
        (["keepaway-3v2", "--server", "native", "--set", "keepaway=on"], "Leave out the task, or --set keepaway."),
        (["--port", "70000"], "port must be"),
    ],
)
def test_bad_usage_gets_a_sentence(touchline, arguments, complaint):
    done = touchline("server", *arguments)
    assert done.returncode == 2 and complaint in done.stderr and "Traceback" not in done.stderr


def test_a_bare_server_takes_settings_and_frees_its_port_on_ctrl_c(start, port):
    server = start("server", "--port", port, "--set", "server::ball_decay = 0.9")
    await_listening(server)
    assert "refereed matches are the official server's job" in next(server.stderr) + next(server.stderr)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as player:
        player.settimeout(60)
        player.sendto(b"(init A (version 19))\0", ("127.0.0.1", port))
        assert player.recv(8192) == b"(init l 1 before_kick_off)\0"
        assert b"(ball_decay 0.9)" in player.recv(8192)
    server.send_signal(signal.SIGINT)
    assert server.wait(60) == 130
    bind_ports("127.0.0.1", port, 1)[0].close()


@pytest.mark.needs("rcssserver")
@pytest.mark.parametrize(("keepaway", "coach"), [("false", 1), ("true", 0)])
def test_a_bare_server_takes_a_trainer_unless_its_own_referee_is_on(start, port, keepaway, coach):
    await_listening(start("server", "--server", "native", "--port", port, "--set", f"keepaway={keepaway}"))
    assert read_server_params(RunningServer("127.0.0.1", port))["coach"] == coach


def test_it_referees_teams_from_other_processes(start, port, tmp_path):
    task = "breakaway-2v1"
    server = start("server", task, "--port", port, "--set", "synch_mode=true", "--games", 3, "--record", tmp_path)
    await_listening(server)
    teams = [start("team", task, "--role", role, "--port", port, "--games", 3) for role in ("attackers", "goalie")]
    assert server.wait(600) == 0, server.stderr.read()
    assert len(re.findall(r"^Game \d: ", server.stderr.read(), re.MULTILINE)) == 3
    assert server.stdout.read().startswith("Games: 3. Mean ")
    assert [team.wait(60) for team in teams] == [0, 0]
    assert all(team.stdout.read().startswith("3 games") for team in teams)
    assert re.search(r"Recv attackers_\d: \(kick", next(tmp_path.glob("*.rcl")).read_text())


@pytest.mark.needs("rcssserver")
def test_a_match_that_ends_by_itself_is_no_error(touchline, port):
    options = "auto_mode=true synch_mode=true connect_wait=1 kick_off_wait=1 game_over_wait=1 half_time=1"
    options += " coach=false nr_extra_halfs=0 penalty_shoot_outs=false"
    done = touchline("server", "--server", "native", "--port", port, *(f"--set={pair}" for pair in options.split()))
    assert done.returncode == 0 and done.stderr.endswith("The match is over, and rcssserver has exited.\n")


def test_it_fields_the_opponents_itself_so_that_one_team_is_enough(start, port):
    given = ["--opponents", "strong", "--opponents", "basic", "--set", "synch_mode=true"]
    server = start("server", "keepaway-3v2", "--port", port, "--games", 6, *given)
    await_listening(server)
    start("team", "keepaway-3v2", "--role", "keepers", "--port", port)
    assert server.wait(600) == 0, server.stderr.read()
    assert server.stdout.read().startswith("Games: 6. Mean ")
