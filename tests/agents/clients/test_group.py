"""The clients against a scripted server, which says exactly what each test needs and when."""

import asyncio
from types import SimpleNamespace

import pytest

from touchline.agents.clients import group as group_module
from touchline.agents.clients.group import ClientGroup, ServerLost, compile_clients
from touchline.agents.clients.sockets import PlayerClient, TrainerClient, run_loop
from touchline.core import records as r
from touchline.core.errors import InputError, TouchlineError
from touchline.rcssserver.ports import bind_ports
from touchline.rcssserver.running import RunningServer

THINK = "(think)"


def body(time, dash=0):
    return (
        f"(sense_body {time} (view_mode high normal) (stamina 8000 1 130600) (speed 0 0) (head_angle 0) (kick 0) "
        f"(dash {dash}) (turn 0) (say 0) (turn_neck 0) (catch 0) (move 0) (change_view 0) "
        "(tackle (expires 0) (count 0)) (collision none))"
    )


class Script:
    """A server's sockets: the two listeners, and one for each client."""

    def __init__(self, group, listeners, synch):
        self.group, self.listeners, self.synch, self.lines = group, listeners, synch, []

    async def admit(self, client, welcome=None):
        trainer = isinstance(client, TrainerClient)
        adding = asyncio.create_task(self.group.add(client))
        _, sender = await asyncio.get_running_loop().sock_recvfrom(self.listeners[trainer], 8192)
        (line,) = bind_ports("127.0.0.1", None, 1)
        line.connect(sender)
        line.setblocking(False)
        self.lines.append(line)
        welcome = welcome or ("(init ok)" if trainer else f"(init l {len(self.lines)} play_on)")
        self.say(-1, welcome, f"(server_param (synch_mode {self.synch:d})(simulator_step 100))")
        return await adding

    async def field(self, players, trainer=False):
        for _ in range(players):
            await self.admit(PlayerClient("A", goalie=False))
        if trainer:
            await self.admit(TrainerClient())
        sizes = {"percepts": (r.PERCEPT, players), "commands": (r.COMMAND, players), "scenes": (r.SCENE, 1)}
        minds = SimpleNamespace(
            is_lost=[False], orders=r.new_records(r.ORDERS, 1), **{k: r.new_records(*v) for k, v in sizes.items()}
        )
        minds.commands["width"] = r.KEEP_VIEW
        self.group.attach(minds)
        return minds

    def say(self, client, *messages):
        for message in messages:
            self.lines[client].send(message.encode() + b"\0")

    async def heard(self, client):
        return await asyncio.get_running_loop().sock_recv(self.lines[client], 8192)


def scripted(scenario, synch=True):
    async def run():
        listeners = bind_ports("127.0.0.1", None, 2)
        for listener in listeners:
            listener.setblocking(False)
        async with asyncio.timeout(30), ClientGroup(RunningServer(*listeners[0].getsockname())) as group:
            script = Script(group, listeners, synch)
            try:
                await scenario(script, group)
            finally:
                for sock in listeners + script.lines:
                    sock.close()

    compile_clients()
    with run_loop() as runner:
        runner.run(run())


def test_only_the_newest_think_is_answered_and_the_skipped_cycles_count_as_missed():
    async def scenario(script, group):
        minds = await script.field(1)
        script.say(0, body(1), THINK)
        assert await group.sense() == 0
        await group.act()
        script.say(0, body(2), THINK, body(3), THINK, body(4), THINK)
        assert await group.sense() == 2
        assert minds.percepts[0].time == 4
        await group.act()
        await group.remove(*group.players)
        assert [await script.heard(0) for _ in range(3)] == [b"(done)\0", b"(done)\0", b"(bye)\0"]

    scripted(scenario)


def test_a_dash_that_the_counters_do_not_show_is_a_missed_cycle_but_a_kick_at_nothing_is_not():
    async def scenario(script, group):
        minds = await script.field(1)
        missed = []
        for time, (dashes, kind) in enumerate([(7, r.DASH), (8, r.DASH), (8, r.KICK), (8, r.NOTHING)]):
            script.say(0, body(time, dashes), THINK)
            missed.append(await group.sense())
            minds.commands["kind"] = kind
            await group.act()
        assert missed == [0, 0, 1, 0]

    scripted(scenario)


