"""Starting, reaching and stopping the official server. Tests that take `start` run natively and in a container."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from touchline.core.errors import InputError, TouchlineError
from touchline.rcssserver.native import start_native

SYNCH = {"coach": "true", "synch_mode": "true"}
native = pytest.mark.needs("rcssserver")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these tests read /proc")


def stat(pid):
    """A process's state and parent, or None once it has ended."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[:2]
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state == "Z" else (state, int(parent))


def children():
    return {pid for task in Path("/proc/self/task").iterdir() for pid in (task / "children").read_text().split()}


def race(server, connect):
    """Set the clock running with nobody to wait for, and return once it has run a while."""
    trainer = connect(server.address, server.open_socket(), trainer=True)
    trainer.ask("(init (version 19))", "(init ok)")
    trainer.ask("(change_mode play_on)", "(ok change_mode)")
    while int(trainer.ask("(look)", "(ok look").split()[2]) < 20:
        pass
    return trainer


def test_the_first_clients_get_the_first_seats_and_the_options_asked_for(start, connect):
    with start({"coach": "true", "ball_decay": "0.5", "fixed_teamname_r": "on-side"}) as server:
        player = connect(server.address, server.open_socket())
        assert player.ask("(init a (version 19))") == "(init l 1 before_kick_off)"
        params = player.expect("(server_param")
        assert "(ball_decay 0.5)" in params and '(fixed_teamname_r "on-side")' in params
        assert "(player_types 1)" in player.expect("(player_param")
        trainer = connect(server.address, server.open_socket(), trainer=True)
        assert trainer.ask("(init (version 19))") == "(init ok)"
        assert server.failure() is None
    assert stat(server.pid) is None
    server.close()
    with pytest.raises(TouchlineError, match="closed"):
        server.open_socket()


def test_outsiders_play_train_and_watch_through_the_relay(start, connect):
    with start({"coach": "true"}) as server:
        public = server.public_address()
        assert public == server.public_address() and public[0] == "127.0.0.1"
        player, trainer, monitor = connect(public), connect(public, trainer=True), connect(public)
        assert player.ask("(init a (version 19))") == "(init l 1 before_kick_off)"
        assert trainer.ask("(init (version 19))") == "(init ok)"
        assert player.address != public
        trainer.ask("(move (player a 1) -10 5)", "(ok move)")
        assert "((l 1) 0 0x1 -10 5 " in monitor.ask("(dispinit version 5)", "(show")
        assert player.ask("(score)", "(score") == "(score 0 0 0)"


@native
@pytest.mark.parametrize("size", [8191, 8192, 9000, 65000])
def test_no_size_of_datagram_crashes_the_server_through_the_relay(size, connect, tmp_path):
    with start_native({"coach": "true"}, log_dir=tmp_path) as server:
        public = server.public_address()
        player, trainer = connect(public), connect(public, trainer=True)
        player.ask("(init a (version 19))")
        trainer.ask("(init (version 19))")
        for client in player, trainer, connect(public), connect(public, trainer=True):
            client.socket.sendto(b"x" * size, client.address)
        assert player.ask("(score)", "(score") == "(score 0 0 0)"
        assert "(team l a)" in trainer.ask("(team_names)", "(ok team_names")
        assert server.failure() is None


@native
def test_an_outside_trainer_that_vanishes_gives_up_its_seat(connect, eventually):
    with start_native({"coach": "true"}) as server:
        first = connect(server.public_address(), trainer=True)
        first.ask("(init (version 19))")
        first.ask("(eye on)", "(see_global")
        first.socket.close()
        second = connect(server.public_address(), trainer=True)
        eventually(lambda: second.ask("(init (version 19))") == "(init ok)")


@native
def test_a_port_in_use_is_refused_and_a_closed_server_frees_its_own():
    with start_native({}) as first:
        port = first.public_address()[1]
        with pytest.raises(InputError, match=f"Port {port} is in use"):
            start_native({}, port=port)
    with start_native({}, port=port) as second:
        assert second.public_address() == ("127.0.0.1", port)


def test_a_program_runs_inside_the_servers_network(start):
    ask = (
        "import socket, sys; s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(30); "
        "s.sendto(b'(init a (version 19))', (sys.argv[1], int(sys.argv[2]))); print(s.recv(99)[:9].decode())"
    )
    with start({}) as server:
        said = subprocess.check_output(server.inside([sys.executable, "-c", ask, *map(str, server.address)]))
    assert said == b"(init l 1\n"


def test_logs_are_whole_even_if_the_server_was_racing_and_none_is_overwritten(start, connect, tmp_path):
    logs = tmp_path / 'my logs, "new": é'
    options = SYNCH | {"game_log_version": "-1", "game_log_dated": "false", "text_log_dated": "false"}
    for _ in range(3):
        with start(options, log_dir=logs) as server:
            race(server, connect)
    names = [f"null-vs-null{mark}.{kind}" for mark in ("", "-2", "-3") for kind in ("rcg", "rcl")]
    assert sorted(path.name for path in logs.iterdir()) == sorted(names)
    for log in logs.glob("*.rcg"):
        times = [record["show"]["time"] for record in json.loads(log.read_text()) if "show" in record]
        assert times[-1] >= 20 and set(times) >= set(range(1, times[-1]))
        assert log.stat().st_uid == os.geteuid()


def test_a_server_with_no_client_rests_until_one_knocks(start, connect, eventually):
    with start(SYNCH) as server:
        player = connect(server.address, server.open_socket())
        player.ask("(init a (version 19))")
        player.send("(bye)")
        eventually(lambda: stat(server.pid)[0] == "T")
        assert connect(server.public_address()).ask("(init a (version 19))").startswith("(init l 2")


