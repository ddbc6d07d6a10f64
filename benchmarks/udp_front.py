"""The embedded server over UDP beside the official one, with five players and a trainer who do no thinking.

python benchmarks/udp_front.py [--cycles N]
"""

import argparse
import statistics
import time
from contextlib import ExitStack, closing

from touchline.rcssserver.embedded.udp import start_embedded
from touchline.rcssserver.native import start_native

VISIONS = {
    "all round, every cycle": ({"visible_angle": "541"}, b"(change_view narrow)"),
    "standard cone": ({}, b""),
    "cone and fullstate": ({"fullstate_l": "true", "fullstate_r": "true"}, b""),
}
ROUNDS = 5


def cycles_a_second(start, options, view, cycles):
    with ExitStack() as held:
        server = held.enter_context(closing(start({"coach": "true", "synch_mode": "true", **options})))
        host, port = server.address

        def join(greeting, listener):
            sock = held.enter_context(server.open_socket())
            sock.settimeout(10)
            sock.sendto(greeting + b"\0", (host, listener))
            sock.connect(sock.recvfrom(8192)[1])
            return sock

        def await_think(sock):
            while sock.recv(8192) != b"(think)\0":
                pass

        trainer = join(b"(init (version 19))", port + 1)
        trainer.send(b"(eye on)\0")
        await_think(trainer)
        players = [join(b"(init %b (version 19))" % team, port) for team in (b"A", b"A", b"A", b"B", b"B")]
        for number, (team, unum) in enumerate(((b"A", 1), (b"A", 2), (b"A", 3), (b"B", 1), (b"B", 2))):
            trainer.send(b"(move (player %b %d) %d 5)\0" % (team, unum, 4 * number - 8))
        trainer.send(b"(change_mode play_on)\0")
        trainer.send(b"(done)\0")
        began = time.perf_counter()
        for cycle in range(cycles):
            for player in players:
                await_think(player)
                player.send(b"(turn 30)%b(done)\0" % (b"" if cycle else view))
            await_think(trainer)
            trainer.send(b"(done)\0")
        return cycles / (time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=3000)
    cycles = parser.parse_args().cycles
    print(f"{'vision':24}{'official':>10}{'embedded':>10}{'ratio':>8}   (cycles a second, median of {ROUNDS})")
    for name, (options, view) in VISIONS.items():
        rounds = [
            [cycles_a_second(start, options, view, cycles) for start in (start_native, start_embedded)]
            for _ in range(ROUNDS)
        ]
        official, embedded = map(statistics.median, zip(*rounds, strict=True))
        print(f"{name:24}{official:10.0f}{embedded:10.0f}{embedded / official:8.2f}", flush=True)


if __name__ == "__main__":
    main()
