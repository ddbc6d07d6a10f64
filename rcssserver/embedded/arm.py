"""A player's arm, which `(pointto …)` holds towards a place for others to see."""

import cmath
import math
import random
from dataclasses import dataclass

from touchline.protocol.messages.official import SERVER_PARAM
from touchline.protocol.messages.write_senses import ArmState
from touchline.soccer.vision import SIGHT_RANGE

_BAN, _DURATION = (int(SERVER_PARAM[name]) for name in ("point_to_ban", "point_to_duration"))
_LEAST_NOISE = 1.25  # degrees


@dataclass
class Arm:
    target: complex = 0j
    age: int = _DURATION  # steps since it began to point
    count: int = 0

    def point(self, target: complex | None) -> None:
        """Point at a place, or with None stop, unless the arm has only just been raised."""
        if self.age >= _BAN:
            self.target, self.age = (0j, _DURATION) if target is None else (target, 0)
            self.count += 1

    def state(self, pos: complex, face: float) -> ArmState:
        """Of a player who stands there and looks that way."""
        state = ArmState(max(0, _BAN - self.age), max(0, _DURATION - self.age), self.count)
        if not state.expires_in:
            return state
        angle = math.degrees(cmath.phase(self.target - pos))
        from_face = math.remainder(angle - face, 360)
        return state._replace(distance=abs(self.target - pos), from_face=from_face, on_pitch=angle)


def seen_pointing(angle: float, distance: float, chance: random.Random) -> int:
    """The direction of an arm in whole degrees, with the noise of a sight from so far away."""
    noise = _LEAST_NOISE + (180 - _LEAST_NOISE) * (distance / SIGHT_RANGE) ** 4
    return round(math.remainder(chance.gauss(angle, noise), 360))