def test_a_killed_server_is_reported_with_its_last_words_and_its_logs_are_kept(start, connect, eventually, tmp_path):
    with start({}, log_dir=tmp_path / "logs") as server:
        connect(server.address, server.open_socket()).ask("(init lions (version 19))", "(sense_body")
        os.kill(server.pid, signal.SIGKILL)
        failure = eventually(server.failure)
    assert "signal 9" in failure and "(lions 1) connected" in failure
    assert (tmp_path / "logs" / "incomplete.rcg").exists()


def test_the_server_ends_with_its_supervisor(start, eventually):
    before = children()
    with start(SYNCH) as server:
        (supervisor,) = children() - before
        eventually(lambda: stat(server.pid)[0] == "T")
        os.kill(int(supervisor), signal.SIGKILL)
        eventually(lambda: stat(server.pid) is None)
        assert "was killed" in eventually(server.failure)


OWNER = """
import os, sys, time
from {module} import {function}
server = {function}({{"synch_mode": "true"}}, **{keywords})
if sys.argv[1] == "fork" and os.fork() == 0:  # As multiprocessing does. The child has our end of every socket.
    sys.stdin.read()
    sys.exit()
print(server.pid, flush=True)
if sys.argv[1] != "exit":
    time.sleep(600)
"""


@pytest.mark.parametrize("ending", ["exit", "ctrl-c", "kill group", "fork"])
def test_no_server_outlives_its_owner(start, ending, eventually):
    code = OWNER.format(module=start.func.__module__, function=start.func.__name__, keywords=start.keywords)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code, ending], process_group=0, **pipes) as owner:
        pid = int(owner.stdout.readline())
        if ending == "fork":
            owner.kill()
        elif ending != "exit":
            os.killpg(owner.pid, signal.SIGINT if ending == "ctrl-c" else signal.SIGKILL)
        eventually(lambda: stat(pid) is None)


@native
def test_servers_outlive_the_threads_that_started_them_and_leak_nothing(connect, scratch):
    descriptors, processes = set(os.listdir("/proc/self/fd")), children()
    with ExitStack() as stack:
        with ThreadPoolExecutor(6) as pool:
            servers = list(pool.map(lambda n: stack.enter_context(start_native({"half_time": f"{n}"})), range(1, 7)))
        for n, server in enumerate(servers, 1):
            with server.open_socket() as sock:
                params = connect(server.address, sock).ask("(init a (version 19))", "(server_param")
            assert f"(half_time {n})" in params
        ports = [server.public_address() for server in servers]
    assert (set(os.listdir("/proc/self/fd")), children(), list(scratch.iterdir())) == (descriptors, processes, [])
    for address in ports:
        with socket.socket(type=socket.SOCK_DGRAM) as sock:
            sock.bind(address)


@native
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("synch_mod", "true", "no option called synch_mod. Did you mean synch_mode?"),
        ("player::player_typs", "2", "Did you mean player::player_types?"),
        ("player::player_types", "many", "takes a number"),
        ("synch_mode", "yes", "takes true or false"),
        ("synch_mode", "2", "takes true or false"),
        ("half_time", "1.5", "takes a whole number"),
        ("ball_rand", "0,1", "takes a number"),
        ("ball_rand", "nan", "takes a number"),
        ("ball_rand", "0 server::coach=true", "takes a number"),
        ("fixed_teamname_l", "5", "takes text"),
    ],
)
def test_a_bad_option_is_explained(name, value, message, tmp_path):
    with pytest.raises(InputError) as refusal:
        start_native({name: value}, log_dir=tmp_path)
    assert message in str(refusal.value)
    assert not list(tmp_path.iterdir())


def test_a_server_that_cannot_start_is_quoted(tmp_path, monkeypatch, scratch):
    program = tmp_path / "rcssserver"
    program.write_text("#!/bin/sh\necho 'libz.so.1: cannot open shared object file' >&2\nexit 127\n")
    program.chmod(0o755)
    monkeypatch.setenv("RCSSSERVER", str(program))
    with pytest.raises(TouchlineError, match=r"(?s)exited with status 127.*libz.so.1: cannot open"):
        start_native({})
    assert not list(scratch.iterdir())


def test_a_missing_server_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("RCSSSERVER", str(tmp_path))
    with pytest.raises(InputError, match="which is not a program"):
        start_native({})
    monkeypatch.delenv("RCSSSERVER")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="not on PATH"):
        start_native({})


@pytest.mark.needs("rcssserver", "keepaway_player")
def test_the_benchmark_players_play_through_the_relay_in_synch_mode(connect, tmp_path):
    options = {"keepaway": "true", "synch_mode": "true", "half_time": "-1", "visible_angle": "360"}
    with ExitStack() as stack:
        server = start_native(options | {"coach_w_referee": "true"}, log_dir=tmp_path)
        stack.callback(server.close)
        host, port = server.public_address()
        trainer = connect(server.address, server.open_socket(), trainer=True)
        trainer.ask("(init (version 19))")
        for seated, team in enumerate(["keepers"] * 3 + ["takers"] * 2, 1):
            command = [shutil.which("keepaway_player"), *f"-h {host} -p {port} -k 3 -j 2 -t {team} -q hand".split()]
            player = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL))
            stack.callback(player.kill)
            while trainer.ask("(look)", "(ok look").count("((p ") < seated:
                assert player.poll() is None
        trainer.send("(ear on)")
        trainer.send("(change_mode play_on)")
        episodes = 0
        while episodes < 4:
            episodes += "training Keepaway" in trainer.expect("(hear referee")
        server.close()
    (commands,) = tmp_path.glob("*.rcl")
    # Which keeper starts by the ball is the server's own draw.
    assert re.search(r"Recv keepers_\d: \(kick", commands.read_text())
    assert "Recv takers_2: (dash" in commands.read_text()
