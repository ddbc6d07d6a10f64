"""Our KeepAway players against the UT Austin benchmark's, 3v2 on 20 m, under the official server's own referee.

    python benchmarks/cross_play.py [--cycles 30000] [--policy hand-coded] [PAIRING...]

A pairing is keepers-takers-view, such as ours-ut-360. Needs `rcssserver` and `keepaway_player` on PATH.
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import peers

from touchline.experiments.arenas.live.joining import compile_live
from touchline.experiments.arenas.live.team import Team
from touchline.experiments.run.policies import load_policy
from touchline.rcssserver.native import start_native
from touchline.soccer.tasks import load_task

PAIRINGS = ("ut-ut-360", "ours-ut-360", "ut-ours-360", "ut-ut-90", "ours-ut-90", "ut-ours-90")


def episodes(pairing: str, policy: str, cycles: int) -> list[float]:
    """The length in seconds of each episode in so many cycles. The last is cut short, so a long mean is a low one."""
    keepers, takers, view = pairing.split("-")
    setup = load_task("keepaway-3v2")
    compile_live(setup)
    options = peers.UT_OPTIONS | {"visible_angle": view, "keepaway_start": "3"}
    with tempfile.TemporaryDirectory() as logs:
        with ThreadPoolExecutor() as pool, ExitStack() as stack, start_native(options, log_dir=Path(logs)) as server:
            joined = 0
            for role, whose in (("keepers", keepers), ("takers", takers)):
                joined += peers.UT_SIZES[role]
                if whose == "ut":
                    peers.field(stack, server, "ut", role, peers.UT_SIZES[role])
                else:
                    team = Team(setup, role, lambda _: None, load_policy(policy, setup, print))
                    playing = pool.submit(team.play, server)  # it ends when the server goes
                    while peers.glance(server).players < joined:
                        if playing.done():
                            playing.result()
            while (played := peers.glance(server).cycle) < cycles:
                time.sleep(1)
        rows = [line.split() for line in next(Path(logs).glob("*.kwy")).read_text().splitlines() if line[0] != "#"]
    starts = [0, *(end for row in rows if (end := int(row[2])) < played), played]
    return [(end - start) / 10 for start, end in pairwise(starts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairings", nargs="*", default=PAIRINGS, metavar="PAIRING")
    parser.add_argument("--cycles", type=int, default=30_000)
    parser.add_argument("--policy", default="hand-coded", help="our keepers' policy, or a run")
    arguments = parser.parse_args()
    print(f"{'keepers-takers-view':22}{'episodes':>9}{'mean, s':>10}{'± s.e.':>8}{'median':>8}{'longest':>9}")
    for pairing in arguments.pairings:
        lengths = episodes(pairing, arguments.policy, arguments.cycles)
        mean, error = statistics.fmean(lengths), statistics.pstdev(lengths) / len(lengths) ** 0.5
        middle = statistics.median(lengths)
        print(f"{pairing:22}{len(lengths):9}{mean:10.2f}{error:8.2f}{middle:8.1f}{max(lengths):9.1f}", flush=True)


if __name__ == "__main__":
    main()
