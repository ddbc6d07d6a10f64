"""Policy transfer, §5 of Torrey et al.: advise the source's order of the actions, not their values."""

from typing import ClassVar

from pydantic import Field

from touchline.core.errors import InputError
from touchline.learning.parts import Parts, Preferences
from touchline.learning.transfer.method import Context, HeldParts


class Policy(HeldParts):
    """IF Q′(a) − Q′(b) ≥ Δ THEN prefer a to b, for each pair of actions that the mapping covers.

    Δ is `gap` times the target's range of values, so the translated Q′ is scaled to that range first. Unscaled,
    KeepAway's values would meet BreakAway's Δ everywhere, and BreakAway's would meet KeepAway's nowhere.
    """

    options: ClassVar = {"gap": Field(0.01, ge=0, le=1)}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        mapping = context.mapping
        if len(mapping.covered) < 2:
            raise InputError(
                f"Policy transfer compares actions, but {mapping.name} covers only "
                f"{context.task.actions[mapping.covered[0]]}. Map a second one, or choose another method."
            )
        translated = mapping.translate(context.source.model, mapping.exchange_rate)
        gap = context.options["gap"] * context.task.value_range
        self._parts = Parts(preferences=Preferences(translated, mapping.covered, gap))
