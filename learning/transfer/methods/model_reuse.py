"""Model reuse, §4 of Torrey et al.: play the translated model for a while, then learn from those games."""

from typing import ClassVar

from pydantic import Field

from touchline.learning.parts import Examples, Parts
from touchline.learning.transfer.method import Context, Method


class ModelReuse(Method):
    """The learner keeps the translated model for `demonstration` games. Its fits then include pseudo-examples scored by
    that model: `examples` for each action at first, falling linearly to none over the next `fading` games.

    With `convert_units`, the source's values are first scaled to the target's range. The paper takes them as they are.
    """

    options: ClassVar = {
        "demonstration": Field(250, ge=0),
        "examples": Field(100, ge=0),
        "fading": Field(250, ge=1),
        "convert_units": Field(True),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._demonstration, self._examples = context.options["demonstration"], context.options["examples"]
        self._fading = context.options["fading"]
        mapping = context.mapping
        factor = mapping.exchange_rate if context.options["convert_units"] else 1.0
        self._model = mapping.translate(context.source.model, factor)

    def parts(self, played: int) -> Parts:
        since = played - self._demonstration
        if since < 0:
            return Parts(start=self._model, waiting=True)
        count = round(self._examples * max(1 - since / self._fading, 0))
        return Parts(start=self._model, examples=Examples(self._model, count) if count else None)
