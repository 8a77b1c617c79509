"""From a map's values to colours, and the key that explains them.

Three values are not numbers to be scaled, and have colours of their own: NaN is "not yet", +inf is
"cannot" and -inf is "diverged". A *threshold* is the time after which a map's times count as not
yet come. `MapColouring` paints an image with NumPy. levels.py hands the same job to a shader.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pendula.experiment.palettes import Palette
from pendula.experiment.settings import MapSettings
from pendula.maps.angle_pairs import unpacked_turns
from pendula.maps.measures import Measure, times_until
from pendula.views.drawing.geometry import Array
from pendula.views.maps.key import draw_bar_key, draw_square_key
from pendula.views.maps.shading import Floats, lit, slope_light
from pendula.views.maps.tables import (
    CANNOT_COLUMN,
    DIVERGED_COLUMN,
    MARKS,
    NOT_YET_COLUMN,
    colour_table,
)
from pendula.views.text import AxisRuler, linear_ruler, log_ruler
from pendula.views.theme import Colour, Theme

NOT_YET = "Not yet"  # in the legend
UNTRUSTED_GREY = (0.5, 0.5, 0.5)
UNTRUSTED_FADE = 0.8  # how far a pixel that is not trusted fades towards that grey
ROWS_PER_BAND = 64  # that are worked on at once, so that the temporary arrays stay small

_BAR_COLOURS = 256
_SAMPLE_SIDE = 200  # pixels a side that are enough to judge a map's range by
_MAX_HEIGHT = 1e6  # for shading, in palettes. The square of a slope must fit an f32.
# Times are shaded as if their range spanned at least this logarithm. In a narrower one, rounding
# would show as a grain.
_MIN_SHADED_LOG_RANGE = 0.3


def finite_sample(values: Array) -> Array:
    """Give the finite `values` among an even sample of a map's pixels."""
    rows, columns = values.shape
    sample = values[:: math.ceil(rows / _SAMPLE_SIDE), :: math.ceil(columns / _SAMPLE_SIDE)]
    return sample[np.isfinite(sample)]


