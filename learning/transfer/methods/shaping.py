"""Autonomous Shaping: what the senses foretold of reward in solved tasks shapes the rewards of a new one.

Konidaris and Barto (2006), "Autonomous shaping: knowledge transfer in reinforcement learning".
"""

from typing import ClassVar

import numpy as np
from pydantic import Field

from touchline.learning.functions import Floats
from touchline.learning.parts import Parts
from touchline.learning.transfer.games.source_games import latest_games, returns, reward_factor
from touchline.learning.transfer.method import Context, Method, Note
from touchline.learning.transfer.parameters import columns

# On senses scaled to their ranges. It shares weight evenly among senses that a mapping fills from one.
_RIDGE = 1e-4


class Shaping(Method):
    """The potential is a linear function of the `senses`, fitted to the returns of each source's last `decisions`."""

    options: ClassVar = {"senses": "all", "decisions": Field(2000, ge=1)}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        task, self._senses = context.task, columns(context.options, "senses", context.task)
        states, values = self._experience(context.options["decisions"])
        spans = task.ranges()[1][self._senses]
        x, y = (states - states.mean(axis=0))[:, self._senses] / spans, values - values.mean()
        fitted = np.linalg.solve(x.T @ x + _RIDGE * len(x) * np.eye(len(spans)), x.T @ y)
        self._explained = 1 - np.var(y - x @ fitted) / np.var(y) if np.var(y) else 0.0
        self._weights = np.zeros(len(task.features))
        self._weights[self._senses] = fitted / spans
        self._offset = values.mean() - states.mean(axis=0) @ self._weights

    def potential(self, states: Floats) -> Floats:
        return states @ self._weights + self._offset

    def parts(self, played: int) -> Parts:
        return Parts(potential=self.potential)

    def notes(self) -> list[Note]:
        terms = [f"{self._weights[i]:+.3g} × {self.context.task.features[i].name}" for i in self._senses]
        title = f"The potential, which explains {self._explained:.0%} of the variance of the sources' returns"
        return [Note(title, "\n".join([f"{self._offset:.3g}", *terms]))]

    def _experience(self, decisions: int) -> tuple[Floats, Floats]:
        """States of all sources, and the reward that followed each. The source values what a cut game had left."""
        states, values = [], []
        for source, mapping in zip(self.context.sources, self.context.mappings, strict=True):
            for game in latest_games(source, mapping, decisions):
                left = 0.0
                if game.truncated:
                    q = mapping.function(source.model, reward_factor(mapping))
                    left = q.q_values(game.last_features[None])[0, list(mapping.covered)].max()
                states.append(game.features)
                values.append(returns(game, self.context.settings, left)[:-1])
        return np.concatenate(states), np.concatenate(values)
