"""Cycles a second on each path, beside the official server's ceiling and the UT Austin KeepAway players.

    python benchmarks/speed.py [--seconds 2] [--rounds 3]

Every row is timed by the wall clock, once in each round, and the median is shown. The first two need `rcssserver`, and
the second `keepaway_player` on PATH. Our players follow the hand-coded policy, and their cycles are those of games:
the cycles spent setting a game up count as time, but not as cycles. The embedded server has one thread.
"""

import argparse
import itertools
import os
import shutil
import socket
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import peers

from touchline.core.errors import InputError
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.protocol.messages import requests
from touchline.protocol.messages.replies import THINK
from touchline.rcssserver.native import find_server, start_native
from touchline.soccer.tasks import load_task

MAIN_TASK = "keepaway-3v2"
OTHER_TASKS = ("movedownfield-3v2", "breakaway-3v2", "keepaway-6v5")
CEILING, UT = "official server, idle clients (the ceiling)", "official server, UT Austin players"
PATHS = {
    "official server, our players": ArenaOptions("native"),
    "embedded over UDP": ArenaOptions("udp"),
    "embedded, noisy vision": ArenaOptions(threads=1),
    "embedded, full vision": ArenaOptions(vision="full", threads=1),
}


def ceiling(seconds: float) -> float:
    """Five players who see all round every cycle and do no work: blocking sockets, no parsing and no trainer."""
    options = {"coach": "true", "synch_mode": "true", "visible_angle": "541"}
    with ExitStack() as sockets, start_native(options) as server:

        def connect(greeting: bytes, port: int) -> socket.socket:
            sock = sockets.enter_context(server.open_socket())
            sock.settimeout(10)
            sock.sendto(greeting, (server.address[0], port))
            sock.connect(sock.recvfrom(8192)[1])
            return sock

        port = server.address[1]
        players = [connect(requests.write_init(seat.team), port) for seat in load_task(MAIN_TASK).seats()]
        connect(requests.TRAINER_INIT, port + 1).send(requests.PLAY_ON)  # its eye stays off, so nobody waits for it
        for player in players:
            player.send(b"(change_view narrow)(done)\0")
            player.settimeout(None)  # a timeout costs a system call for each read

        def cycle() -> int:
            for player in players:
                while player.recv(8192) != THINK:
                    pass
                player.send(requests.DONE)
            return 1

        rate(cycle, 0.2)
        return rate(cycle, seconds)


def ut_players(seconds: float) -> float:
    """Their hand-coded keepers against their takers."""
    with ExitStack() as stack, start_native(peers.UT_OPTIONS) as server:
        for team in peers.UT_SIZES:
            peers.field(stack, server, "ut", team, peers.UT_SIZES[team])
        while (first := peers.glance(server)).cycle < 100:
            time.sleep(0.2)
        time.sleep(seconds)
        last = peers.glance(server)
        return (last.cycle - first.cycle) / (last.when - first.when)


def ours(task: str, options: ArenaOptions, seconds: float) -> float:
    seeds = itertools.count()
    batch = 25 if options.server == "embedded" else 2
    with open_arena(load_task(task, opponents="basic"), options, print) as arena:

        def play() -> int:
            return sum(game.cycles for game in arena.play("hand-coded", list(itertools.islice(seeds, batch))))

        play()
        speed = rate(play, seconds)
        if arena.missed_cycles:
            print(f"{task} on {options.server} missed {arena.missed_cycles} cycles")
        return speed


def rate(work: Callable[[], int], seconds: float) -> float:
    done, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        done += work()
    return done / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=2.0, help="how long each row is timed in a round")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    paths = dict(PATHS)
    rows: dict[tuple[str, str], Callable[[float], float]] = {}
    try:
        find_server()
        rows[MAIN_TASK, CEILING] = ceiling
        if shutil.which("keepaway_player"):
            rows[MAIN_TASK, UT] = ut_players
    except InputError:
        print("rcssserver is not installed, so there is no ceiling to compare with.")
        del paths["official server, our players"]
    rows |= {(MAIN_TASK, path): partial(ours, MAIN_TASK, options) for path, options in paths.items()}
    del paths["embedded over UDP"]
    for task, (path, options) in itertools.product(OTHER_TASKS, paths.items()):
        rows[task, path] = partial(ours, task, options)

    rounds = [{row: measure(arguments.seconds) for row, measure in rows.items()} for _ in range(arguments.rounds)]
    speeds = {row: statistics.median(timed[row] for timed in rounds) for row in rows}

    print(f"{'task':18}{'path':44}{'cycles/s':>10}{'× ceiling':>11}{'× UT':>9}{'× 3v2, per player':>19}")
    for (task, path), speed in speeds.items():
        ratios = [speed / speeds[MAIN_TASK, base] if (MAIN_TASK, base) in speeds else None for base in (CEILING, UT)]
        players = len(load_task(task).seats())
        ratios.append(None if task == MAIN_TASK else speed * players / (speeds[MAIN_TASK, path] * 5))
        to_ceiling, to_ut, per_player = ("" if ratio is None else f"{ratio:.2f}" for ratio in ratios)
        print(f"{task:18}{path:44}{speed:10,.0f}{to_ceiling:>11}{to_ut:>9}{per_player:>19}")


if __name__ == "__main__":
    main()
