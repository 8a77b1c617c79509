"""How much is spent on a frame."""

from typing import NamedTuple


class Quality(NamedTuple):
    shadow_side: int  # pixels
    shadow_taps: int  # with more than 4, every solid shades every other, and itself
    glows: bool
    ribbon_points: int
    rods: int  # of a fan


SOFTWARE = Quality(288, 4, False, 2_400, 150)  # a window without a graphics card
CARD = Quality(1024, 16, True, 24_000, 1000)
FULL = CARD._replace(ribbon_points=200_000)  # pictures and films
