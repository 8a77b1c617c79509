"""A map's values as shaders/sheet.frag takes them, to colour them as `MapColouring.paint` does.

So in the 3D view new colours need no new image, and nor does a new threshold.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.maps.angle_pairs import STEPS_PER_TURN
from pendula.views.drawing.drawables import Sheet
from pendula.views.drawing.geometry import Array
from pendula.views.drawing.meshes import Mesh
from pendula.views.maps.colours import (
    ROWS_PER_BAND,
    UNTRUSTED_FADE,
    UNTRUSTED_GREY,
    MapColouring,
    finite_sample,
)
from pendula.views.maps.shading import SHADE_TINT, Floats

# GLSL 1.20 has no NaN or infinity, so multiples of the largest level stand for them.
_MAX_LEVEL = 1e30
_NOT_YET_LEVEL = 2 * _MAX_LEVEL
_CANNOT_LEVEL = 3 * _MAX_LEVEL
_DIVERGED_LEVEL = 4 * _MAX_LEVEL

_NO_DOUBT = np.zeros((1, 1), np.uint8)
_NO_LIGHT = np.zeros((1, 1), np.float32)


class MapLevels(NamedTuple):
    """A map's values as its shader takes them: each is `origin + unit * level`.

    So an f32 can hold values of any size, and the small differences of a deep zoom.

    Attributes:
        values: The map, of (rows, columns).
        trusted: Whether each pixel is trusted, if the map has been verified.
        levels: The values, shifted and scaled.
        doubt: 255 where a pixel is not trusted, and else 0.
        origin: The value at level 0.
        unit: The difference in value from one level to the next.
        light: The light on each pixel at full shading, if the map is shaded.
    """

    values: Array
    trusted: NDArray[np.bool_] | None
    levels: NDArray[np.float32]
    doubt: NDArray[np.uint8]
    origin: float
    unit: float
    light: Floats = _NO_LIGHT

    @staticmethod
    def of(values: Array, is_pair: bool = False) -> MapLevels:
        """Convert a map's values, with no shading and no pixel in doubt.

        Args:
            values: The map, of (rows, columns).
            is_pair: Whether each holds two angles, which the shader must get as they are packed.
        """
        origin, unit = (0.0, 1.0) if is_pair else _origin_and_unit(values)
        levels = np.empty(values.shape, np.float32)
        with np.errstate(all="ignore"):
            for first_row in range(0, len(values), ROWS_PER_BAND):
                band = values[first_row : first_row + ROWS_PER_BAND]
                band_levels = levels[first_row : first_row + ROWS_PER_BAND]
                np.clip((band - origin) / unit, -_MAX_LEVEL, _MAX_LEVEL, out=band_levels)
                np.putmask(band_levels, np.isnan(band), _NOT_YET_LEVEL)
                np.putmask(band_levels, band == np.inf, _CANNOT_LEVEL)
                np.putmask(band_levels, band == -np.inf, _DIVERGED_LEVEL)
        return MapLevels(values, None, levels, _NO_DOUBT, origin, unit)

    def veiled(self, trusted: NDArray[np.bool_]) -> MapLevels:
        """Give the same map, with a veil over the pixels that are not `trusted`."""
        return self._replace(trusted=trusted, doubt=np.uint8(255) * ~trusted)

    def shaded(self, colouring: MapColouring) -> MapLevels:
        """Give the same map, with the light that a `colouring` casts on its slopes."""
        return self._replace(light=colouring.light(self.values))

    def sheet(self, mesh: Mesh, colouring: MapColouring) -> Sheet:
        """Make the drawable of this map on a `mesh` from `MapPlane`, in a `colouring`."""
        low = colouring.low
        high = colouring.high
        if colouring.logarithmic:  # the shader takes log(1 + gain * (level - first_level))
            gain = self.unit / low
            per_log = 1 / math.log(high / low)
        else:
            gain = self.unit / (high - low)
            per_log = 0.0
        first_level = (low - self.origin) / self.unit
        threshold = (colouring.threshold - self.origin) / self.unit
        table = colouring.lookup()
        uniforms: dict[str, ArrayLike] = {
            "u_table": table.shape[1::-1],
            "u_steps_per_turn": STEPS_PER_TURN if colouring.is_pair else 0,
            "u_shading": (*SHADE_TINT, colouring.shading),
            "u_scale": np.clip([first_level, gain], -_MAX_LEVEL, _MAX_LEVEL),
            "u_per_log": per_log,
            "u_cyclic": float(colouring.cyclic),
            "u_threshold": np.clip(threshold, -_MAX_LEVEL, _MAX_LEVEL),
            "u_veil": (*UNTRUSTED_GREY, UNTRUSTED_FADE),
        }

        def image() -> NDArray[np.uint8]:
            return colouring.paint(self.values, self.trusted)

        return Sheet(mesh, self.levels, self.doubt, self.light, table, uniforms, image)


def _origin_and_unit(values: Array) -> tuple[float, float]:
    """Choose a shift and a scale that bring most of a map's values to between -1 and 1."""
    sample = finite_sample(values)
    if len(sample) == 0:
        return 0.0, 1.0
    low, median, high = np.percentile(sample, (10, 50, 90)).tolist()
    origin = 0.0
    if high - low < 1e-3 * abs(median):  # an f32 would spend its digits on what they share
        origin = median
    unit = max(abs(low - origin), abs(high - origin))
    if unit == 0:
        unit = abs(origin) or 1.0
    return origin, unit
