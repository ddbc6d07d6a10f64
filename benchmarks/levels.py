"""What a learner's final policies score against the default opponents, beside `tuned`.

    python benchmarks/levels.py [--seeds 10] [--games 3000] [--learner NAME] [--preset NAME] [TASK...]

Each run's final policy is tested, with no exploration, in games that no other run plays. Intervals are of 95%: over the
runs for a learner, and over the games for `tuned`.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from touchline.experiments.arenas import ArenaOptions
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.arenas.evaluation import Evaluation, evaluate
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.run import Run
from touchline.experiments.training import train
from touchline.learning.learners import LearnerSettings, choose_settings
from touchline.learning.loop import TrainingLoop
from touchline.soccer.tasks import Setup, load_task

TASKS = ("keepaway-3v2", "movedownfield-3v2", "breakaway-3v2")
COMPARED = [f"{game}-{size}" for game in ("keepaway", "movedownfield", "breakaway") for size in ("3v2", "5v4")]
RUN_TESTS, TUNED_TESTS = 1000, 10_000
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


def final_score(arena: EmbeddedArena, settings: LearnerSettings, seed: int, games: int) -> float:
    loop = TrainingLoop(arena.setup.task, settings, seed)
    for _ in loop.play(arena, game_seeds(Purpose.TRAINING, seed, games)):
        pass
    return evaluate(arena, loop.learner.final_policy(), game_seeds(Purpose.TESTING, seed, RUN_TESTS)).score_mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=COMPARED, metavar="TASK")
    parser.add_argument("--seeds", type=int, default=10, help="runs for each task; at least 2")
    parser.add_argument("--games", type=int, default=3000, help="of training")
    parser.add_argument("--learner", help="if not the default")
    parser.add_argument("--preset", default="default")
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("an interval needs at least 2 runs")
    settings, seeds = choose_settings(arguments.learner, arguments.preset), FIRST_SEED + np.arange(arguments.seeds)
    print("| task | `tuned` | the learner | its lowest run | its median | CPU seconds a run |\n" + "|---" * 6 + "|")
    for task in arguments.tasks:
        arena = EmbeddedArena(load_task(task), threads=1)
        tuned, started = evaluate(arena, "tuned", testing_seeds(TUNED_TESTS)), time.process_time()
        scores = [final_score(arena, settings, seed, arguments.games) for seed in seeds.tolist()]
        cells = (
            f"{tuned.score_mean:.3f} ± {1.96 * (tuned.score_se or 0):.3f}",
            f"{np.mean(scores):.3f} ± {stats.t.ppf(0.975, len(scores) - 1) * stats.sem(scores):.3f}",
            f"{min(scores):.3f}",
            f"{np.median(scores):.3f}",
            f"{(time.process_time() - started) / len(scores):.1f}",
        )
        print(f"| `{task}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
