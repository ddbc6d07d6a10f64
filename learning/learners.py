"""What every learner offers, and choosing one by name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from touchline.core.errors import InputError
from touchline.core.game import Agent, Game
from touchline.core.policy import AnyPolicy
from touchline.core.task import Task
from touchline.learning.functions import Arrays, Greedy, Guide, QFunction
from touchline.learning.parts import Parts

# With no name given, the first that has the preset is taken.
LEARNERS = {
    "fitted": "touchline.learning.fitted:FittedLearner",
    "kbkr": "touchline.learning.kbkr.learner:KbkrLearner",
    "sarsa": "touchline.learning.sarsa.learner:SarsaLearner",
}


class LearnerSettings(BaseModel):
    """The base of each learner's settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    learner: ClassVar[str]  # its name in LEARNERS
    learns: ClassVar[tuple[type[QFunction], ...]] = ()  # the kinds of function that its approximator makes
    batch_games: int = Field(default=25, ge=1)

    def discount_over(self, cycles: Any) -> Any:
        """γ across a decision that lasts so many cycles, or across each of an array of them."""
        return 1.0

    def trusting(self) -> dict[str, Any]:
        """The settings to change when a start is believed to be good."""
        return {}

    def continuing(self, task: Task, games: int, keep_advice: bool = True) -> dict[str, Any]:
        """The settings to change for a new learner to go on from where so many games have left another."""
        return {}

    def unlike(self, task: Task, q: QFunction) -> dict[str, Any] | None:
        """The settings to change for an approximator other than q's, or None if it is held to that one."""
        return None if isinstance(q, self.learns) else {}

    def coarse_and_fine(self) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """The settings to change for its simple approximator and for a richer one, if it has both."""
        return None


class Learner(ABC):
    """Built as `Learner(task, settings, seed, advice, parts)`. Play `step` games, hand them to `learn`, and repeat.

    Its state follows from its arguments and the games alone. It refuses a part that it cannot take.
    """

    presets: ClassVar[Mapping[str, LearnerSettings]]  # "default", and any others

    model: QFunction  # with the prior in it
    parts: Parts  # replaced before each call of `learn`
    step: int
    games: int = 0
    solve_seconds: float = 0.0

    @property
    @abstractmethod
    def epsilon(self) -> float:
        """The chance of exploring in the next games."""

    @abstractmethod
    def learn(self, games: Sequence[Game]) -> None: ...

    @abstractmethod
    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """All that has been learned, as plain arrays for `numpy.savez`."""

    @abstractmethod
    def restore(self, arrays: Arrays) -> None:
        """Go on from `to_arrays` of a learner that was built alike."""

    def policy(self) -> AnyPolicy:
        """The policy for the next games, with its exploration. Unless that is packed, `agent` plays them."""
        return self.model.policy(self.epsilon)

    def final_model(self) -> QFunction:
        """The function to keep if the run ends here, which has learned from every game. It changes nothing."""
        return self.model

    def agent(self, rng: np.random.Generator, guide: Guide | None) -> Agent:
        """The player of the next game, which does as the guide says. Playing must not change the learner."""
        return Greedy(self.model, self.epsilon, rng, guide)


def learner_class(name: str) -> Any:
    if name not in LEARNERS:
        raise InputError(f"There is no learner {name!r}. Choose from {', '.join(LEARNERS)}.")
    return resolve_name(LEARNERS[name])


def choose_settings(
    learner: str | None = None, preset: str = "default", overrides: Mapping[str, Any] | None = None
) -> LearnerSettings:
    """A learner's preset, with some settings changed."""
    overrides = overrides or {}
    if learner is None and "solver" in overrides:
        learner = "kbkr"  # the only one that has a solver
    known: dict[str, LearnerSettings] = {}
    for name in LEARNERS if learner is None else [learner]:
        known |= learner_class(name).presets
        if preset in known:
            return changed(known[preset], overrides)
    of = f" of the {learner} learner" if learner else ""
    raise InputError(f"There is no preset {preset!r}{of}. Choose from {', '.join(known)}.")


def changed(settings: LearnerSettings, overrides: Mapping[str, Any]) -> LearnerSettings:
    try:
        return type(settings)(**{**settings.model_dump(), **overrides})
    except ValidationError as error:
        fault = error.errors()[0]
        name = fault["loc"][0] if fault["loc"] else "choice"
        if fault["type"] == "extra_forbidden":
            names = ", ".join(type(settings).model_fields)
            others = [one for one in LEARNERS if name in type(choose_settings(one)).model_fields]
            way_out = f" For {name}, choose the learner {' or '.join(others)}." if others else ""
            raise InputError(
                f"The {settings.learner} learner has no setting {name!r}. It has {names}.{way_out}"
            ) from None
        raise InputError(
            f"The {settings.learner} learner's {name} cannot be {fault['input']!r}. {fault['msg']}."
        ) from None
