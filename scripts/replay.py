"""`touchline replay`: summarise logs, export their events and features, and write a page that plays one."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from touchline.core.errors import InputError
from touchline.scripts import options
from touchline.scripts.output import notify, print_result

if TYPE_CHECKING:
    from touchline.learning.functions import QFunction
    from touchline.soccer.tasks import Setup

_HTML, _CSV = (".html", ".htm"), (".csv", ".txt")

Logs = Annotated[
    list[Path],
    typer.Argument(
        metavar="LOG...", help=".rcg, .rcl, .kwy or .hfo logs, gzipped or not, or folders.", show_default=False
    ),
]
Html = Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Write a page that plays the game.")]
Events = Annotated[Path | None, typer.Option("--events", metavar="FILE.csv", help="Write passes, shots and the like.")]
Task = Annotated[
    str | None, typer.Option("--task", metavar="TASK", help="The task that was played, if the log does not show it.")
]
Features = Annotated[
    Path | None, typer.Option("--features", metavar="FILE.csv", help="Write the task's features at each decision.")
]
Policy = Annotated[
    str | None, typer.Option("--policy", metavar="RUN", help="Add this run's Q-values and choices to the features.")
]


def replay(
    logs: Logs,
    html: Html = None,
    events: Events = None,
    task: Task = None,
    field: options.Field = None,
    features: Features = None,
    policy: Policy = None,
    as_json: options.Json = False,
) -> None:
    """Summarise game logs, export their events and features, or write a page that plays one."""
    from touchline.experiments.run.storage import write_text, writing
    from touchline.replay import tables
    from touchline.replay.features import find_states
    from touchline.replay.printing import describe_log, describe_logs
    from touchline.replay.sources import open_replays
    from touchline.replay.summary import combine, summarise
    from touchline.soccer.tasks import load_task

    if policy is not None and features is None:
        raise InputError("--policy adds Q-values to the file of features. Give --features FILE.csv too.")
    if task is not None:
        load_task(task, field)
    _check_outputs([path for path in (html, events, features) if path])
    for path, suffixes in ((html, _HTML), (events, _CSV), (features, _CSV)):
        if path and path.suffix.lower() not in ("", *suffixes):
            kind = suffixes[0][1:].upper()
            raise InputError(f"{path} would hold {kind}, not {path.suffix}. Name it {path.with_suffix(suffixes[0])}.")

    summaries, shown, setup, model = [], None, None, None
    with ExitStack() as outputs:
        events_file, features_file = (path and outputs.enter_context(writing(path)) for path in (events, features))
        if events_file:
            events_file.write(tables.to_csv([tables.EVENT_COLUMNS]))
        for found in open_replays(logs, task, field, notify):
            name, analysis = str(found.path), found.analysis
            summaries.append({"log": name} | summarise(analysis))
            for note in summaries[-1]["notes"]:
                notify(f"{name}: {note}")
            if events_file:
                events_file.write(tables.to_csv(tables.event_rows(name, analysis)))
            if not len(analysis.log.frames):
                continue
            if html:
                if shown:
                    raise InputError(f"A page plays one game log, but here are {shown.path} and {name}. Give one.")
                shown = found
            if features_file:
                if analysis.setup is None:
                    raise InputError(f"{name} does not show which task was played, if any. Give --task.")
                if setup is None:
                    setup = analysis.setup
                    model = None if policy is None else _load_model(policy, setup)
                    features_file.write(tables.to_csv([tables.feature_columns(setup.task, model is not None)]))
                if analysis.setup.task.name != setup.task.name:
                    both = f"{setup.task.name} and {analysis.setup.task.name}"
                    raise InputError(f"These logs are of {both}, whose features differ. Give those of one task.")
                states = find_states(analysis, found.decisions)
                q_values = model.q_values(states.features) if model else None
                features_file.write(tables.to_csv(tables.feature_rows(name, analysis, states, q_values)))
        if (html and not shown) or (features and not setup):
            raise InputError(f"--{'html' if html else 'features'} needs a game log (.rcg) with frames in it.")
        if html and shown:
            from touchline.replay.page import render_page

            write_text(html, render_page(shown.analysis, shown.decisions, shown.path.name))

    if len(summaries) == 1:
        print_result(describe_log(summaries[0]), summaries[0], as_json=as_json)
    else:
        print_result(describe_logs(summaries), combine(summaries), as_json=as_json)


def _check_outputs(outputs: Sequence[Path]) -> None:
    """An option whose file was forgotten takes the first log in its place, and must not write over it."""
    from touchline.replay.sources import is_log

    for path in outputs:
        if is_log(path):
            raise InputError(f"{path} is a log, or is named like one. Give another file to write to.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it is not an ordinary file. Give a file's name.")
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("Two options would write the same file. Give each its own.")


def _load_model(run: str, setup: "Setup") -> "QFunction":
    from touchline.experiments.run import Run
    from touchline.experiments.run.policies import load_policy

    if run in setup.policies or not Path(run).is_dir():
        raise InputError(f"{run!r} has no Q-values. Give --policy a folder that train wrote.")
    load_policy(run, setup, notify)  # refuses a run of another task
    return Run(run).model()
