"""How much each kind of frame may spend on its looks."""

from typing import NamedTuple

_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "software", "basic render")


class Quality(NamedTuple):
    """The painter's budget.

    Attributes:
        is_fine: Whether trails glow, everything is lit pixel by pixel, and every solid casts its
            shadow on every other and on itself.
        shadow_side: The side of the shadow map, in pixels.
        shadow_taps: How many samples soften a shadow's edge.
        ribbon_points: The most points in all the lines of one `Bundle`.
        ribbon_stride: A ribbon is drawn through one in so many of its points.
        rods: The most copies in a fan whose rods are drawn.
        dots: The most dots in one `DotCloud`.
        smooths_ribbons: Whether a large picture has twice as many points along each ribbon.
    """

    is_fine: bool
    shadow_side: int
    shadow_taps: int
    ribbon_points: int
    ribbon_stride: int
    rods: int
    dots: int
    smooths_ribbons: bool = False


# A window without a graphics card.
SOFTWARE = Quality(
    is_fine=False,
    shadow_side=256,
    shadow_taps=4,
    ribbon_points=2_500,
    ribbon_stride=3,
    rods=60,
    dots=500,
)

# A window with one.
CARD = Quality(
    is_fine=True,
    shadow_side=1024,
    shadow_taps=16,
    ribbon_points=15_000,
    ribbon_stride=1,
    rods=500,
    dots=20_000,
)

# Pictures and films.
FULL = CARD._replace(ribbon_points=210_000, rods=1000, smooths_ribbons=True)


def window_quality(renderer: str) -> Quality:
    """Choose what a window can afford, by the name that OpenGL gives its `renderer`."""
    is_software = any(name in renderer.lower() for name in _SOFTWARE_RENDERERS)
    return SOFTWARE if is_software else CARD
