"""TSBRL: a batch learner's first samples are made up to a full set with those of the sources that agree with them.

Lazaric, Restelli and Bonarini (2008), "Transfer of samples in batch reinforcement learning".
"""

from typing import ClassVar

import numpy as np
from pydantic import Field

from touchline.core.game import Game
from touchline.learning.functions import Floats, QFunction
from touchline.learning.parts import Parts
from touchline.learning.transfer.games.compliance import Transitions, compliance, excerpts
from touchline.learning.transfer.games.source_games import latest_games
from touchline.learning.transfer.method import Context, Method, Note

_POOL = 2  # each source offers so many times the full set
_GROWTH = 1.5  # samples are drawn anew once the target's own have grown by this factor


class Samples(Method):
    """The sources fill the gap between the target's own samples and `samples`, each in proportion to its compliance.

    States are near within `reach`, a share of each feature's range. Rewards and changes of state agree within
    `tolerance` times their spread.
    """

    options: ClassVar = {"samples": Field(5000, ge=1), "reach": Field(0.1, ge=1e-6), "tolerance": Field(0.5, ge=1e-6)}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._wanted = context.options["samples"]
        self._reach, self._tolerance = context.options["reach"], context.options["tolerance"]
        pairs = zip(context.sources, context.mappings, strict=True)
        self._games = [latest_games(source, mapping, _POOL * self._wanted) for source, mapping in pairs]
        self._pools = [Transitions.of(games) for games in self._games]
        self._own: list[Game] = []
        self._count = 0
        self._history: list[str] = []
        self._draw()

    @property
    def is_watching(self) -> bool:
        return self._count < self._wanted

    def watch(self, game: Game, model: QFunction) -> None:
        for own in game.trajectories:
            if self.is_watching and len(own.action):
                self._own.append(own)
                self._count += len(own.action)

    def parts(self, played: int) -> Parts:
        if not self.is_watching:
            return Parts()
        if self._count > _GROWTH * self._drawn_at:
            self._draw()
        return self._parts

    def notes(self) -> list[Note]:
        return [Note("Samples taken from each source", "\n".join(self._history))]

    def _draw(self) -> None:
        rng, compared = np.random.default_rng([self.context.seed, self._count]), self._compliances()
        total = sum(complies for complies, _ in compared)
        samples, told = [], []
        for source, games, (complies, log_relevance) in zip(self.context.sources, self._games, compared, strict=True):
            count = round((self._wanted - self._count) * complies / total) if total else 0
            # The largest after adding Gumbel noise are a draw by relevance, without replacement.
            chosen = np.zeros(len(log_relevance), np.bool_)
            chosen[np.argsort(-log_relevance - rng.gumbel(size=len(chosen)))[:count]] = True
            samples += excerpts(games, chosen)
            told.append(f"{chosen.sum():,} of {source.name}" + f" (compliance {complies:.2g})" * bool(self._own))
        self._history.append(f"With {self._count:,} of its own: {', '.join(told)}")
        self._parts, self._drawn_at = Parts(samples=samples), self._count

    def _compliances(self) -> list[tuple[float, Floats]]:
        """Each source's compliance, and the logarithm of each of its samples' relevance, exp(−((1 − c) / d)²)."""
        if not self._own:
            return [(1.0, np.zeros(len(pool.action))) for pool in self._pools]
        own, spans = Transitions.of(self._own), self.context.task.ranges()[1]
        rewards = np.concatenate([each.reward for each in (own, *self._pools)])
        changes = np.concatenate([each.change for each in (own, *self._pools)])
        # Distances are root mean squares over the features, so that the options mean the same in any task.
        root = np.sqrt(len(spans))
        units = (
            self._reach * root * spans,
            self._tolerance * float(_spread(rewards)),
            self._tolerance * root * _spread(changes),
        )
        own, compared = own.in_units(*units), []
        for pool in (pool.in_units(*units) for pool in self._pools):
            agreement, distance = compliance(pool, own)
            doubt = (1 - agreement / (agreement.max() or 1.0)) / np.maximum(distance, 1e-6)
            compared.append((float(compliance(own, pool)[0].mean()), -(doubt**2)))
        return compared


def _spread(values: Floats) -> Floats:
    """Each column's mean absolute deviation, which rare jumps swell less than they do a standard deviation; or 1."""
    spread = np.abs(values - values.mean(axis=0)).mean(axis=0)
    return np.where(spread > 0, spread, 1.0)
