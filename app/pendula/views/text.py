"""Lettering, by Pillow, in a font that has Greek and subscripts."""

import io
import math
import re
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from pendula.views.theme import Colour, to_bytes

LONGEST_LINE = 300  # characters


def one_line(text: str, longest: int = LONGEST_LINE) -> str:
    """A user's text as a label: spaces for line breaks and other control characters, and of bounded length."""
    line = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


@lru_cache(maxsize=8)
def font(pixels: float) -> ImageFont.FreeTypeFont:
    data = files("pendula.assets").joinpath("DejaVuSans.ttf").read_bytes()
    return ImageFont.truetype(
        io.BytesIO(data), max(pixels, 2), layout_engine=ImageFont.Layout.BASIC
    )


def missing_letters(text: str) -> list[str]:
    """Those that the font would draw as a box, as it does U+FFFF, which is no letter."""

    def drawn(letter: str) -> bytes:
        return bytes(font(16).getmask(letter))

    return [
        each
        for each in dict.fromkeys(one_line(text))
        if not each.isascii() and drawn(each) == drawn("\uffff")
    ]


class Label(NamedTuple):
    text: str
    colour: Colour
    points: float = 14
    upright: bool = True  # or reading upwards
    outline: Colour | None = None  # to be read against anything

    def render(self, pixels_per_point: float) -> Image.Image:
        face, text = font(self.points * pixels_per_point), one_line(self.text)
        rim, around = (
            2 * pixels_per_point if self.outline else 0,
            to_bytes(self.outline or self.colour),
        )
        size = (math.ceil(face.getlength(text) + 2 * rim) + 2, sum(face.getmetrics()))
        image = Image.new("RGBA", size, (*around, 0))
        ImageDraw.Draw(image).text(
            (1 + rim, 0), text, to_bytes(self.colour), face, stroke_width=rim, stroke_fill=around
        )
        return image if self.upright else image.rotate(90, expand=True)


def figure(value: float, step: float) -> str:
    """A number with just the digits that tell it from one a step away, and a true minus sign."""
    digits = 1 + max(
        0, math.floor(math.log10(max(abs(value), step))) - math.floor(math.log10(step) + 1e-9)
    )
    rounded = float(f"{value:.{digits}g}") if abs(value) > step / 1000 else 0.0
    return f"{rounded:.{max(digits, 5)}g}".replace("-", "−")
