"""What the fixed policies and trained ones score against each of the built-in opponents.

    python benchmarks/opponents.py levels [TASK...]
    python benchmarks/opponents.py strong [--games 10000] [--seeds 3] [TASK...]
    python benchmarks/opponents.py ship

`strong` trains runs against those opponents, and tests each run's final policy. `ship` searches for whichever of the
package's thresholds for `tuned` are out of date.
"""

import argparse
import json
from itertools import product

from levels import FIRST_SEED, TASKS, options, testing_seeds, trained, with_error

from touchline.experiments.arenas.embedded import EmbeddedArena, tuning_of
from touchline.experiments.arenas.evaluation import evaluate
from touchline.experiments.arenas.tuning import CYCLES, SHIPPED
from touchline.experiments.run.policies import load_policy
from touchline.soccer.tasks import load_task

NAMES = ("basic", "varied", "strong")
GAMES = ("keepaway", "movedownfield", "breakaway")
USUAL = [
    *product((*TASKS, "breakaway-2v1"), NAMES),
    *((f"{game}-{size}", "varied") for size, game in product(("4v3", "5v4", "7v6"), GAMES)),
    ("breakaway-7v6", "basic"),
]
TESTS = 1000


def levels(arguments: argparse.Namespace) -> None:
    for task, opponents in product(arguments.tasks, NAMES):
        arena = EmbeddedArena(load_task(task, opponents=opponents))
        results = (evaluate(arena, policy, testing_seeds(TESTS)) for policy in ("random", "hand-coded", "tuned"))
        print(f"| `{task}` | `{opponents}` | {' | '.join(map(with_error, results))} |", flush=True)


def strong(arguments: argparse.Namespace) -> None:
    for task, seed in product(arguments.tasks, range(FIRST_SEED, FIRST_SEED + arguments.seeds)):
        setup = load_task(task, opponents="strong")
        with trained(setup, arguments, seed) as run:
            result = evaluate(EmbeddedArena(setup), load_policy(str(run.folder), setup), testing_seeds(TESTS))
        print(f"{task}, seed {seed}: {with_error(result)}", flush=True)


def ship(_: argparse.Namespace) -> None:
    """Users do not wait for these, so the searches on which the manual's comparisons rest are twice as long."""
    rows = []
    for task, opponents in USUAL:
        tuning = tuning_of(load_task(task, opponents=opponents))
        is_compared = opponents == "varied" and task.endswith(("3v2", "5v4"))
        thresholds = tuning.shipped() or tuning.search(CYCLES * (1 + is_compared))
        entry = json.dumps({"task": task, "opponents": opponents, "thresholds": thresholds})
        rows.append(f'  "{tuning.fingerprint}": {entry}')
        print(entry, flush=True)
    SHIPPED.write_text("{\n" + ",\n".join(rows) + "\n}\n")


def main() -> None:
    parts = {part.__name__: part for part in (levels, strong, ship)}
    first = argparse.ArgumentParser(add_help=False)
    first.add_argument("part", choices=parts)
    chosen, others = first.parse_known_args()
    parser = options(__doc__, TASKS)
    parser.add_argument("--seeds", type=int, default=3, help="runs for each task")
    parser.set_defaults(games=10_000)
    parts[chosen.part](parser.parse_args(others))


if __name__ == "__main__":
    main()
