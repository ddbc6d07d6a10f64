"""What `--transfer auto` does with bad sources: how much they cost, and whether it finds a good one among them.

python benchmarks/auto.py [--runs 25] [--games 1000] [--seed 1000]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np

from touchline.experiments.training.plan import Plan, run_plan
from touchline.learning.transfer.method import Source

PAIRS = {
    "breakaway-2v1": "breakaway-3v2",
    "movedownfield-3v2": "movedownfield-4v3",
    "keepaway-3v2": "keepaway-4v3",
}
SOURCE_RUNS = 5
LAST_JUDGEMENT = 200


def library(task: str, games: int, seed: int) -> list[Source]:
    """A good source, then four bad ones."""
    good, novice = (
        run_plan(Plan(task=task, opponents=["basic"], games=n, seed=seed), keep=True).source for n in (games, 1)
    )
    model, rng = good.model, np.random.default_rng(seed)
    curves = model.weights.reshape(len(model.actions), model.inputs, -1)
    sabotaged = {
        "negated": replace(model, weights=-model.weights, offsets=-model.offsets),
        "with its features shuffled": replace(model, weights=rng.permutation(curves, axis=1).reshape(len(curves), -1)),
        "of noise": replace(model, weights=rng.normal(0, model.weights.std(), model.weights.shape)),
    }
    bad = [replace(good, name=name, function=spoilt) for name, spoilt in sabotaged.items()]
    return [replace(good, name="good"), *bad, replace(novice, name="untrained")]


def trial(task: str, games: int, seed: int, sources: list[Source]) -> list[float]:
    """The areas with no source, with one bad source and with all four; and whether the good one was chosen."""
    plan = Plan(task=task, opponents=["basic"], games=games, seed=seed, transfer="auto")
    areas = [
        run_plan(plan.model_copy(update={"transfer": "auto" if given else None}), given).scores.sum()
        for given in ([], [sources[1 + seed % 4]], sources[1:])
    ]
    shuffled = [sources[i] for i in np.random.default_rng(seed).permutation(len(sources))]
    notes = run_plan(plan.model_copy(update={"games": LAST_JUDGEMENT}), shuffled).notes
    decisions = [note.title for note in notes if note.title.startswith("After") and "kept" not in note.title]
    return [*areas, decisions[-1].endswith("chose good")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"runs": 25, "games": 1000, "seed": 1000, "jobs": None}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    print("| target | area with one bad source | with four | the good one of five chosen |\n|---|---|---|---|")
    with ProcessPoolExecutor(given.jobs) as pool:
        for source, target in PAIRS.items():
            seeds = range(given.seed + given.runs, given.seed + given.runs + min(SOURCE_RUNS, given.runs))
            libraries = [job.result() for job in [pool.submit(library, source, given.games, seed) for seed in seeds]]
            jobs = [
                pool.submit(trial, target, given.games, given.seed + run, libraries[run % len(libraries)])
                for run in range(given.runs)
            ]
            results = np.array([job.result() for job in jobs])
            changes = (results[:, 1:3] - results[:, :1]) / results[:, 0].mean()
            errors = changes.std(axis=0, ddof=1) / np.sqrt(given.runs)
            costs = " | ".join(f"{c:+.1%} ± {e:.1%}" for c, e in zip(changes.mean(axis=0), errors, strict=True))
            print(f"| `{target}` | {costs} | {results[:, 3].sum():.0f} of {given.runs} |", flush=True)


if __name__ == "__main__":
    main()
