"""Arrays as few bytes, for `assets/page/tracks.js` to unpack.

Each number is rounded to a whole multiple of a step. Differences are then taken from row to row,
twice for a motion, which leaves small numbers. Their signs move to the lowest bit and their bytes
are sorted by significance, so that most are zero, and zlib does the rest.
"""

import base64
import io
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from pendula.errors import InputError
from pendula.views.drawing.geometry import Array
from pendula.views.theme import Colour, to_bytes

Item = dict[str, Any]  # something that a slide draws, as it is in the page's JSON

MAX_NUMBERS = 30_000_000  # in one slide. A phone must hold them all
COLOUR_STEP = 1 / 255
FINE_STEP = 2.0**-15  # of the size of what is measured. It cannot be seen at any zoom

_NOT_A_NUMBER = 2**30  # steps


class Packer:
    """Collects the arrays of one slide.

    Args:
        scene_size: The longest side of the scene, in m.

    Attributes:
        length_step: What lengths are rounded to, in m.
    """

    def __init__(self, scene_size: float) -> None:
        self.length_step = FINE_STEP * (scene_size or 1.0)
        self._compressor = zlib.compressobj()
        self._compressed: list[bytes] = []
        self._offset = 0

    def array(self, values: ArrayLike, step: ArrayLike = 1, differences: int = 1) -> Item:
        """Store an array, and give what says where and how.

        Args:
            values: Numbers. Any that is not finite, or is a billion steps from zero, becomes NaN.
            step: What they are rounded to: one number, or one for each column.
            differences: How many times to take differences along the first axis.
        """
        rows = np.asarray(values, np.float64)
        rows = rows.reshape(len(rows), -1)
        check_number_count(self._offset // 4 + rows.size)
        steps = np.atleast_1d(step)
        with np.errstate(over="ignore"):
            multiples = np.round(rows / steps)
        whole = np.where(np.abs(multiples) < _NOT_A_NUMBER, multiples, _NOT_A_NUMBER)
        whole = whole.astype(np.int32)
        for _ in range(differences):
            whole[1:] = np.diff(whole, axis=0)  # if this overflows, the sums undo it
        sign_lowest = ((whole << 1) ^ (whole >> 31)).astype("<i4", order="C")
        planes = sign_lowest.view(np.uint8).reshape(-1, 4).T.tobytes()
        self._compressed.append(self._compressor.compress(planes))
        place = {"offset": self._offset, "rows": len(rows), "columns": rows.shape[1]}
        self._offset += len(planes)
        return place | {"steps": steps.tolist(), "differences": differences}

    def times(self, times: Array) -> Item:
        """Store some `times`, as finely as a page can hold them."""
        return self.array(times, time_step(times), differences=2)

    def track(self, samples: ArrayLike, rows: ArrayLike, step: ArrayLike) -> Item:
        """Store what changes with time. If it never does, only its first row is kept.

        Args:
            samples: The numbers of the samples in which it is there, ascending.
            rows: Its numbers in each of those.
            step: As for `array`.
        """
        rows = np.asarray(rows)
        if ((rows == rows[0]) | (np.isnan(rows) & np.isnan(rows[0]))).all():
            rows = rows[:1]
        return {"samples": self.array(samples), "values": self.array(rows, step, differences=2)}

    def text(self) -> str:
        """Give all the arrays, compressed, in base64. None can be added afterwards."""
        self._compressed.append(self._compressor.flush())
        return base64.b64encode(b"".join(self._compressed)).decode()


def time_step(times: Array) -> float:
    """Give the step to which some `times` are rounded."""
    return float(np.abs(times).max() * np.finfo(np.float32).eps) or 1.0


def check_number_count(count: int) -> None:
    """Refuse a slide that would hold a `count` of numbers, if that is too many."""
    if count > MAX_NUMBERS:
        raise InputError(
            f"The page would hold more than {MAX_NUMBERS:,} numbers for this scene. "
            "Make it shorter, or take fewer frames a second."
        )


def data_address(content: bytes, media_type: str) -> str:
    """Give an address that itself holds some `content` of a `media_type`."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def image_address(image: Image.Image) -> str:
    """Give an address that itself holds an `image`, without loss."""
    file = io.BytesIO()
    image.save(file, "WEBP", lossless=True, quality=30, method=3)  # those two set the effort
    return data_address(file.getvalue(), "image/webp")


def css_colour(colour: Colour) -> str:
    """Write a `colour` as CSS does."""
    return f"#{bytes(to_bytes(colour)).hex()}"
