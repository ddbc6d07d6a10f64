"""Fitted Q-iteration: after a batch, back up the remembered decisions a few times and regress on their returns."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from touchline.core.game import Agent, Game
from touchline.core.policy import CompiledPolicy
from touchline.core.streams import Streams
from touchline.core.task import Task
from touchline.learning.advising import advice_bias, with_indicators
from touchline.learning.fitted.curves import Waves, blend, project
from touchline.learning.fitted.memory import Memory
from touchline.learning.fitted.ridge import Ridge
from touchline.learning.fitted.settings import FittedSettings
from touchline.learning.fitted.sharing import priors
from touchline.learning.functions import Arrays, Floats, Guide, nest, unnest
from touchline.learning.functions.acting import choose
from touchline.learning.functions.linear import Model
from touchline.learning.learners import NO_ACTION, Learner
from touchline.learning.parts import Parts, Preferences
from touchline.learning.rules import Advice

_LEAST_SPREAD = 0.05  # of the range of values
_LONGEST_WAIT = 20  # batches between fits
# A longer game has more chances to go astray: beyond so many decisions the temperature falls as this power of them.
_SHORT_GAME, _LENGTH_POWER = 4, 0.25
_LASTING_PATIENCE = 0.2  # the share of it that never cools
_PREFERENCE_STATES = 2000


class FittedLearner(Learner):
    """Its model is the sum of its values and a bias, which holds advice, preferences and a taste for quick actions.

    Values are of the policy that the bias steers, so what was good in advice stays in them when it has gone.
    """

    presets: ClassVar = {"default": FittedSettings()}
    epsilon = 0.0  # it explores by temperature
    model: Model

    def __init__(
        self, task: Task, settings: FittedSettings, seed: int, advice: Advice | None = None, parts: Parts | None = None
    ) -> None:
        self.task, self.settings, self.seed, self.parts = task, settings, seed, parts or Parts()
        self.step = settings.batch_games
        self._margin = settings.margin * task.value_range
        advice = advice or Advice(task)
        rules = [replace(rule, beta=max(rule.beta or 0, self._margin)) if rule.over else rule for rule in advice.rules]
        self.advice = with_indicators(advice)
        self._blank = blank = Model.untrained(self.advice, smooth=True)
        self._advised = advice_bias(blank, replace(advice, rules=tuple(rules)), self._margin)
        self._priors = priors(blank, settings)
        self._start, self._prior = (project(q, blank) if q else blank for q in (self.parts.start, self.parts.prior))

        self._memory = Memory.endings(np.empty((0, blank.inputs)), NO_ACTION, np.empty(0))
        self._unfiled: list[Game] = []
        self._values, self._preferred = blend(self._prior, 1, self._start), blank
        self._spread, self._length = _LEAST_SPREAD * task.value_range, 1.0
        self._slowness = np.zeros(len(task.actions))
        self._fitted_at = 0
        self._publish()

    def policy(self) -> CompiledPolicy:
        warmth = self._warmth() * min(_SHORT_GAME / self._length, 1) ** _LENGTH_POWER
        return self.model.softmax(self.settings.temperature * self._spread * warmth)

    def _warmth(self) -> float:
        return 1 / (1 + self.games / self.settings.cooling)

    def agent(self, rng: np.random.Generator, guide: Guide | None) -> Agent:
        return _Guided(self.policy(), rng.integers(2**64, size=1, dtype=np.uint64), guide)

    def learn(self, games: Sequence[Game]) -> None:
        """Remember any number of games, and fit again if enough are new."""
        settings = self.settings
        self.games += len(games)
        self._unfiled += games
        if len(self._unfiled) >= _LONGEST_WAIT * self.step:
            self._file()
        if games:
            self._length = max(sum(len(game.action) for game in games) / len(games), 1.0)
        new = self.games - self._fitted_at
        if not self.parts.waiting and new >= min(settings.growth * self._fitted_at, _LONGEST_WAIT * self.step):
            started = time.perf_counter()
            # Many games at once move the values as far as several batches would have.
            self._fit(settings.backups * min(max(new // max(self._fitted_at, self.step), 1), 4))
            self.solve_seconds += time.perf_counter() - started
            self._fitted_at = self.games
        self._publish()

    def _file(self) -> Memory:
        """Bring the memory up to date. That copies it, and so is not done for every batch."""
        self._memory, self._unfiled = self._memory.extended(self._unfiled).trimmed(self.settings.memory), []
        return self._memory

    def _faded(self, span: float) -> float:
        """From 1 to 0. It must end, since the least remnant would go on deciding among actions that earn nothing."""
        return max(1 - self.games / span, 0.0) ** 3

    def _bias(self) -> Model:
        patience = self.settings.patience * self._spread * max(self._warmth(), _LASTING_PATIENCE)
        patient = replace(self._blank, offsets=-patience * self._slowness)
        return blend(patient, self._faded(self.settings.advice_games), blend(self._advised, 1, self._preferred))

    def _publish(self) -> None:
        self.model = blend(self._values, 1, self._bias())

    def _fit(self, backups: int) -> None:
        settings, steps = self.settings, self._steps()
        if not len(steps.action):
            return
        self._slowness = self._memory.slowness(len(self.task.actions))
        states = steps.states.astype(np.float64)
        positions = self._blank.tiling.positions(states)
        waves = Waves(self._blank, positions, settings.waves)
        self._preferred = self._prefer(self.parts.preferences, waves, states) if self.parts.preferences else self._blank
        q, bias, start, prior = (_scores(m, states) for m in (self._values, self._bias(), self._start, self._prior))
        discounts = settings.discount_over(steps.duration)
        bounds = steps.bounds(discounts)

        # Rows go by action, after those that have none.
        order = np.argsort(steps.action, kind="stable")
        places, edges = np.argsort(order), np.searchsorted(steps.action[order], np.arange(q.shape[1]))
        started, given = (values[order, steps.action[order]] for values in (start, prior))
        bonus = settings.optimism / np.sqrt(1 + np.diff(edges, append=len(order)))
        # The last column is the start itself, so that the games can turn all of it up or down at once.
        rows, level, unit = waves.matrix(positions[order], spare=1), started.mean(), max(self._spread, started.std())
        rows[:, -1] = (started - level) / unit
        trust = self._faded(settings.start_games)
        ridge = Ridge(np.split(rows, edges)[1:], self._priors)

        for left in reversed(range(backups)):
            returns = steps.returns(q, bias, discounts, settings.trace, settings.tolerance * self._spread)
            returns = returns.clip(*bounds)
            self._spread = max(float(returns.std()), _LEAST_SPREAD * self.task.value_range)
            targets = returns[order] - trust * started - given
            mean = targets.mean()
            weights = ridge.solve(np.split(targets - mean, edges)[1:])
            change, weights[-1] = weights[-1, 0] / unit, 0.0
            weights[0] += mean - change * level + bonus * self._spread
            if left:
                q = (rows @ weights.astype(np.float32)).take(places, axis=0) + ((trust + change) * start + prior)
        fitted = blend(blend(waves.model(weights), trust + change, self._start), 1, self._prior)
        # Once decisions are being forgotten, a fit knows no more than the last did, and their mean is steadier.
        steady = self._fitted_at and len(self._memory.action) == settings.memory
        self._values = blend(fitted, 0.5, blend(self._values, -1, fitted)) if steady else fitted

    def _steps(self) -> Memory:
        """What to fit: the memory, with any samples and pseudo-examples."""
        steps, examples = self._file(), self.parts.examples
        made_up = []
        if examples and len(steps.action):
            rng = np.random.default_rng([self.seed, self.games])
            for action in range(len(self.task.actions)):
                states = steps.states[rng.permutation(np.flatnonzero(steps.action != action))[: examples.count]]
                made_up.append(Memory.endings(states, action, examples.q.q_values(states.astype(float))[:, action]))
        return steps.joined(made_up).extended(self.parts.samples) if made_up or self.parts.samples else steps

    def _prefer(self, preferences: Preferences, waves: Waves, states: Floats) -> Model:
        """As nearly as curves can, lower each action by the margin wherever another is preferred to it."""
        states, actions = states[:: max(len(states) // _PREFERENCE_STATES, 1)], list(preferences.actions)
        q, lowered = preferences.q.q_values(states)[:, actions], np.zeros((len(states), len(self.task.actions)))
        shortfall = q.max(axis=1, keepdims=True, initial=-np.inf) - q
        lowered[:, actions] = -self._margin * ((shortfall >= preferences.gap) & (shortfall > 0))
        rows = waves.matrix(self._blank.tiling.positions(states)).astype(np.float64)
        return waves.model(linalg.solve(rows.T @ rows + np.eye(rows.shape[1]), rows.T @ lowered))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        counts = [self.games, self._fitted_at]
        numbers = {"counts": np.array(counts), "sizes": np.array([self.solve_seconds, self._spread, self._length])}
        models = nest("values", self._values.to_arrays()) | nest("preferred", self._preferred.to_arrays())
        return numbers | {"slowness": self._slowness} | models | nest("memory", self._file()._asdict())

    def restore(self, arrays: Arrays) -> None:
        self.games, self._fitted_at = arrays["counts"].tolist()
        self.solve_seconds, self._spread, self._length = arrays["sizes"].tolist()
        self._values, self._preferred = (Model.from_arrays(unnest(name, arrays)) for name in ("values", "preferred"))
        self._memory, self._slowness = Memory(**unnest("memory", arrays)), arrays["slowness"]
        self._unfiled = []
        self._publish()


@dataclass
class _Guided(Agent):
    """A packed policy that gives way to a guide."""

    policy: CompiledPolicy
    streams: Streams
    guide: Guide | None

    def choose(self, features: Floats, reward: float) -> tuple[int, bool]:
        if self.guide and (action := self.guide(features)) is not None:
            return action, False
        memory = np.zeros(self.policy.memory_size)
        return choose(self.policy.weights, np.ascontiguousarray(features, np.float64), memory, self.streams)


def _scores(model: Model, states: Floats) -> Floats:
    if model.weights.any() or model.offsets.any():
        return model.q_values(states)
    return np.zeros((len(states), len(model.actions)))
