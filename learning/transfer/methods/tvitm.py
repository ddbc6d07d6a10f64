"""Transfer via inter-task mappings for value functions (Taylor, Stone and Liu, 2007)."""

from touchline.learning.parts import Parts
from touchline.learning.transfer.method import Context, HeldParts


class Tvitm(HeldParts):
    """The learner's own weights begin as the source's, read through the mapping, and the source is then let go.

    So only what the target's approximator can hold is carried over.
    """

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._parts = Parts(start=context.mapping.function(context.source.model, context.mapping.exchange_rate))
