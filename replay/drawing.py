"""The pitch and what is on it as a picture, for a video and for an environment's `render`.

As on the server's monitor, y grows downwards. Players are drawn larger than life.
"""

import cmath
import math
from functools import cache, lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from touchline.core.records import Record, Records
from touchline.soccer.physics import GOAL_HALF_WIDTH, GOAL_LINE, TOUCH_LINE
from touchline.soccer.tasks import Setup

Pixels = NDArray[np.uint8]  # rows by columns by red, green and blue

# Video codecs want even sizes.
TASK_SIZE, MATCH_SIZE, CAPTION_HEIGHT = (480, 480), (960, 640), 32
_FINER = 3  # shapes are drawn so many times too large and then shrunk, which smooths their edges
_MARGIN = 3.0
_GOAL_DEPTH, _CIRCLE, _PENALTY_SPOT = 2.0, 9.15, 11.0
_BOXES = ((16.5, 20.16), (5.5, 9.16))  # the depth and half-width of the penalty area and of the goal area
_PLAYER_PIXELS, _BODY_STEP = 9, 10  # a player's radius, and the degrees to which its body's direction is shown

_SURROUND, _GRASS, _END_ZONE, _LINE, _INK, _BALL = "#2b6340", "#35794d", "#4a8f60", "#e8f1ea", "#10231a", "#ffffff"
_KITS = (("#ffd23f", "#ff9f43"), ("#62b6ff", "#b892ff"))  # by side: the outfield players' and the goalie's


def draw(setup: Setup, scene: Record) -> Pixels:
    """A task's SCENE."""
    return np.array(picture(setup, complex(scene["ball_pos"]), scene["players"][: scene["count"]]))


def picture(setup: Setup | None, ball: complex, players: Records) -> Image.Image:
    """A task's field, or with no task the whole pitch. `players` are BODY records. What has no place is left out."""
    ground = _Ground.of(setup)
    image = ground.image.copy()
    for side, unum, goalie, pos, body in players[["side", "unum", "goalie", "pos", "body"]].tolist():
        facing = round(body % 360 / _BODY_STEP) * _BODY_STEP if math.isfinite(body) else None
        ground.paste(image, _sprite(_KITS[side][goalie], _PLAYER_PIXELS, str(unum), facing), pos)
    ground.paste(image, _sprite(_BALL, _PLAYER_PIXELS / 2), ball)
    return image


def captioned(image: Image.Image, teams: tuple[str, str], score: str, status: str) -> Pixels:
    """A picture under a strip with the teams in their colours, their score, and on the right some more words."""
    whole = Image.new("RGB", (image.width, image.height + CAPTION_HEIGHT), _INK)
    whole.paste(image, (0, CAPTION_HEIGHT))
    pen, font, left = ImageDraw.Draw(whole), _font(14), 10.0
    for text, colour in ((teams[0][:20], _KITS[0][0]), (score, _BALL), (teams[1][:20], _KITS[1][0])):
        text = " ".join(text.split())
        pen.text((left, CAPTION_HEIGHT / 2), text, colour, font, "lm")
        left += pen.textlength(text, font) + 8
    pen.text((whole.width - 10, CAPTION_HEIGHT / 2), status, _LINE, font, "rm")
    return np.array(whole)


@cache
def palette() -> Image.Image:
    """For a format of 256 colours: ours, and the blends between them that smoothed edges have."""
    marks = [_LINE, _BALL, *_KITS[0], *_KITS[1]]
    pairs = [*product([_SURROUND, _GRASS, _END_ZONE], [_LINE, _INK]), *product([_INK], marks)]
    blends = [np.linspace(ImageColor.getrgb(one), ImageColor.getrgb(other), 8) for one, other in pairs]
    image = Image.new("P", (1, 1))
    image.putpalette(np.concatenate(blends).round().astype(np.uint8).tobytes())
    return image


