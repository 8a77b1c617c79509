"""What all the overlays of arrows share: a set of one kind, and a fixed scale for forces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pendula.views.drawing.batches import ArrowBatch, arrow_batch
from pendula.views.drawing.drawables import Drawable, Solid
from pendula.views.drawing.geometry import Array, normalised, transform_points
from pendula.views.theme import Colour

_SECOND_HEAD = 4.5  # how far it is behind the first, in radii of the shaft


class ArrowSet(NamedTuple):
    """The arrows of one kind, as `drawables`, with the `name` and `colour` of their legend."""

    name: str
    colour: Colour
    drawables: list[Drawable]

    @property
    def points(self) -> Array:
        """Points all along the arrows, of (count, 3), for labels to keep off."""
        # An arrow's shaft and head each run along their own z, from 0 to 1.
        own_axis = np.outer(np.linspace(0, 1, 6), (0, 0, 1))
        matrices = [np.zeros((0, 4, 4))]
        for solid in self.drawables:
            if isinstance(solid, ArrowBatch):
                matrices.append(solid.matrices)
            elif isinstance(solid, Solid) and solid.is_arrow:
                matrices.append(solid.matrix[None])
        return transform_points(np.vstack(matrices), own_axis).reshape(-1, 3)


class ForceScale(NamedTuple):
    """A scale for forces that stays the same all through a run, however large one becomes.

    Attributes:
        factor: The length of an arrow for each newton, in m.
        longest: An arrow that would be longer than this is cut short, and has a second head.
        radius: That of an arrow's shaft.
    """

    factor: float
    longest: float
    radius: float

    def shortening(self, force: Array) -> float:
        """Give the fraction of its length at which the arrow of a `force` is drawn."""
        return self.longest / max(self.longest, self.factor * float(np.linalg.norm(force)))

    def arrows(
        self, starts: Array, vectors: Array, are_cut: Sequence[bool], colour: Colour
    ) -> list[Drawable]:
        """Draw arrows over everything else.

        Args:
            starts: Their tails, of (arrows, 3).
            vectors: From there to their tips, in m.
            are_cut: Whether each has been cut short.
            colour: Their colour.
        """
        is_cut = np.array(are_cut, bool) & (np.linalg.norm(vectors, axis=1) > 16 * self.radius)
        shorter = vectors[is_cut] - _SECOND_HEAD * self.radius * normalised(vectors[is_cut])
        all_starts = np.vstack([starts, starts[is_cut]])
        return arrow_batch(all_starts, np.vstack([vectors, shorter]), self.radius, colour)


def three_digits(number: float) -> str:
    """Write a `number` for a legend."""
    if number == 0:
        return "0"
    return f"{number:#.3g}".rstrip(".").replace("-", "−")
