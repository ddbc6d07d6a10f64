"""Q-value reuse (Taylor, Stone and Liu, 2007)."""

from touchline.learning.parts import Parts
from touchline.learning.transfer.method import Context, HeldParts


class QReuse(HeldParts):
    """Q(s, a) = Q_source(χ(s), χ(a)) + Q_target(s, a). The source stays frozen, and may be of any kind."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._parts = Parts(prior=context.mapping.function(context.source.model, context.mapping.exchange_rate))
