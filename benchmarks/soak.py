"""Play live for a long time, and watch for missed cycles and for memory that grows.

    python benchmarks/soak.py                               two million cycles on the official server
    python benchmarks/soak.py --real-time --cycles 600      a minute in real time
    python benchmarks/soak.py --learn --task breakaway-2v1  with the learner solving between batches

Memory is the resident size of this process and of the official server, read from Linux's
/proc. The exit status is 1 if a cycle was missed or a server had to be replaced.
"""

import argparse
import itertools
import os
import sys
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.arenas.live.arena import LiveArena
from touchline.learning.kbkr.learner import PRESETS, KbkrLearner
from touchline.rcssserver.embedded.udp import start_embedded
from touchline.rcssserver.native import start_native
from touchline.soccer.tasks import load_task


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", default="keepaway-3v2")
    parser.add_argument("--server", choices=("native", "udp"), default="native")
    parser.add_argument("--cycles", type=int, default=2_000_000)
    parser.add_argument("--real-time", action="store_true")
    parser.add_argument("--learn", action="store_true", help="solve the paper's LPs after each batch, with HiGHS")
    arguments = parser.parse_args()

    setup = load_task(arguments.task, opponents="basic")
    learner = KbkrLearner(setup.task, PRESETS["paper"], 0) if arguments.learn else None
    if learner:
        embedded = EmbeddedArena(setup)
        for first in range(0, 500, 25):  # so that the LPs have their full size from the first live game on
            learner.learn(embedded.play(learner.policy(), range(first, first + 25)))
    options = {**setup.server_options("noisy"), "coach": "true", "synch_mode": str(not arguments.real_time).lower()}
    servers = []

    def start():
        servers.append((start_native if arguments.server == "native" else start_embedded)(options))
        return servers[-1]

    seeds, batch = itertools.count(500), 1 if arguments.real_time else 25
    cycles, tenths, learning = 0, 0, 0.0
    print(f"{'cycles':>10}{'seconds':>9}{'learning':>10}{'missed':>8}{'our MB':>9}{'server MB':>11}")
    with LiveArena(setup, [start], print) as arena:
        began = time.perf_counter()
        while cycles < arguments.cycles:
            games = arena.play(learner.policy() if learner else "hand-coded", list(itertools.islice(seeds, batch)))
            cycles += sum(game.cycles for game in games)
            if learner:
                learning -= time.perf_counter()
                learner.learn(games)
                learning += time.perf_counter()
            if 10 * cycles // arguments.cycles > tenths:
                tenths = 10 * cycles // arguments.cycles
                pid = getattr(servers[-1], "pid", None)
                print(
                    f"{cycles:10,}{time.perf_counter() - began:9.0f}{learning:10.1f}{arena.missed_cycles:8}"
                    f"{megabytes(os.getpid()):9.1f}{f'{megabytes(pid):.1f}' if pid else '':>11}",
                    flush=True,
                )
    sys.exit(1 if arena.missed_cycles or len(servers) > 1 else 0)


if __name__ == "__main__":
    main()