class _Ground:
    """The grass and its lines, and where a place lies on them."""

    @classmethod
    def of(cls, setup: Setup | None) -> "_Ground":
        if setup is None:
            return _ground(-GOAL_LINE, GOAL_LINE, GOAL_LINE, TOUCH_LINE, (-1, 1))
        return _ground(*setup.region, (1,) if setup.spec.has_goal else ())

    def __init__(self, left: float, right: float, end: float, half_width: float, goals: tuple[int, ...]) -> None:
        """The field runs from `left` to `right`, and an end zone on to `end`. A goal is at the -1 or the 1 end."""
        width, height = MATCH_SIZE if len(goals) == 2 else TASK_SIZE
        self._scale = min(width / (end - left + 2 * _MARGIN), height / (2 * half_width + 2 * _MARGIN))
        self._origin = complex(width / 2 - self._scale * (left + end) / 2, height / 2)
        large = Image.new("RGB", (width * _FINER, height * _FINER), _SURROUND)
        self._pen = ImageDraw.Draw(large)
        if not goals:
            self._box(left, end, half_width, _END_ZONE)
        self._box(left, right, half_width, _GRASS)
        for way in goals:
            self._box(way * GOAL_LINE, way * (GOAL_LINE + _GOAL_DEPTH), GOAL_HALF_WIDTH, _END_ZONE)
        if len(goals) == 2:
            self._mark_pitch()
        self.image = large.reduce(_FINER)

    def paste(self, image: Image.Image, sprite: Image.Image, place: complex) -> None:
        if abs(place.real) + abs(place.imag) < 4 * GOAL_LINE:
            corner = self._origin + self._scale * place - sprite.width * (0.5 + 0.5j)
            image.paste(sprite, (round(corner.real), round(corner.imag)), sprite)

    def _mark_pitch(self) -> None:
        self._pen.line(self._corners(0, 0, TOUCH_LINE), _LINE, 2 * _FINER)
        self._pen.ellipse(self._corners(-_CIRCLE, _CIRCLE, _CIRCLE), None, _LINE, 2 * _FINER)
        for way in (-1, 1):
            spot = way * (GOAL_LINE - _PENALTY_SPOT)
            self._pen.ellipse(self._corners(spot - _CIRCLE, spot + _CIRCLE, _CIRCLE), None, _LINE, 2 * _FINER)
            for depth, half_width in _BOXES:  # the first covers all of that circle but its arc
                self._box(way * GOAL_LINE, way * (GOAL_LINE - depth), half_width, _GRASS)

    def _box(self, one: float, other: float, half_width: float, fill: str) -> None:
        self._pen.rectangle(self._corners(one, other, half_width), fill, _LINE, 2 * _FINER)

    def _corners(self, one: float, other: float, half_width: float) -> list[tuple[float, float]]:
        corners = complex(min(one, other), -half_width), complex(max(one, other), half_width)
        return [_xy(_FINER * (self._origin + self._scale * corner)) for corner in corners]


_ground = lru_cache(8)(_Ground)


@cache
def _sprite(colour: str, radius: float, label: str = "", facing: int | None = None) -> Image.Image:
    """A disc on a clear square, with a line that points the way it faces."""
    side = 4 * _PLAYER_PIXELS * _FINER
    image, centre, corner = Image.new("RGBA", (side, side)), side * (0.5 + 0.5j), radius * _FINER * (1 + 1j)
    pen = ImageDraw.Draw(image)
    if facing is not None:
        pen.line([_xy(centre), _xy(centre + cmath.rect(1.7 * corner.real, math.radians(facing)))], _INK, 2 * _FINER)
    pen.ellipse([_xy(centre - corner), _xy(centre + corner)], colour, _INK, _FINER)
    pen.text(_xy(centre), label, _INK, _font(11 * _FINER), "mm")
    return image.reduce(_FINER)


_font = cache(ImageFont.load_default)


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag
