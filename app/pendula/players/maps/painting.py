"""Makes a map's frame ready for the shader: slowly once, and then quickly for each threshold."""

from typing import NamedTuple

import numpy as np

from pendula.experiment.experiment import Experiment
from pendula.maps.live import LivePicture
from pendula.views.drawing.geometry import Array
from pendula.views.maps.colours import MapColouring
from pendula.views.maps.levels import MapLevels
from pendula.views.maps.relief import relief_heights
from pendula.views.theme import Theme


class PaintedFrame(NamedTuple):
    """A frame of a map, made ready for the shader.

    Attributes:
        frame: The values, with their plan.
        colouring: Their palette, its range and the threshold.
        levels: The values as a texture, with any veil.
        heights: The relief, which is zero if the view has none.
    """

    frame: LivePicture
    colouring: MapColouring
    levels: MapLevels
    heights: Array

    def at(self, threshold: float, experiment: Experiment) -> "PaintedFrame":
        """Give it as it looks at a `threshold`, with any veil and relief that `experiment` has."""
        colouring = self.colouring.until(threshold)
        levels = self.levels
        trusted = self.frame.trusted(threshold) if experiment.map.verify else None
        if trusted is not None:
            levels = levels.veiled(trusted)
            colouring = colouring.with_veil(trusted)
        heights = self.heights
        if experiment.view.relief:
            heights = relief_heights(levels.values, colouring, self.frame.plan.experiment.map.size)
        return PaintedFrame(self.frame, colouring, levels, heights)


def paint(
    frame: LivePicture, experiment: Experiment, theme: Theme, previous: PaintedFrame | None
) -> PaintedFrame:
    """Choose a frame's colours, and scale its values to fit an f32.

    Args:
        frame: What to paint.
        experiment: Has the settings for the colours.
        theme: The picture's.
        previous: The last that was painted, whose texture is kept if it still serves.
    """
    measure = frame.plan.measure
    colouring = MapColouring.of(frame.values, measure, experiment.map, experiment.labels, theme)
    if previous and previous.levels.values is frame.values:
        levels = previous.levels
    else:
        levels = MapLevels.of(frame.values, colouring.is_pair)
    if colouring.shading:
        levels = levels.shaded(colouring)
    return PaintedFrame(frame, colouring, levels, heights=np.zeros((2, 2)))
