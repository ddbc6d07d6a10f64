"""A run's description of itself, and the texts that it keeps beside that."""

import hashlib
import platform
from collections.abc import Sequence
from importlib.metadata import version

from touchline import __version__
from touchline.experiments.run.format import ADVICE, LEARNED, MAPPING, Manifest, RuleText, RunSettings
from touchline.experiments.training.assembly import RunConfig
from touchline.experiments.training.sources import StoredSource
from touchline.learning.advice.printing import format_rule
from touchline.learning.loop import TrainingLoop
from touchline.learning.transfer import method_classes


def describe(config: RunConfig, loop: TrainingLoop, sources: Sequence[StoredSource], games: int) -> Manifest:
    task = config.domain.task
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
            opponents=list(config.domain.opponents),
        ),
        score_name=task.score_name,
        features=[feature.name for feature in task.features],
        actions=list(task.actions),
        rules=[RuleText(label=r.label, text=format_rule(r, task)) for r in loop.advice.rules] if loop.advice else [],
        sources=[source.text for source in sources],
        games=games,
        mapping=config.mapping,
    )


def kept_texts(config: RunConfig, loop: TrainingLoop) -> dict[str, str]:
    """The advice and the mappings, by the names of their files."""
    texts = {ADVICE: config.advice, LEARNED: loop.parts.advice or None}
    for number, used in enumerate(loop.method.used_mappings() if loop.method else (), 1):
        texts[MAPPING.replace(".", f"-{number}." if number > 1 else ".")] = used.to_toml() if used else None
    return {name: text for name, text in texts.items() if text is not None}


def _sha256(text: str | None) -> str | None:
    return None if text is None else hashlib.sha256(text.encode()).hexdigest()
