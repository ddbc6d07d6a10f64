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
    role: Annotated[
        str | None,
        typer.Option(
            "--role", metavar="ROLE", help="The role that the rules are for, if not one like the run's first."
        ),
    ] = None,
    field: options.Field = None,
    as_json: options.Json = False,
) -> None:
    """Learn a run's skills, and print them as a file that --advice takes."""
    from touchline.experiments.domains import load_domain
    from touchline.experiments.run import Run
    from touchline.experiments.training.sources import load_source
    from touchline.learning.transfer.clauses.skills import describe, format_skills, learn_skills, require_rules
    from touchline.learning.transfer.mapping import MAPPING_METHODS, derive_mapping, parse_mapping, read_mapping
    from touchline.soccer.tasks import Setup

    text = None if mapping is None else read_mapping(mapping)
    if text in MAPPING_METHODS:
        raise InputError(f"--mapping {text} is for train. Give a file, or leave it out for a derived mapping.")
    first = Run(run).task()
    domain = load_domain(task or first.name, field, role=role)
    if role is None and isinstance(domain, Setup):
        alike = [one for one in domain.deciding_roles if domain.task_of(one).role == first.role]
        domain = domain.played_by(*alike or domain.playing)
    source = load_source(run, domain.task.role)
    target = source.task if task is field is role is None else domain.task
    if text is None:
        correspondence = derive_mapping(source.task, target)
    else:
        correspondence = parse_mapping(text, source.task, target, str(mapping))
    learned = learn_skills(source, correspondence)
    require_rules(learned, source)
    text = format_skills(learned, source, correspondence)
    figures = {"source": source.task.name, "task": target.name, "advice": text, "skills": list(map(describe, learned))}
    print_result(text, figures, as_json=as_json)
