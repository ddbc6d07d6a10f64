"""The one place where a run is put together, for `train` and for a study alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from touchline.experiments.arenas import ArenaOptions
from touchline.experiments.domains import Domain
from touchline.learning.advice import parse_advice
from touchline.learning.learners import LearnerSettings
from touchline.learning.loop import TrainingLoop
from touchline.learning.transfer import Transfer, make_method
from touchline.learning.transfer.method import Source


@dataclass(frozen=True)
class RunConfig:
    """With its sources, all that decides a run's games."""

    domain: Domain
    settings: LearnerSettings
    seed: int
    arena: ArenaOptions
    advice: str | None = None  # a text
    transfer: Transfer | None = None
    mapping: str | None = None  # a TOML text, or a way to learn one
    transfer_options: Mapping[str, Any] = field(default_factory=dict)
    # What messages call the two texts.
    advice_name: str = "advice"
    mapping_name: str = "mapping"

    def assemble(self, sources: Sequence[Source]) -> TrainingLoop:
        """The learner with its advice and its transfer method, before the first game."""
        task = self.domain.task
        parse = cache(lambda text: parse_advice(text, task, self.advice_name))
        if self.advice:
            parse(self.advice)  # so that a mistake shows before a method spends time on its sources
        method = make_method(
            self.transfer,
            task,
            sources,
            self.seed,
            self.settings,
            mapping=self.mapping,
            mapping_name=self.mapping_name,
            advice=self.advice,
            options=self.transfer_options,
        )
        return TrainingLoop(task, self.settings, self.seed, self.advice, method, parse)
