"""From what a user gives as `--policy` to something that an arena can play."""

from collections.abc import Callable
from pathlib import Path

from touchline.core.errors import InputError
from touchline.core.policy import AnyPolicy
from touchline.experiments.domains import Domain
from touchline.learning.rules import Advice


def load_policy(
    name: str, setup: Domain, notify: Callable[[str], None] = lambda _: None, vision: str | None = None
) -> AnyPolicy:
    """One of the task's fixed policies, or the greedy policy of the run in the folder of that name.

    `notify` is told how the run's conditions differ from those of `setup` and `vision`.
    """
    if name in setup.policies:
        return name
    task = setup.task
    if not name or not Path(name).is_dir():
        raise InputError(
            f"{name!r} is neither a policy of {task.name} nor a folder. "
            f"Give {', '.join(setup.policies)} or a folder that train wrote."
        )

    from touchline.experiments.run import Run  # fixed policies start sooner without it

    run = Run(name)
    trained = run.manifest.settings
    if trained.task != task.name:
        raise InputError(
            f"{name} was trained on {trained.task}, so it cannot play {task.name}. "
            f"Play {trained.task} with it, or train on {task.name}."
        )
    if (run.manifest.features, run.manifest.actions) != ([f.name for f in task.features], list(task.actions)):
        raise InputError(
            f"{name} was trained on version {trained.task_version} of {task.name}, whose features or actions differ "
            f"from today's. Train again, or play it with touchline {run.manifest.versions.get('touchline')}."
        )
    if trained.task_version != task.version:
        notify(f"{name} was trained on version {trained.task_version} of the task, and this is {task.version}.")
    if trained.field != setup.field:
        notify(f"{name} was trained with --field {trained.field:g}, and plays here on {setup.field:g} m.")
    if vision not in (None, trained.vision):
        notify(f"{name} was trained with --vision {trained.vision}, and plays here with {vision}.")
    return run.model().policy()


def policy_advice(name: str, setup: Domain) -> Advice | None:
    """The advice that a policy which `load_policy` accepts was trained with, if any."""
    from touchline.experiments.run import ADVICE, LEARNED, WRITE_AGAIN, Run
    from touchline.experiments.run.storage import reading
    from touchline.learning.advice import parse_advice
    from touchline.learning.loop import join_advice

    if name in setup.policies or not Run(name).manifest.rules:
        return None
    path, learned = Path(name, ADVICE), Path(name, LEARNED)
    with reading(path, WRITE_AGAIN):
        users = path.read_text(encoding="utf-8") if Run(name).manifest.settings.advice_sha256 else None
    with reading(learned, WRITE_AGAIN):
        text = join_advice(users, learned.read_text(encoding="utf-8") if learned.exists() else "")
    return parse_advice(text, setup.task, str(path)).advice
