"""What each task's fixed policies score, and what the default learner reaches from scratch.

    python benchmarks/levels.py [--games 1000] [--seeds 3] [--server embedded] [--learner NAME] [--runs DIR] [TASK...]

A run's final score is the mean of its last 250 games, exploration included. Runs kept in DIR are used again.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from touchline.experiments.arenas import ArenaOptions
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.arenas.evaluation import Evaluation, evaluate
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.run import Run
from touchline.experiments.training import train
from touchline.learning.learners import choose_settings
from touchline.soccer.tasks import Setup, load_task

TASKS = ("keepaway-3v2", "movedownfield-3v2", "breakaway-3v2")
FIRST_SEED = 1000  # clear of those that the tasks were tuned on


def options(description: str | None, tasks: Sequence[str]) -> argparse.ArgumentParser:
    """The options of every benchmark that needs a trained policy."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=tasks, metavar="TASK")
    parser.add_argument("--games", type=int, default=1000, help="of training")
    parser.add_argument("--learner", help="if not the default")
    parser.add_argument("--runs", type=Path, metavar="DIR", help="keep the training runs here")
    return parser


@contextmanager
def trained(
    setup: Setup, arguments: argparse.Namespace, seed: int = FIRST_SEED, server: str = "embedded"
) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = (
            Path(arguments.runs or scratch)
            / f"{setup.task.name}-{setup.opponents[0]}-{server}-{arguments.games}-{seed}"
        )
        settings = choose_settings(arguments.learner)
        yield train(setup, arguments.games, folder, seed=seed, settings=settings, options=ArenaOptions(server))


def testing_seeds(games: int) -> range:
    return game_seeds(Purpose.TESTING, FIRST_SEED, games)


def with_error(result: Evaluation) -> str:
    return f"{result.score_mean:.3f} ± {result.score_se:.3f}"


def main() -> None:
    parser = options(__doc__, TASKS)
    parser.add_argument("--seeds", type=int, default=3, help="runs for each task")
    parser.add_argument("--server", default="embedded", help="to train on; the fixed policies play on embedded")
    arguments = parser.parse_args()
    print(f"{'task':20}{'random':>8}{'hand-coded':>12}{'learned':>9}{'missed cycles':>22}  each run")
    for name in arguments.tasks:
        setup, runs = load_task(name, opponents="basic"), []
        arena = EmbeddedArena(setup)
        random, coded = (evaluate(arena, policy, testing_seeds(1000)).score_mean for policy in setup.policies[:2])
        for seed in range(FIRST_SEED, FIRST_SEED + arguments.seeds):
            with trained(setup, arguments, seed, arguments.server) as run:
                runs.append(run.summary())
        finals = [run.final_score or 0.0 for run in runs]
        missed = f"{sum(run.missed_cycles for run in runs)} of {sum(run.cycles for run in runs)}"
        each = " ".join(f"{final:.2f}" for final in finals)
        print(f"{name:20}{random:8.2f}{coded:12.2f}{fmean(finals):9.2f}{missed:>22}  {each}", flush=True)


if __name__ == "__main__":
    main()
