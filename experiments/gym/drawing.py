"""A scene as a picture, for `render`."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from touchline.core.records import LEFT, Record
from touchline.soccer.physics import GOAL_HALF_WIDTH
from touchline.soccer.tasks import Setup

PIXELS = 480
_FINER = 2  # drawn so many times too large and then shrunk, which smooths the edges
_MARGIN = 3.0
_SURROUND, _GRASS, _END_ZONE, _LINE = "#2b6340", "#35794d", "#4a8f60", "#e8f1ea"
_LEARNER, _OPPONENT, _GOALIE, _INK = "#ffd23f", "#e4572e", "#b892ff", "#14213d"


def draw(setup: Setup, scene: Record) -> NDArray[np.uint8]:
    """Rows of pixels, with y growing downwards as on the server's monitor. Players are drawn larger than life."""
    region, size = setup.region, PIXELS * _FINER
    scale = size / (max(region.end - region.left, 2 * region.half_width) + 2 * _MARGIN)
    centre = (region.left + region.end) / 2
    image = Image.new("RGB", (size, size), _SURROUND)
    pen = ImageDraw.Draw(image)

    def at(point: complex) -> tuple[float, float]:
        return (point.real - centre) * scale + size / 2, point.imag * scale + size / 2

    def box(left: float, right: float, half_width: float, fill: str) -> None:
        pen.rectangle([at(complex(left, -half_width)), at(complex(right, half_width))], fill, _LINE, 2 * _FINER)

    def disc(point: complex, radius: float, fill: str) -> None:
        corner = radius * (1 + 1j)
        pen.ellipse([at(point - corner), at(point + corner)], fill, _INK, _FINER)

    if setup.spec.has_goal:
        box(region.left, region.right + 2.0, GOAL_HALF_WIDTH, _END_ZONE)
    else:
        box(region.left, region.end, region.half_width, _END_ZONE)
    box(region.left, region.right, region.half_width, _GRASS)
    radius, font = 9 * _FINER / scale, ImageFont.load_default(11 * _FINER)
    for player in scene["players"][: scene["count"]]:
        pos = complex(player["pos"])
        pen.line([at(pos), at(pos + cmath.rect(1.7 * radius, math.radians(player["body"])))], _INK, 2 * _FINER)
        disc(pos, radius, _LEARNER if player["side"] == LEFT else _GOALIE if player["goalie"] else _OPPONENT)
        pen.text(at(pos), str(player["unum"]), _INK, font, "mm")
    disc(complex(scene["ball_pos"]), radius / 2, "white")
    return np.array(image.reduce(_FINER))
