"""When a player sees, and how widely.

From version 18, or after `(synch_see)`, a sight comes with the step, and the sensors time it. Until then sights follow
a clock of their own that ticks every 37.5 ms, and a player may halve the wait by giving up all but directions.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from touchline.protocol.messages.official import SERVER_PARAM

_TICK = float(SERVER_PARAM["send_step"]) / 4
_POLL = 10  # ms between the official server's looks at its clocks


@dataclass
class View:
    is_synch: bool
    width: int
    is_low: bool = False  # its quality
    ticks: int = 0  # since its last sight

    def tick(self) -> bool:
        """Count a tick, and say if a sight is due: each 2, 4 or 8 ticks by its width, or twice as often if low."""
        self.ticks += 1
        if self.ticks >= 2 ** (self.width + 1 - self.is_low):
            self.ticks = 0
        return self.ticks == 0

    def asynchronous_cone(self, visible_angle: float) -> float:
        """Narrow, normal and wide are half, once and twice `visible_angle`."""
        return visible_angle * 2.0 ** (self.width - 1)


def tick_times(simulator_step: float) -> Iterator[list[float]]:
    """For each cycle in turn, the times of its ticks in ms after its step."""
    ticks = (_POLL * math.ceil(number * _TICK / _POLL) for number in itertools.count())
    tick = next(ticks)
    for start in itertools.count(0.0, simulator_step):
        times = []
        while tick < start + simulator_step:
            times.append(tick - start)
            tick = next(ticks)
        yield times