def test_a_player_who_joins_in_mid_cycle_falls_into_step():
    async def scenario(script, group):
        await script.field(2)
        script.say(0, body(1), THINK)
        idling = asyncio.create_task(group.idle())
        assert await script.heard(0) == b"(done)\0"
        for player in (0, 1):
            script.say(player, body(2), THINK)
        await idling
        assert [await script.heard(player) for player in (0, 1)] == [b"(done)\0"] * 2

    scripted(scenario)


def test_calls_and_catches_last_for_one_cycle():
    async def scenario(script, group):
        minds = await script.field(1, trainer=True)
        script.say(0, "(hear 1 referee training Keepaway 1)")
        script.say(1, "(hear referee 0 goalie_catch_ball_r)")
        for time, expected in ((1, (r.START, True)), (2, (r.NO_CALL, False))):
            script.say(0, body(time), THINK)
            script.say(1, f"(see_global {time} ((b) 0 0 0 0))", THINK)
            await group.sense()
            assert (minds.percepts[0].call, minds.scenes[0].caught) == expected
            await group.act()

    scripted(scenario)


def test_in_real_time_players_act_with_or_without_a_sight_and_send_no_done():
    async def scenario(script, group):
        minds = await script.field(1)
        minds.commands["kind"] = r.TURN
        for messages in ([body(1), "(see 1 ((b) 5 0))"], [body(2)]):
            script.say(0, *messages)
            await group.sense()
            assert minds.percepts[0].saw == (len(messages) == 2)
            await group.act()
            assert await script.heard(0) == b"(turn 0.00)\0"

    scripted(scenario, synch=False)


def test_datagrams_from_another_port_are_ignored():
    async def scenario(script, group):
        minds = await script.field(1)
        script.say(0, body(1))
        script.listeners[0].sendto(body(99).encode(), script.lines[0].getpeername())
        script.say(0, THINK)
        await group.sense()
        assert minds.percepts[0].time == 1

    scripted(scenario)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("connected_offline_coach_without_coach_mode", "server::coach=true"),
        ("illegal_client_version", "Install rcssserver 19"),
        ("socket_open_failed", "socket_open_failed.*Look at its output"),
    ],
)
def test_a_refusal_says_what_to_do(code, words):
    async def scenario(script, group):
        await script.admit(TrainerClient(), f"(error {code})")

    with pytest.raises(InputError, match=f"refused the trainer.*{words}"):
        scripted(scenario)


@pytest.mark.parametrize(
    ("still_served", "error", "words"),
    [((), ServerLost, "it has stopped"), ((0,), TouchlineError, "nothing to player 2 of team A")],
)
def test_silence_is_blamed_on_the_server_or_on_the_one_player_that_it_dropped(monkeypatch, still_served, error, words):
    async def scenario(script, group):
        await script.field(2)
        monkeypatch.setattr(group_module, "_TICK", 0.001)
        while True:
            for player in still_served:
                script.say(player, body(1))
            await group.until(lambda: False, timeout=0.001)

    with pytest.raises(error, match=words):
        scripted(scenario)


def test_a_server_that_never_answers_is_bad_input(monkeypatch):
    monkeypatch.setattr(group_module, "_TICK", 0.001)

    async def scenario(script, group):
        await group.add(PlayerClient("A", goalie=False))

    with pytest.raises(InputError, match=r"No server answers at 127\.0\.0\.1"):
        scripted(scenario)


@pytest.mark.parametrize(("mode", "starts"), [("before_kick_off", [True, False]), ("play_on", [False, False])])
def test_a_drop_ball_under_the_servers_keepaway_referee_starts_no_game(mode, starts):
    player, calls = PlayerClient("keepers", goalie=False), []
    player._read(f"(init l 1 {mode})\0".encode())
    player._read(b"(server_param (keepaway 1))\0")
    for cycle in (0, 101):
        player.percepts["call"] = 0
        player._read(b"(hear %d referee play_on)\0" % cycle)
        calls.append(player.percepts["call"][0] == r.START)
    assert calls == starts
