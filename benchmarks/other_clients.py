"""Other people's players at our tasks, under our trainer, on the built-in server and on the official one.

    python benchmarks/other_clients.py [--games N] [CASE...]

Both teams are theirs, and both servers get the same starts. See peers.py for what must be installed.
"""

import argparse
import math
import statistics
from collections import Counter
from contextlib import ExitStack, closing
from typing import NamedTuple

import peers

from touchline.experiments.arenas.live.joining import compile_live
from touchline.experiments.arenas.live.team import referee
from touchline.experiments.arenas.match import Result
from touchline.rcssserver.launch import is_seeded, start_server
from touchline.soccer.tasks import load_task

SEED = 1000
KINDS = ("embedded", "native")


class Case(NamedTuple):
    program: str
    task: str
    visible_angle: int
    games: int


CASES = {
    "ut-360": Case("ut", "keepaway-3v2", 360, 300),
    "ut-90": Case("ut", "keepaway-3v2", 90, 300),
    "helios-breakaway": Case("helios", "breakaway-3v2", 90, 400),
    "helios-hfo": Case("helios", "hfo-2v2", 90, 200),
}


def play(case: Case, kind: str, games: int) -> list[Result]:
    setup, results = load_task(case.task), list[Result]()
    compile_live(setup)
    options = setup.server_options("noisy") | {"coach": "true", "synch_mode": "true"}
    options |= {"visible_angle": str(case.visible_angle), "synch_offset": "80" if case.program == "ut" else "60"}
    sizes = Counter(seat.team for seat in setup.seats())
    with closing(start_server(kind, options, notify=print, seed=SEED)) as server, ExitStack() as stack:
        for team, size in sizes.items():
            goalie = any(seat.goalie for seat in setup.seats() if seat.team == team)
            if case.program == "helios" and not goalie:
                peers.skip_shirts(server, team, 11 - size)
            peers.field(stack, server, case.program, team, size, goalie)
        referee(setup, server, seed=SEED, games=games, notify=print, report=results.append, seeded=is_seeded(kind))
    return results


def compare(name: str, embedded: list[float], official: list[float]) -> None:
    """Two means agree if they are within 10% or three standard errors."""
    means = [statistics.fmean(values) for values in (embedded, official)]
    errors = [statistics.stdev(values) / math.sqrt(len(values)) for values in (embedded, official)]
    gap, error = means[0] - means[1], math.hypot(*errors)
    verdict = "agree" if abs(gap) <= max(0.1 * abs(means[1]), 3 * error) else "DIFFER"
    both = "".join(f"{mean:10.3f} ± {error:<7.3f}" for mean, error in zip(means, errors, strict=True))
    print(f"{name:24}{len(official):6}{both}{gap / error if error else 0:+8.1f}  {verdict}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--games", type=int, help="on each server; by default each case has its own number")
    arguments = parser.parse_args()
    print(f"{'':24}{'games':>6}{'embedded':>16}{'official':>20}{'gap, s.e.':>13}")
    for name in arguments.cases:
        both = [play(CASES[name], kind, arguments.games or CASES[name].games) for kind in KINDS]
        compare(f"{name} score", *([game.score for game in games] for games in both))
        compare(f"{name} cycles", *([game.cycles for game in games] for games in both))
        for kind, games in zip(KINDS, both, strict=True):
            print(f"  {kind} endings:", dict(sorted(Counter(game.ending.name.lower() for game in games).items())))


if __name__ == "__main__":
    main()
