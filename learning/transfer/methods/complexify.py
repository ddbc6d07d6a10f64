"""Complexification (Taylor and Stone, 2007): learn with tiles of single features, then go on with joint tiles."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from touchline.core.errors import InputError
from touchline.core.game import Game
from touchline.learning.functions import QFunction
from touchline.learning.parts import Parts
from touchline.learning.transfer.method import Context, HeldParts, Note


class Complexify(HeldParts):
    """It switches once `window` games score no more than the `window` before. Given a source, it switches at once.

    To set each joint weight from the simple ones that it overlaps is to add joint tiles of zero to the frozen simple
    function, so Q is the same on both sides of the switch.
    """

    needs_source = needs_mapping = False
    options: ClassVar = {"window": Field(250, ge=1)}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        if not (stages := context.settings.coarse_and_fine()):
            raise InputError(
                f"--transfer complexify moves to joint tiles, which the {context.learner} learner does not have. "
                "Add --learner sarsa."
            )
        coarse, self._fine = stages
        if coarse == self._fine and not context.sources:
            raise InputError(
                "--transfer complexify ends with joint tiles, so it cannot begin with them. "
                "Leave the approximator unset, or choose tiles or rbf."
            )
        self._window = context.options["window"]
        self._scores: list[float] = []
        self._parts = Parts(settings=coarse)
        if context.sources:
            self._parts = self._joint(context.same_task_model("complexify"), context.source.played)

    @property
    def is_watching(self) -> bool:
        return not self._parts.prior

    def watch(self, game: Game, model: QFunction) -> None:
        if not self.is_watching:
            return
        scores, window = self._scores, self._window
        scores.append(self.context.task.sign * game.score)
        is_due = len(scores) % window == 0 and len(scores) > window
        if is_due and np.mean(scores[-window:]) <= np.mean(scores[-2 * window : -window]):
            self._parts = self._joint(model, len(scores), keep_advice=False)  # the model holds what is left of it

    def _joint(self, simple: QFunction, played: int, keep_advice: bool = True) -> Parts:
        exploring = self.context.settings.continuing(self.context.task, played, keep_advice)
        return Parts(prior=simple, settings=self._fine | exploring)

    def notes(self) -> list[Note]:
        switched = f"It moved to joint tiles after {len(self._scores)} games."
        return [Note("Complexification", switched if self._parts.prior else "The simple tiles have not stalled yet.")]
