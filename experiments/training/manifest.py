"""A run's description of itself, and the texts that it keeps beside that."""

import hashlib
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from touchline import __version__
from touchline.experiments.run.copies import name_opponents
from touchline.experiments.run.format import ADVICE, LEARNED, MANIFEST, MAPPING, Manifest, RuleText, RunSettings
from touchline.experiments.run.reader import Run
from touchline.experiments.run.storage import write_text
from touchline.experiments.training.assembly import RunConfig
from touchline.experiments.training.sources import StoredSource
from touchline.learning.advice.printing import format_rule
from touchline.learning.loop import TrainingLoop
from touchline.learning.transfer import method_classes


def describe(config: RunConfig, loop: TrainingLoop, sources: Sequence[StoredSource], games: int) -> Manifest:
    """The manifest of the first of the config's roles, whose loop this is."""
    domain, task = config.domain, config.domain.task
    opponents, copies = name_opponents(domain)
    return Manifest(
        versions={
            "touchline": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("numpy", "numba", "scipy", "highspy")},
        },
        settings=RunSettings(
            task=task.name,
            task_version=task.version,
            field=config.domain.field,
            physics=dict(config.domain.physics),
            vision=config.arena.vision,
            server=config.arena.server,
            image=config.arena.image,
            seed=config.seed,
            advice_sha256=_sha256(config.advice),
            learner=config.settings.model_dump(mode="json"),
            learner_name=config.settings.learner,
            transfer="+".join(method_classes(config.transfer)) if config.transfer else None,
            transfer_options=dict(config.transfer_options),
            sources_sha256=[source.digest for source in sources],
            mapping_sha256=_sha256(config.mapping),
            role="+".join(domain.playing) if task.role or len(domain.playing) > 1 or config.rivals else None,
            self_play="+".join(config.rivals) or None,
            opponents=opponents,
        ),
        score_name=task.score_name,
        lower_is_better=task.lower_is_better,
        features=[feature.name for feature in task.features],
        actions=list(task.actions),
        rules=[RuleText(label=r.label, text=format_rule(r, task)) for r in loop.advice.rules] if loop.advice else [],
        sources=[source.text for source in sources],
        games=games,
        mapping=config.mapping,
        opponents={name: copy.origin for name, copy in copies.items()},
    )


def keep_description(folder: Path, manifest: Manifest, config: RunConfig, loop: TrainingLoop) -> Run:
    """Write a run's manifest, with its advice and its mappings."""
    folder.mkdir(parents=True, exist_ok=True)
    texts = {
        MANIFEST: manifest.model_dump_json(indent=2) + "\n",
        ADVICE: config.advice,
        LEARNED: loop.parts.advice or None,
    }
    for number, used in enumerate(loop.method.used_mappings() if loop.method else (), 1):
        name = MAPPING.replace(".", f"-{number}." if number > 1 else ".")
        # A mapping is there to be edited, so it is written only once.
        texts[name] = used.to_toml() if used and not (folder / name).exists() else None
    for name, text in texts.items():
        if text is not None:
            write_text(folder / name, text)
    return Run(folder)


def _sha256(text: str | None) -> str | None:
    return None if text is None else hashlib.sha256(text.encode()).hexdigest()
