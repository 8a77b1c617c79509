"""How much is spent on a frame."""

from typing import NamedTuple


class Quality(NamedTuple):
    is_fine: bool  # trails glow, all is lit pixel by pixel, and every solid shades every other, and itself
    shadow_side: int  # pixels
    shadow_taps: int
    ribbon_points: int
    ribbon_stride: int  # along each
    rods: int  # of a fan
    dots: int


SOFTWARE = Quality(False, 256, 4, 2_500, 3, 60, 500)  # a window without a graphics card
CARD = Quality(True, 1024, 16, 15_000, 1, 500, 20_000)
FULL = CARD._replace(ribbon_points=210_000, rods=1000)  # pictures and films
