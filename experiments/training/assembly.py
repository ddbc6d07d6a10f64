"""From the files and names that `train` is given to a loop, and to the run's description of itself."""

import hashlib
import platform
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from touchline import __version__
from touchline.experiments import run as files
from touchline.experiments.arenas import ArenaOptions
from touchline.experiments.domains import Domain
from touchline.experiments.run import Manifest, RuleText, RunSettings, SourceText
from touchline.experiments.training.sources import digest, load_sources
from touchline.learning.advice import parse_advice, read_advice
from touchline.learning.advice.printing import format_rule
from touchline.learning.learners import LearnerSettings
from touchline.learning.loop import TrainingLoop
from touchline.learning.transfer import Transfer, make_method, method_classes


class Lesson(NamedTuple):
    loop: TrainingLoop
    manifest: Manifest
    texts: dict[str, str]  # to keep in the run's folder, by file name


def prepare(
    setup: Domain,
    seed: int,
    settings: LearnerSettings,
    arena: ArenaOptions,
    advice: Path | str | None,
    folders: Sequence[Path | str],
    transfer: Transfer | None,
    mapping: Path | str | None,
    options: Mapping[str, Any],
    out: Path | None,
    notify: Callable[[str], None],
) -> Lesson:
    """Read and check all that the user gave, and write nothing."""
    task, texts = setup.task, {}
    if advice is not None:
        texts[files.ADVICE] = read_advice(advice)
        parse_advice(texts[files.ADVICE], task, str(advice))  # so that a mistake shows before skills are learned
    users = texts.get(files.ADVICE)
    mapping_text = None
    if mapping is not None:
        from touchline.learning.transfer.mapping import read_mapping

        mapping_text = read_mapping(mapping)
    transfer = "auto" if transfer is None and folders else transfer
    name = None if transfer is None else "+".join(method_classes(transfer))
    sources = load_sources(folders, out, notify)
    method = make_method(
        transfer,
        task,
        sources,
        seed,
        settings,
        mapping=mapping_text,
        mapping_name=str(mapping),
        advice=users,
        options=options,
    )
    loop = TrainingLoop(task, settings, seed, users, method, str(advice or "the learned advice"))
    if loop.parts.advice:
        texts[files.LEARNED] = loop.parts.advice
    for warning in method.warnings() if method else ():
        notify(f"Warning: {warning}")
    for number, used in enumerate(method.used_mappings() if method else (), 1):
        if used:
            texts[files.MAPPING.replace(".", f"-{number}." if number > 1 else ".")] = used.to_toml()

    manifest = Manifest(
        versions={
            "touchline": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("numpy", "numba", "scipy", "highspy")},
        },
        settings=RunSettings(
            task=task.name,
            task_version=task.version,
            field=setup.field,
            vision=arena.vision_in_force(),
            server=arena.server,
            image=arena.image,
            seed=seed,
            advice_sha256=_sha256(users),
            learner=settings.model_dump(mode="json"),
            learner_name=settings.learner,
            transfer=name,
            transfer_options=dict(options),
            sources_sha256=[digest(source) for source in sources],
            mapping_sha256=_sha256(mapping_text),
        ),
        score_name=task.score_name,
        features=[feature.name for feature in task.features],
        actions=list(task.actions),
        rules=[RuleText(label=r.label, text=format_rule(r, task)) for r in loop.advice.rules] if loop.advice else [],
        sources=[SourceText(name=source.name, task=source.task.name, games=source.played) for source in sources],
    )
    return Lesson(loop, manifest, texts)


def _sha256(text: str | None) -> str | None:
    return None if text is None else hashlib.sha256(text.encode()).hexdigest()
