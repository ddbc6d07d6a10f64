"""How fast logs are read, and how well their analysis agrees with what the players and the trainer recorded.

    python benchmarks/logs.py speed [--log MATCH.rcg] [--rival MODULE:FUNCTION]...
    python benchmarks/logs.py agreement [--server native] [--games 100]

With no --log, the match is 6,000 cycles of 11 against 11 that are recorded first. A rival is any function of a path.
"""

import argparse
import gzip
import json
import pkgutil
import re
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from touchline.core.errors import InputError
from touchline.core.game import Outcome
from touchline.core.records import MAX_TEAM
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.protocol.logs import read_log
from touchline.protocol.logs.files import MAX_BYTES
from touchline.protocol.logs.log import COUNTS
from touchline.replay.analysis import analyse
from touchline.replay.features import find_states
from touchline.replay.sources import open_replay
from touchline.replay.summary import summarise
from touchline.soccer.tasks import load_task

CYCLES = 6000
# Features count as equal within what the rounding of a log can do to them.
METRES, DEGREES = 0.0003, 0.05
_PLAYER = re.compile(r"\(\(([lr]) (\d+)\) \d+ (\S+) (\S+) (\S+) ")


def record(task: str, games: int, folder: Path, server: str = "udp", vision: str = "noisy") -> Path:
    options = ArenaOptions(server=server, vision=vision, record=folder)
    with open_arena(load_task(task, opponents="basic"), options, lambda _: None) as arena:
        arena.play("hand-coded", range(games))
    return next(folder.glob("*.rcg"))


def places_only(path: str) -> list[list[tuple[float, float]]]:
    """The least that a reader in plain Python could do: one regular expression, and 2 of each player's 26 numbers."""
    with open(path) as file:
        return [[(float(x), float(y)) for *_, x, y in _PLAYER.findall(line)] for line in file]


