"""A learner of your own: an evolution strategy, which has no Q-function and learns from each game's score alone.

touchline train breakaway-2v1 --learner touchline.examples.evolution:Evolution
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from touchline.core.game import Floats, Game
from touchline.core.policy import Policy
from touchline.learning.learners import Learner, LearnerSettings


class Settings(LearnerSettings):
    noise: float = Field(default=0.5, gt=0)  # how far each game's weights stray from the mean
    rate: float = Field(default=1.0, gt=0)  # how far the mean moves towards the better games


class Evolution(Learner):
    """Each game is played by the mean weights plus noise, and the mean moves towards the noise that scored well."""

    presets: ClassVar = {"default": Settings()}
    takes = ("start",)  # of what a transfer method can hand over

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.step = 1  # each game has a policy of its own
        self.scores: list[float] = []
        self.low = np.array([feature.low for feature in self.task.features])
        self.high = np.array([feature.high for feature in self.task.features])
        self.weights = np.zeros((len(self.low) + 1, len(self.task.actions)))
        if self.parts.start:
            # Begin with the linear policy that is nearest to the source's, in states drawn at random.
            states = np.random.default_rng(self.seed).uniform(self.low, self.high, (2000, len(self.low)))
            values = self.parts.start.q_values(states)
            advantages = values - values.mean(axis=1, keepdims=True)
            self.weights = np.linalg.lstsq(self.inputs(states), advantages / (advantages.std() or 1), rcond=None)[0]

    def inputs(self, states: Floats) -> Floats:
        """The features, scaled to run from -1 to 1, and a constant."""
        return np.column_stack([2 * (states - self.low) / (self.high - self.low) - 1, np.ones(len(states))])

    def noise(self, game: int) -> Floats:
        """It follows from the seed and the game's number, so `learn` can draw it again, even in a resumed run."""
        return self.settings.noise * np.random.default_rng([self.seed, game]).standard_normal(self.weights.shape)

    def greedy(self, weights: Floats) -> Policy:
        return lambda features: int((self.inputs(features[None]) @ weights).argmax())

    def policy(self) -> Policy:
        return self.greedy(self.weights + self.noise(self.games))

    def final_policy(self) -> Policy:
        return self.greedy(self.weights)

    def learn(self, games: Sequence[Game]) -> None:
        self.games += len(games)
        self.scores += [self.task.sign * game.score for game in games]  # defenders want a low score
        if len(self.scores) == self.settings.batch_games:
            scores, self.scores = np.array(self.scores), []
            merits = (scores - scores.mean()) / (scores.std() or 1)
            noises = [self.noise(game) for game in range(self.games - len(scores), self.games)]
            self.weights = self.weights + self.settings.rate * np.tensordot(merits, noises, 1) / len(scores)

    def to_arrays(self) -> dict[str, Any]:
        return {"weights": self.weights, "games": self.games, "scores": self.scores}

    def restore(self, arrays: Any) -> None:
        self.weights, self.games, self.scores = arrays["weights"], int(arrays["games"]), arrays["scores"].tolist()
