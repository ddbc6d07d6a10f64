"""The fitted learner against Sarsa, the paper's preset and the hand-coded policy, or against itself with parts removed.

    python benchmarks/learners.py [--runs 25] [--jobs N] [--out DIR] [--paper STUDY] [--ablations]

A level is the mean score of the last 250 games, exploration included. The two study files beside this one name the
opponents and the presets. Finished runs are kept in --out, with a report, so the command can be repeated.
"""

import argparse
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

from touchline.core.errors import InputError, TouchlineError
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.report.curves import Floats
from touchline.experiments.study.design import design_study
from touchline.experiments.study.folder import StudyFolder
from touchline.experiments.study.jobs import Job
from touchline.experiments.study.results import Arm, Results, read_results
from touchline.experiments.study.runner import run_study
from touchline.soccer.tasks import load_task

LAST = 250


def figure(samples: Floats) -> str:
    digits = 3 if abs(samples.mean()) < 1 else 1
    return f"{samples.mean():.{digits}f}" + (f" ± {stats.sem(samples):.{digits}f}" if len(samples) > 1 else "")


def level(arm: Arm, games: int | None = None) -> Floats:
    return arm.scores[:, :games][:, -LAST:].mean(axis=1)


def show_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def show_header(*cells: str) -> None:
    show_row(*cells)
    print("|" + "---|" * len(cells))


def show_learners(results: Results, borrowed: Mapping[str, Arm]) -> None:
    show_header("task", "learner", "runs", "level at 750", "at 1,500", "at the end", "CPU seconds a run")
    for scenario in results.scenarios:
        arms = scenario.arms
        paper = borrowed.get(scenario.task, arms["paper"])
        for name, arm in {"fitted": arms["baseline"], "sarsa": arms["sarsa"], "paper": paper}.items():
            levels = [figure(level(arm, games)) for games in (750, 1500, None)]
            seconds = np.mean([trial.seconds for trial in arm.trials])
            show_row(f"`{scenario.task}`", f"`{name}`", str(len(arm.trials)), *levels, f"{seconds:.1f}")
        games = EmbeddedArena(load_task(scenario.task, opponents="basic")).play(
            "hand-coded", game_seeds(Purpose.TESTING, 1000, 2000)
        )
        show_row(f"`{scenario.task}`", "`hand-coded`", *[""] * 3, figure(np.array([g.score for g in games])), "")


def show_ablations(results: Results) -> None:
    """Each cell is the mean score over the whole of the runs."""
    show_header("", *(f"`{scenario.task}`" for scenario in results.scenarios))
    for name in results.scenarios[0].arms:
        show_row(name, *(figure(scenario.arms[name].scores.mean(axis=1)) for scenario in results.scenarios))


def borrow(study: Path, jobs: list[Job]) -> dict[str, Arm]:
    """For each task, a finished arm of another study that was run just as our `paper` arm would be."""
    wanted = [job.terms for job in jobs if job.plan.preset == "paper"]
    arms = [arm for scenario in read_results(StudyFolder(study)).scenarios for arm in scenario.arms.values()]
    found = {arm.terms["task"]: arm for arm in arms if arm.terms in wanted and len(arm.trials) == arm.planned}
    if not found:
        raise InputError(f"{study} holds no finished runs of the paper's preset on these tasks. Leave --paper out.")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=25)
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    parser.add_argument("--out", type=Path, help="by default runs/learners, or runs/ablations")
    parser.add_argument("--paper", type=Path, help="a finished `touchline study paper`, whose baselines are reused")
    parser.add_argument("--ablations", action="store_true")
    arguments = parser.parse_args()
    name = "ablations" if arguments.ablations else "learners"
    out = arguments.out or Path("runs", name)
    design = design_study(Path(__file__).with_name(f"{name}.toml"), runs=arguments.runs)
    borrowed = borrow(arguments.paper, design.jobs) if arguments.paper else {}
    jobs = [job for job in design.jobs if job.plan.preset != "paper" or job.plan.task not in borrowed]
    run_study(replace(design, jobs=jobs), out, jobs=arguments.jobs, revise=True)
    results = read_results(StudyFolder(out))
    if arguments.ablations:
        show_ablations(results)
    else:
        show_learners(results, borrowed)


if __name__ == "__main__":
    try:
        main()
    except TouchlineError as error:
        sys.exit(str(error))