def as_json(text_log: Path) -> bytes:
    """The same frames as the server writes them in JSON."""
    lines = ['{"version":"19.0.0"}']
    for cycle, ball, ball_vel, players in read_log(text_log).frames.tolist():
        listed = [
            {"side": "lr"[slot // MAX_TEAM], "unum": slot % MAX_TEAM + 1, "type": kind, "state": state}
            | {"x": pos.real, "y": pos.imag, "vx": vel.real, "vy": vel.imag, "vq": "h"}
            | dict(zip(("body", "neck", "vw", "stamina", "effort", "recovery", "capacity"), measures, strict=True))
            | dict(zip(COUNTS, counts.tolist(), strict=True))
            for slot, (pos, vel, *measures, state, kind, counts) in enumerate(players.tolist())
        ]
        motion = {"x": ball.real, "y": ball.imag, "vx": ball_vel.real, "vy": ball_vel.imag}
        lines.append(json.dumps({"show": {"time": cycle, "ball": motion, "players": listed}}, separators=(",", ":")))
    return re.sub(rb"\.0\b", b"", ("[\n" + ",\n".join(lines) + "\n]\n").encode())


def seconds(function: Callable[[str], object], path: Path, repeats: int = 3) -> float:
    """The least CPU time of several calls."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(str(path))
        times.append(time.process_time() - start)
    return min(times)


def peak(function: Callable[[str], object], path: Path) -> float:
    tracemalloc.start()
    function(str(path))
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / 1e6


def whole(path: str) -> object:
    return summarise(analyse(read_log(path)))


def refuse(path: str) -> None:
    with suppress(InputError):
        read_log(path)
        raise AssertionError("an oversized log was read")


def speed(folder: Path, given: Path | None, rivals: list[str]) -> None:
    match, tenfold, packed, in_json, huge = (folder / name for name in ("1.rcg", "10.rcg", "1.gz", "1.json", "huge.gz"))
    lines = (given or record("movedownfield-11v11", 200, folder / "games")).read_bytes().splitlines(keepends=True)
    shows = (number for number, line in enumerate(lines, start=1) if line.startswith(b"(show"))
    lines = lines[: next(islice(shows, CYCLES - 1, None), None)]
    match.write_bytes(b"".join(lines))
    tenfold.write_bytes(b"".join(lines + lines[1:] * 9))
    packed.write_bytes(gzip.compress(match.read_bytes(), 6))
    in_json.write_bytes(as_json(match))
    huge.write_bytes(gzip.compress(lines[0]) + gzip.compress(b" " * 10**7) * (10 * MAX_BYTES // 10**7))
    print(f"{len(read_log(match).frames):,} frames, {match.stat().st_size / 1e6:.1f} MB")

    ours = seconds(read_log, match)
    print(f"{'':44}{'CPU, s':>8}{'/ read_log':>12}{'peak, MB':>10}")
    for name, function, path, weighed in [
        ("read_log", read_log, match, True),
        ("plain Python, places only (the baseline)", places_only, match, False),
        *((rival, pkgutil.resolve_name(rival), match, False) for rival in rivals),
        ("read_log, ten times the size", read_log, tenfold, True),
        ("read, analyse and summarise", whole, match, True),
        ("the same, ten times the size", whole, tenfold, True),
        ("read_log, gzipped", read_log, packed, False),
        ("read_log, JSON", read_log, in_json, False),
        ("json.loads alone, JSON", lambda path: json.loads(Path(path).read_bytes()), in_json, False),
        ("refusing a gzip of ten times the limit", refuse, huge, False),
    ]:
        taken = ours if (function, path) == (read_log, match) else seconds(function, path)
        memory = f"{peak(function, path):10.0f}" if weighed else ""
        print(f"{name:44}{taken:8.3f}{taken / ours:12.1f}{memory}", flush=True)


def agreement(folder: Path, server: str, games: int) -> None:
    """Each entry is how many were recorded, how many were found, and how many of those are the same."""
    print(f"{'':19}{'endings':>14}{'goals':>14}{'passes':>17}{'features at decisions':>24}")
    for task in ("keepaway-3v2", "movedownfield-3v2", "breakaway-3v2"):
        _, analysis, told = open_replay(record(task, games, folder / task, server, "full"))
        assert told is not None
        cycles, ours = analysis.log.time, [event for event in analysis.events if event.side == told.side]
        ends = told.game_start + told.game_cycles
        endings = (
            set(zip(told.game_start, ends, told.game_ending, strict=True)),
            {(cycles[e.first], cycles[e.last], e.ending) for e in analysis.episodes if e.ending is not None},
        )
        scored = (told.game_ending == Outcome.SCORED) & task.startswith("breakaway")
        goals = set(ends[scored]), {cycles[event.frame] for event in ours if event.kind == "goal"}
        # A pass is known by its two players, and by the passer's last decision before it.
        received = np.flatnonzero(told.outcome == Outcome.RECEIVED)
        passes = (
            set(zip(received, told.actor[received], told.actor[received + 1], strict=True)),
            {
                (
                    np.searchsorted(told.cycle, cycles[e.frame], "right") - 1,
                    e.player % MAX_TEAM + 1,
                    e.other % MAX_TEAM + 1,
                )
                for e in ours
                if e.outcome == "complete"
            },
        )
        features = find_states(analysis, told).features
        tolerance = np.where(np.char.startswith(told.feature_names, "angle"), DEGREES, METRES)
        equal = (np.abs(features - told.features) <= tolerance).all(axis=1).sum()
        counts = [f"{len(a)}/{len(b)}/{len(a & b)}" for a, b in (endings, goals, passes)]
        rows = f"{len(told.features)}/{len(features)}/{equal}"
        print(f"{task:19}{counts[0]:>14}{counts[1]:>14}{counts[2]:>17}{rows:>24}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", nargs="?", choices=["speed", "agreement"], default="speed")
    parser.add_argument("--log", type=Path, help="a text game log to time")
    parser.add_argument("--rival", action="append", default=[], metavar="MODULE:FUNCTION")
    parser.add_argument("--server", default="udp", choices=["udp", "native", "container"])
    parser.add_argument("--games", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.measure == "speed":
            speed(Path(folder), arguments.log, arguments.rival)
        else:
            agreement(Path(folder), arguments.server, arguments.games)


if __name__ == "__main__":
    main()
