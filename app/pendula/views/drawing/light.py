"""Colours as amounts of light, in which they can be averaged.

A screen's bytes are not in proportion to its light, so their plain mean would darken every bright
thread on a dark ground. The curve between the two is sRGB's.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_WHITE = 65_535  # in whole steps of light, which are fine enough to tell the darkest bytes apart


def linear_light(colours: NDArray[np.float64]) -> NDArray[np.float64]:
    """Convert sRGB `colours` to their amounts of light, from 0 to 1."""
    dark = colours / 12.92
    bright = ((colours + 0.055) / 1.055) ** 2.4
    return np.asarray(np.where(colours <= 0.04045, dark, np.minimum(bright, 1)))


@cache
def light_of_byte() -> NDArray[np.uint32]:
    """Give the steps of light that each byte stands for."""
    light = linear_light(np.arange(256) / 255)
    return np.asarray(np.round(_WHITE * light), np.uint32)


@cache
def byte_of_light() -> NDArray[np.uint8]:
    """Give the nearest byte for each step of light."""
    light = light_of_byte()
    halfway = (light[:-1] + light[1:]) / 2
    return np.asarray(np.searchsorted(halfway, np.arange(_WHITE + 1)), np.uint8)


class Exposure:
    """The weighted mean of some RGB images of one size, as if their light fell on one plate."""

    def __init__(self) -> None:
        self._light = np.zeros((), np.float32)
        self._weight = 0.0

    def add(self, image: Image.Image, weight: float) -> None:
        """Add the light of an `image`, times a `weight`."""
        light = (weight * light_of_byte()).astype(np.float32)[np.asarray(image)]
        light += self._light
        self._light = light
        self._weight += weight

    def image(self) -> Image.Image:
        """Give the mean of the images so far."""
        steps = np.rint(self._light / self._weight).astype(np.uint16)
        return Image.fromarray(byte_of_light()[steps])