def under_veil(colours: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Fade the `colours`, of (..., 3), of pixels that are not trusted."""
    grey = UNTRUSTED_FADE * 255 * np.array(UNTRUSTED_GREY)
    return np.asarray((1 - UNTRUSTED_FADE) * colours + grey, np.uint8)


class MapColouring(NamedTuple):
    """The rule from a map's values to colours. As `Art`, it draws its own key.

    Attributes:
        label: What the values measure.
        unit: Their unit.
        palette: The palette's name, or its colours.
        low: The value at the palette's start.
        high: The value at its end.
        logarithmic: Whether the scale between those is logarithmic.
        cyclic: Whether values beyond the ends wrap round, as angles do, instead of being clipped.
        theme: The picture's.
        keys: The legend of what is in the map and is not a number: each entry's text and colour.
        threshold: For a map of times, the one after which they are shown as "not yet".
        is_time: Whether it is a map of times.
        latest: The latest of those in it.
        shading: How strongly it is shaded by its slope, from 0 to 1.
        second_label: In a map of two angles, the second one's label. `label` is the first's.
    """

    label: str
    unit: str
    palette: Palette
    low: float
    high: float
    logarithmic: bool
    cyclic: bool
    theme: Theme
    keys: tuple[tuple[str, Colour], ...]
    threshold: float = math.inf
    is_time: bool = False
    latest: float = -math.inf
    shading: float = 0.0
    second_label: str = ""

    @staticmethod
    def of(
        values: Array,
        measure: Measure,
        settings: MapSettings,
        labels: Mapping[str, tuple[str, str]],
        theme: Theme,
    ) -> MapColouring:
        """Choose the colouring of a map, filling in whatever the settings leave as "auto".

        Args:
            values: The map, of (rows, columns).
            measure: What it measures.
            settings: The experiment's [map] table.
            labels: The label and unit of each value and column, for a measure that is one of them.
            theme: The picture's theme.
        """
        logarithmic = settings.scale == "log"
        if settings.scale == "auto":
            logarithmic = measure.is_time or measure.is_error
        cyclic = measure.is_angle and settings.range == "auto" and not logarithmic
        if measure.pair:  # which has no range or scale to choose
            logarithmic = False
            cyclic = True

        if cyclic:
            low = -math.pi
            high = math.pi
        elif settings.range != "auto":
            low, high = map(float, settings.range.split(":"))
        else:
            low, high = _range_of_most(values, logarithmic, measure.is_time)
        low, high = _usable_range(low, high, logarithmic)

        palette = settings.palette
        if palette == "auto":
            palette = _default_palette(measure, cyclic)
        label, unit = labels.get(measure.label, (measure.label, measure.unit))
        colouring = MapColouring(
            label, unit, palette, low, high, logarithmic, cyclic, theme, keys=()
        )
        colouring = colouring._replace(is_time=measure.is_time, shading=settings.shading)
        if measure.pair:
            first, second = (labels[name][0] if name in labels else name for name in measure.pair)
            colouring = colouring._replace(label=first, second_label=second)
        if measure.is_time:
            latest = float(values.max(where=values < np.inf, initial=-np.inf))
            colouring = colouring._replace(latest=latest)
        return colouring._replace(keys=colouring._legend_of(values, measure))

    # The legend

    def _legend_of(self, values: Array, measure: Measure) -> tuple[tuple[str, Colour], ...]:
        """List the text and colour of each kind of pixel in a map that is not a number."""
        entries = []
        if np.isnan(values.min()):
            entries.append((NOT_YET, self._mark_colour(NOT_YET_COLUMN)))
        # fmax and fmin pass over NaN.
        if np.fmax.reduce(values, axis=None) == np.inf:
            # A barrier is the least energy at which the event can happen.
            verb = "start"
            if measure.barrier:
                verb = "flip" if measure.label.endswith("flip") else "happen"
            entries.append((f"Cannot {verb}", self._mark_colour(CANNOT_COLUMN)))
        if np.fmin.reduce(values, axis=None) == -np.inf:
            entries.append(("Diverged", self._mark_colour(DIVERGED_COLUMN)))
        return tuple(entries)

    def _mark_colour(self, column: int) -> Colour:
        red, green, blue = (self.lookup()[0, column] / 255).tolist()
        return red, green, blue

    def until(self, threshold: float) -> MapColouring:
        """Give the colouring in which times after a `threshold` have not yet come."""
        keys = self.keys
        if threshold < self.latest and NOT_YET not in dict(keys):
            keys = ((NOT_YET, self._mark_colour(NOT_YET_COLUMN)), *keys)
        return self._replace(threshold=threshold, keys=keys)

    def with_veil(self, trusted: NDArray[np.bool_] | None) -> MapColouring:
        """Name the veil in the legend, if the map is verified and not every pixel is `trusted`."""
        if trusted is None or trusted.all():
            return self
        return self._replace(keys=(*self.keys, ("Not trusted", UNTRUSTED_GREY)))

    # The pixels

    @property
    def is_pair(self) -> bool:
        """Whether a pixel holds two angles."""
        return bool(self.second_label)

    def lookup(self) -> NDArray[np.uint8]:
        """Give the table in which colours are looked up, as tables.py lays it out."""
        return colour_table(self.palette, self.is_time, self.is_pair, self.theme)

    @np.errstate(all="ignore")
    def fractions(self, values: Array) -> Array:
        """Give how far along the palette each of the `values` is, as a fraction from 0 to 1."""
        fractions = self._unbounded_fractions(values)
        if self.cyclic:
            return np.asarray(fractions - np.floor(fractions))
        return np.asarray(np.clip(fractions, 0, 1))

    def _unbounded_fractions(self, values: Array) -> Array:
        if self.is_pair:
            return unpacked_turns(values)[0] + 0.5
        if self.logarithmic:
            ratios = np.maximum(values, self.low) / self.low
            return np.asarray(np.log(ratios) / math.log(self.high / self.low))
        return (values - self.low) / (self.high - self.low)

    def paint(
        self, values: Array, trusted: NDArray[np.bool_] | None = None, side: int | None = None
    ) -> NDArray[np.uint8]:
        """Colour a map, as bytes of (rows, columns, 3).

        Args:
            values: The map, of (rows, columns).
            trusted: Whether each pixel is trusted. Those that are not fade towards grey.
            side: If this is a band of a larger map, the pixels along that one's shorter side. A
                pixel's shading depends on its neighbours, so a band needs a spare row each way.
        """
        entries = self._entries(times_until(values, self.threshold))
        colours = np.take(self.lookup().reshape(-1, 3), entries, axis=0)
        if self.shading:
            light = self.shading * self.light(values, side)
            if self.threshold < math.inf:
                light[values > self.threshold] = 0
            colours = lit(colours, light)
        if trusted is not None:
            colours[~trusted] = under_veil(colours[~trusted])
        return colours

    @np.errstate(invalid="ignore")
    def _entries(self, values: Array) -> NDArray[np.int32]:
        """Give the place of each value's colour, counted along the rows of the table."""
        rows, columns, _ = self.lookup().shape
        entries = ((columns - MARKS - 1) * self.fractions(values) + 0.5).astype(np.int32)
        if self.is_pair:
            second_fractions = unpacked_turns(values)[1] + 0.5
            entries += columns * ((rows - 1) * second_fractions + 0.5).astype(np.int32)
        np.putmask(entries, np.isnan(values), NOT_YET_COLUMN)
        np.putmask(entries, values == np.inf, CANNOT_COLUMN)
        np.putmask(entries, values == -np.inf, DIVERGED_COLUMN)
        return np.asarray(entries)

    def light(self, values: Array, side: int | None = None) -> Floats:
        """Give the light on each pixel at full shading. `values` and `side` are as for `paint`."""
        side = side or min(values.shape)
        light = np.empty(values.shape, np.float32)
        for first in range(0, len(values), ROWS_PER_BAND):
            below = min(first, 1)  # spare rows
            band = values[first - below : first + ROWS_PER_BAND + 1]
            band_light = slope_light(self._shaded_heights(band), side, wraps=self.cyclic)
            light[first : first + ROWS_PER_BAND] = band_light[below : below + ROWS_PER_BAND]
        return light

    @np.errstate(all="ignore")
    def _shaded_heights(self, values: Array) -> Floats:
        """Give the surface that is shaded, in fractions of the palette, or NaN for no number."""
        if self.is_pair:
            heights = unpacked_turns(values)[1]  # which is held more finely than the first
        elif self.is_time and self.high > 0:
            # Early is high. This has the logarithm's slope amid the range, but no cliff at time 0.
            low = max(self.low, self.high / 1000)
            log_range = max(math.log(self.high / low), _MIN_SHADED_LOG_RANGE)
            heights = -2 / log_range * np.log1p(values / math.sqrt(low * self.high))
        else:
            heights = self._unbounded_fractions(values)
        if self.cyclic:
            heights -= np.floor(heights)  # since an f32 would spend its digits on whole turns
        heights = np.clip(heights, -_MAX_HEIGHT, _MAX_HEIGHT).astype(np.float32)
        np.putmask(heights, np.isinf(values), np.nan)
        return np.asarray(heights)

    # The key

    def table(self) -> NDArray[np.uint8]:
        """Give the colour bar's colours from `low` to `high`, as bytes of (256, 3)."""
        colours = self.lookup()[0, :-MARKS]
        entries = np.linspace(0, len(colours) - 1, _BAR_COLOURS).round().astype(int)
        return np.asarray(colours[entries])

    def square(self) -> NDArray[np.uint8]:
        """Give the key to two angles: the first runs along its rows, from −π to π as both do."""
        return self.lookup()[:, :-MARKS]

    def ruler(self) -> AxisRuler:
        """Make the colour bar's axis."""
        if self.logarithmic:
            return log_ruler(self.label, self.unit, self.low, self.high)
        return linear_ruler(self.label, self.unit, self.low, self.high)

    def square_rulers(self) -> tuple[AxisRuler, AxisRuler]:
        """Make the two axes of the key to two angles: across, and then up."""
        across = linear_ruler(self.label, self.unit, self.low, self.high, count=2)
        up = linear_ruler(self.second_label, self.unit, self.low, self.high, count=2)
        return across, up

    def render(self, pixels_per_point: float) -> Image.Image:
        """Draw the key, with the legend under it, at so many `pixels_per_point`."""
        if self.is_pair:
            rulers = self.square_rulers()
            return draw_square_key(self.square(), rulers, self.keys, self.theme, pixels_per_point)
        colours = self.table()
        if self.threshold < self.high:
            has_come = float(self.fractions(np.array(self.threshold)))
            colours[round(has_come * len(colours)) :] = self.lookup()[0, NOT_YET_COLUMN]
        return draw_bar_key(colours, self.ruler(), self.keys, self.theme, pixels_per_point)


def _range_of_most(values: Array, logarithmic: bool, is_time: bool) -> tuple[float, float]:
    """Find the range of a map's values, without the few extremes that would waste the palette.

    If the values are times of an event, `is_time`, more of the earliest are left out. A map with no
    value that the scale can show gives (0, 0).
    """
    sample = finite_sample(values)
    if logarithmic:
        sample = sample[sample > 0]
    if len(sample) == 0:
        return 0, 0
    lowest_percentile = 2 if is_time else 0.3
    low, high = np.percentile(sample, (lowest_percentile, 99.7)).tolist()
    return low, high


def _usable_range(low: float, high: float, logarithmic: bool) -> tuple[float, float]:
    """Make a range positive if it must be, and widen it if it is a single value."""
    if logarithmic:
        if not high > 0:
            high = 1.0
        if not low > 0:
            low = high / 100
    is_single_value = high - low <= 1e-12 * abs(high)
    if not is_single_value:
        return low, high
    if logarithmic:
        return low / 2, high * 2
    return low - 0.5 - abs(low) / 2, high + 0.5 + abs(high) / 2


def _default_palette(measure: Measure, cyclic: bool) -> str:
    if measure.pair:
        return "phase"  # whose lightness is even, and so is free to show the second angle
    if cyclic:
        return "twilight"
    if measure.is_time:
        return "inferno"
    return "viridis"
