"""`touchline skills`: learn first-order rules from a run, and print them as advice."""

from pathlib import Path
from typing import Annotated

import typer

from touchline.core.errors import InputError
from touchline.scripts import options
from touchline.scripts.output import print_result


def skills(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder that train wrote.")],
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help="The task that the rules are for, if not the run's.")
    ] = None,
    mapping: Annotated[
        str | None, typer.Option(metavar="FILE", help="How the two tasks correspond. By default it is derived.")
    ] = None,
    field: options.Field = None,
    as_json: options.Json = False,
) -> None:
    """Learn a run's skills, and print them as a file that --advice takes."""
    from touchline.experiments.domains import load_domain
    from touchline.experiments.training.sources import load_source
    from touchline.learning.transfer.clauses.skills import describe, format_skills, learn_skills, require_rules
    from touchline.learning.transfer.mapping import WAYS, derive_mapping, parse_mapping, read_mapping

    text = None if mapping is None else read_mapping(mapping)
    if text in WAYS:
        raise InputError(f"--mapping {text} is for train. Give a file, or leave it out for a derived mapping.")
    source = load_source(run)
    target = source.task if task is None and field is None else load_domain(task or source.task.name, field).task
    if text is None:
        correspondence = derive_mapping(source.task, target)
    else:
        correspondence = parse_mapping(text, source.task, target, str(mapping))
    learned = learn_skills(source, correspondence)
    require_rules(learned, source)
    text = format_skills(learned, source, correspondence)
    figures = {"source": source.task.name, "task": target.name, "advice": text, "skills": list(map(describe, learned))}
    print_result(text, figures, as_json=as_json)
