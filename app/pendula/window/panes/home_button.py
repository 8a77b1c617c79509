"""The Home button in the view's top right corner. It is drawn, since no widget can lie there."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from PyQt6.QtCore import QPointF, QRectF, QSize

from pendula.views.drawing.drawables import PICTURE_POINTS, Sprite
from pendula.window.widgets.style import COLOURS

HOME_TIP = "Back to the scene's own view (H)"

# In the pixels that widgets are measured in, so that it is the same size in any view.
SIDE = 30
MARGIN = 10

# In fractions of its side, from its top left.
_ROOF = [(0.2, 0.52), (0.5, 0.23), (0.8, 0.52)]
_WALLS = [(0.3, 0.5), (0.7, 0.5), (0.7, 0.76), (0.3, 0.76)]
_DOOR = [(0.445, 0.58), (0.555, 0.58), (0.555, 0.77), (0.445, 0.77)]
_CORNER_RADIUS = 0.17
_OVERSAMPLING = 4  # since Pillow does not smooth the edges of shapes


class _HomeIcon(NamedTuple):
    """A house on a button, as the art of a `Sprite`.

    Attributes:
        points: The length of its side.
        theme: "dark" or "light".
        is_lit: Whether the pointer is over it.
    """

    points: float
    theme: str
    is_lit: bool

    def render(self, pixels_per_point: float) -> Image.Image:
        """Draw it at so many `pixels_per_point`."""
        colours = COLOURS[self.theme]
        side = _OVERSAMPLING * max(1, round(self.points * pixels_per_point))
        image = Image.new("RGBA", (side, side))
        pen = ImageDraw.Draw(image)
        pen.rounded_rectangle(
            (0, 0, side - 1, side - 1),
            _CORNER_RADIUS * side,
            fill=colours["panel"],
            outline=colours["accent" if self.is_lit else "line"],
            width=round(side / SIDE),
        )
        ink = colours["text" if self.is_lit else "muted"]
        for corners, colour in ((_ROOF, ink), (_WALLS, ink), (_DOOR, colours["panel"])):
            pen.polygon((side * np.ravel(corners)).tolist(), fill=colour)
        return image.reduce(_OVERSAMPLING)


def is_on_home_button(position: QPointF, view_size: QSize) -> bool:
    """Say whether a `position` is on the button, in a view of that `view_size`."""
    return QRectF(view_size.width() - MARGIN - SIDE, MARGIN, SIDE, SIDE).contains(position)


def home_button_sprite(view_size: QSize, theme: str, is_lit: bool) -> Sprite:
    """Draw the button.

    Args:
        view_size: The size of the view's widget.
        theme: "dark" or "light".
        is_lit: Whether the pointer is over it.
    """
    width = view_size.width()
    height = view_size.height()
    icon = _HomeIcon(SIDE * PICTURE_POINTS / min(width, height), theme, is_lit)
    top_right = (1 - MARGIN / width, 1 - MARGIN / height)
    return Sprite(icon, at=top_right, anchor=(1, 1), grows=False)
