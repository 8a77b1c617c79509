"""A figure's size on paper, and its theme, as the table [figure] gives them."""

from typing import NamedTuple

from pendula.errors import InputError, notice_unused
from pendula.experiment.setting_kinds import UNITS_PER_INCH, inches_of
from pendula.experiment.settings import FigureSettings, ViewSettings

DEFAULT_WIDTH = "180mm"  # two columns of a journal
DEFAULT_FONT_SIZE = 8.0  # points

# The least room for axes with their labels, in ems, the size of the type.
MIN_WIDTH = 18
MIN_HEIGHT = 10


class Paper(NamedTuple):
    """A figure as it is to be printed.

    Attributes:
        width: In inches.
        height: In inches, or None if it follows from the figure's own shape.
        font_size: Of all its lettering, in points.
    """

    width: float
    height: float | None
    font_size: float


def paper_of(settings: FigureSettings) -> Paper | None:
    """Give the size that the `settings` ask for, or None if they leave it to the figure.

    Raises:
        InputError: If the type is too large for that size.
    """
    if not _has_side(settings) and settings.font_size is None:
        return None
    font_size = settings.font_size or DEFAULT_FONT_SIZE
    width = DEFAULT_WIDTH if settings.width == "auto" else settings.width
    _check_room("width", width, MIN_WIDTH, font_size)
    if settings.height == "auto":
        return Paper(inches_of(width), None, font_size)
    _check_room("height", settings.height, MIN_HEIGHT, font_size)
    return Paper(inches_of(width), inches_of(settings.height), font_size)


def figure_theme(settings: FigureSettings, view: ViewSettings) -> str:
    """Name a figure's theme: that of its `settings`, or light for print, or that of the `view`."""
    if settings.theme != "auto":
        return settings.theme
    return "light" if _has_side(settings) else view.theme


def notice_no_figure(**settings: object) -> None:
    """Say that any of a figure's `settings` that were just given have nothing to act on."""
    notice_unused("no figure with axes is written", **settings)


def _has_side(settings: FigureSettings) -> bool:
    return settings.width != "auto" or settings.height != "auto"


def _check_room(side: str, length: str, min_ems: int, font_size: float) -> None:
    """Refuse a length of the "width" or the "height" that holds too few ems of this type."""
    largest_type = inches_of(length) * UNITS_PER_INCH["pt"] / min_ems
    if font_size > largest_type:
        raise InputError(
            f"{length} has no room for axes in type of {font_size:g} pt. "
            f"Make it larger, or the type at most {int(10 * largest_type) / 10:g} pt.",
            key=side,
        )
