"""How much is spent on a frame."""

from typing import NamedTuple


class Quality(NamedTuple):
    shadow_side: int  # pixels
    shadow_taps: int  # with more than 4, every solid shades every other, and itself
    glows: bool
    ribbon_points: int
    ribbon_stride: int  # along each
    rods: int  # of a fan
    dots: int


SOFTWARE = Quality(256, 4, False, 2_500, 3, 60, 500)  # a window without a graphics card
CARD = Quality(1024, 16, True, 15_000, 1, 500, 20_000)
FULL = CARD._replace(ribbon_points=210_000, rods=1000)  # pictures and films
