"""A map's values as the shader of its plane takes them, so that new colours need no new picture."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.views.drawables import Sheet
from pendula.views.map_colours import GREY, VEIL, Colouring, finite_sample
from pendula.views.meshes import Array, Mesh

LARGEST = 1e30  # of a level. GLSL 1.20 has no NaN or infinity, so multiples of this stand for them.
_NO_DOUBT = np.zeros((1, 1), np.uint8)


class Levels(NamedTuple):
    """A value is `origin + unit * level`: an f32 then holds values of any size, and a deep zoom's small differences."""

    values: Array
    trusted: NDArray[np.bool_] | None
    levels: NDArray[np.float32]
    doubt: NDArray[np.uint8]
    origin: float
    unit: float

    @staticmethod
    def of(values: Array, trusted: NDArray[np.bool_] | None) -> "Levels":
        sample = finite_sample(values)
        low, middle, high = (
            np.percentile(sample, (10, 50, 90)).tolist() if len(sample) else (0, 0, 0)
        )
        origin = middle if high - low < 1e-3 * abs(middle) else 0.0
        unit = max(abs(low - origin), abs(high - origin)) or abs(origin) or 1.0
        levels = np.empty(values.shape, np.float32)
        with np.errstate(all="ignore"):
            for first in range(0, len(values), 64):
                band, out = values[first : first + 64], levels[first : first + 64]
                np.clip((band - origin) / unit, -LARGEST, LARGEST, out=out)
                for mark, where in enumerate((np.isnan(band), band == np.inf, band == -np.inf), 2):
                    np.putmask(out, where, mark * LARGEST)
        doubt = _NO_DOUBT if trusted is None else np.uint8(255) * ~trusted
        return Levels(values, trusted, levels, doubt, origin, unit)

    def sheet(self, mesh: Mesh, colouring: Colouring) -> Sheet:
        low, high = colouring.low, colouring.high
        gain = self.unit / (low if colouring.logarithmic else high - low)
        scale: dict[str, ArrayLike] = {
            "u_scale": np.clip([(low - self.origin) / self.unit, gain], -LARGEST, LARGEST),
            "u_per_log": 1 / math.log(high / low) if colouring.logarithmic else 0.0,
            "u_cyclic": float(colouring.cyclic),
            "u_veil": (*GREY, VEIL),
        }
        return Sheet(
            mesh,
            self.levels,
            self.doubt,
            colouring.table(),
            scale,
            lambda: colouring.paint(self.values, self.trusted),
        )
