"""`touchline advice`: check an advice file, show what a learner would get from it, and measure what that is worth."""

from pathlib import Path
from typing import Annotated, Any

import typer

from touchline.core.errors import InputError
from touchline.scripts import options
from touchline.scripts.output import notify, print_result


def advice(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="An advice file, or an example such as appendix, harmful or defence."),
    ],
    task: Annotated[str, typer.Option("--task", metavar="TASK", help="The task to advise on, such as breakaway-3v2.")],
    games: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=1_000_000, help="Sample games (200, or 0 for none), or with --effect a run's games."
        ),
    ] = None,
    policy: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|RUN", help="Who plays the sample, if not hand-coded. A run shows where it disagrees."
        ),
    ] = None,
    suggest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the advice with the thresholds that this run suggests.")
    ] = None,
    effect: Annotated[
        bool, typer.Option("--effect", help="Train with and without each rule, and give each one's gain.")
    ] = False,
    runs: Annotated[
        int | None, typer.Option(metavar="N", min=2, max=1000, help="With --effect: the runs without each rule.")
    ] = None,
    learner: Annotated[str | None, typer.Option(metavar="NAME", help="With --effect: the learner.")] = None,
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="With --effect: the learner's settings.")] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=4096, help="With --effect: runs at a time, if not one a core.")
    ] = None,
    seed: options.Seed = 0,
    role: options.Role = None,
    opponents: options.Opponents = None,
    field: options.Field = None,
    vision: options.Vision = "noisy",
    as_json: options.Json = False,
) -> None:
    """Check advice and show how often each rule fires, or measure whether each rule helps."""
    from touchline.experiments.domains import load_domain

    domain = load_domain(task, field, role=role, opponents=opponents)
    if len(domain.playing) > 1 and not effect:
        notify(f"These are the rules of the {domain.role}. Give --role {domain.playing[1]} for that role's.")
    training = _given(runs=runs, learner=learner, preset=preset, jobs=jobs)
    if effect:
        from touchline.experiments.advice.effect import measure_effect
        from touchline.scripts.progress import JobProgress

        for option in _given(policy=policy, suggest=suggest):
            raise InputError(f"--effect trains its own runs, so it takes no --{option}. Give those in two commands.")
        keys = _given(games=games, role=role, opponents=opponents, field=field) | training
        found = measure_effect(file, task, seed=seed, vision=vision, notify=notify, progress=JobProgress, **keys)
        print_result(str(found), found.figures(), as_json=as_json)
        return

    from touchline.experiments.advice.review import Review
    from touchline.experiments.run.storage import write_text

    for option in training:
        raise InputError(f"--{option} is for the training that --effect does. Add that, or leave it out.")
    if suggest and suggest.exists():
        raise InputError(f"{suggest} is already there. Give --suggest a new file, so that no advice is lost.")
    review = Review(file, domain, policy, seed=seed, vision=vision, notify=notify, **_given(games=games))
    if suggest:
        write_text(suggest, review.suggest())
        notify(f"Wrote {suggest}. Check it with --effect.")
    print_result(str(review), review.figures, as_json=as_json)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
