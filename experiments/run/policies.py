"""From what a user gives as `--policy` to something that an arena can play."""

from collections.abc import Callable
from pathlib import Path

from touchline.core.errors import InputError
from touchline.core.plugins import blaming, is_plugin
from touchline.core.policy import AnyPolicy
from touchline.experiments.domains import Domain
from touchline.experiments.run.format import ADVICE, LEARNED
from touchline.experiments.run.reader import Run, find_run
from touchline.learning.advising import advice_policy
from touchline.learning.fixed import BY_ADVICE, users_policy
from touchline.learning.functions import unnest
from touchline.learning.learners import learner_class
from touchline.learning.parts import Parts
from touchline.learning.rules import Advice

Notify = Callable[[str], None]


def load_policy(name: str, setup: Domain, notify: Notify = lambda _: None, vision: str | None = None) -> AnyPolicy:
    """One of the task's fixed policies, a user's `module:Name`, a file of advice, or the final policy of a run.

    `notify` is told how a run's conditions differ from those of `setup` and `vision`.
    """
    if name and name not in setup.policies and Path(name).is_dir():
        _compare(Run(name), setup, notify, vision)
        return final_policy(Run(name), setup)
    if fixed_policy(name, setup) == BY_ADVICE:
        return advice_policy(policy_advice(name, setup, notify) or Advice(setup.task))
    return users_policy(name) if is_plugin(name) else name


def fixed_policy(name: str, setup: Domain) -> str:
    """A policy that is not a run's, as the `fixed` learner's setting spells it."""
    if name in setup.policies or is_plugin(name):
        return name
    if _is_advice(name):
        return BY_ADVICE
    ways = f"{', '.join(setup.policies)}, a file of advice, module:function"
    if find_run(name):
        raise InputError(f"{name} is a run, which is for play --policy or train --from. Here give one of: {ways}.")
    raise InputError(
        f"{name!r} is neither a policy of {setup.task.name} nor a folder. Give {ways} or a folder that train wrote."
    )


def final_policy(run: Run, setup: Domain) -> AnyPolicy:
    """The greedy policy of a run's Q-function, or else that of its learner, whose module is then imported."""
    if function := run.function():
        return function.policy()
    settings, advice = run.learner_settings(), policy_advice(str(run.folder.absolute()), setup)
    with blaming(settings.author):
        learner = learner_class(settings.learner)(setup.task, settings, run.manifest.settings.seed, advice, Parts())
        learner.restore(unnest("learner", run.model_arrays()))
        return learner.final_policy()


def policy_advice(name: str, setup: Domain, notify: Notify = lambda _: None) -> Advice | None:
    """The advice that a policy which `load_policy` accepts follows, or was trained with, if any."""
    run = None if name in setup.policies else find_run(name)
    if not (run.manifest.rules if run else name not in setup.policies and _is_advice(name)):
        return None
    # Other policies start sooner without the parser.
    from touchline.learning.advice import parse_advice, read_advice
    from touchline.learning.loop import join_advice

    text = join_advice(run.advice(), run.advice(LEARNED) or "") if run else read_advice(name)
    advice, warnings = parse_advice(text, setup.task, str(run.folder / ADVICE) if run else name)
    for warning in warnings:
        notify(f"Warning: {warning}")
    return advice


def _is_advice(name: str) -> bool:
    return name.endswith(".advice") or Path(name).is_file()


def _compare(run: Run, setup: Domain, notify: Notify, vision: str | None) -> None:
    """Refuse a run that cannot play this task, and say how else its conditions differed."""
    name, task, trained = run.folder, setup.task, run.manifest.settings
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
    if trained.physics != setup.physics:
        then, now = (
            " ".join(f"--set {option}={value}" for option, value in physics.items()) or "the task's own physics"
            for physics in (trained.physics, setup.physics)
        )
        notify(f"{name} was trained with {then}, and plays here with {now}.")
