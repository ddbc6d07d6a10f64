"""Offline representation transfer (Taylor and Stone, 2007): the same task, in a new approximator."""

from typing import ClassVar

from pydantic import Field

from touchline.core.errors import InputError
from touchline.learning.parts import Examples, Parts
from touchline.learning.transfer.method import Context, Method, Note

_EXAMPLES = 1000


class Ort(Method):
    """The source plays `recording` games. The learner is fitted to its values in their states, and goes on alone.

    The new approximator is the learner's. If Sarsa was given none and its usual one is the source's, it takes RBFs.
    """

    needs_mapping = False
    options: ClassVar = {"recording": Field(50, ge=1)}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._teacher = teacher = context.same_task_model("ort")
        self._recording = context.options["recording"]
        changes = context.settings.unlike(context.task, teacher)
        if changes is None:
            raise InputError(
                f"--transfer ort changes the approximator, but {context.source.name} already has this learner's. "
                "Use --learner sarsa with another approximator, or go on from the same weights with tvitm."
            )
        self._settings = changes | context.settings.continuing(context.task, context.source.played)

    def parts(self, played: int) -> Parts:
        since = played - self._recording
        examples = Examples(self._teacher, _EXAMPLES) if 0 <= since < self.context.settings.batch_games else None
        return Parts(start=self._teacher, settings=self._settings, waiting=since < 0, examples=examples)

    def notes(self) -> list[Note]:
        new = self._settings.get("approximator", "the learner's own")
        text = f"{self.context.source.name} plays the first {self._recording} games. The new approximator is {new}."
        return [Note("Representation transfer", text)]
