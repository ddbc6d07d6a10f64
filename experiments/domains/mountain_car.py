"""Mountain Car on a curve (2-D), and on a surface (3-D) after Taylor, Kuhlmann and Stone (2008)."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, validate_call

from touchline.core.task import Feature
from touchline.experiments.domains import small
from touchline.experiments.domains.small import LEFT_END, RIGHT_END, SUMMIT, TOP_SPEED, Floats, SmallEnv

_ENGINE = 0.001
_BOTTOM = -math.pi / 6


class MountainCar(SmallEnv):
    """A car too weak to climb straight out of a valley whose height is sin(3x), or sin(3x) + sin(3y).

    It observes its position and velocity along each axis, and pushes along one axis at a time. Each step earns -1,
    until every position is at least 0.5. `power` scales the engine and `reverse` swaps its two directions. `brake` adds
    an action that stops the car dead. It starts at rest at the `bottom`, or in a `random` state short of the summit.
    """

    @validate_call
    def __init__(
        self,
        *,
        axes: Literal[1, 2] = 1,
        power: Annotated[float, Field(gt=0, le=100)] = 1.0,
        reverse: bool = False,
        brake: bool = False,
        start: Literal["bottom", "random"] = "bottom",
        render_mode: None = None,
    ) -> None:
        self.types = {"Axis": ("x", "y")[:axes]}
        features, actions = [], ["neutral"]
        for axis in self.types["Axis"]:
            features.append(Feature(f"position({axis})", LEFT_END, RIGHT_END))
            features.append(Feature(f"velocity({axis})", -TOP_SPEED, TOP_SPEED))
            actions += [f"back({axis})", f"forward({axis})"]
        super().__init__(small.CAR, features, actions + ["brake"] * brake)
        self.world[small.POWER] = _ENGINE * (-power if reverse else power)
        self.value_range = 200.0 * axes
        self._axes, self._is_random = axes, start == "random"

    def _start(self) -> Floats:
        if self._is_random:
            return self.np_random.uniform((LEFT_END, -TOP_SPEED), (SUMMIT, TOP_SPEED), (self._axes, 2)).ravel()
        return np.array([_BOTTOM, 0.0] * self._axes)
