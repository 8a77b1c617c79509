"""From a map's values to colours, and the axes and colour bar that explain them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from pendula.experiment.settings import MapSettings
from pendula.maps.measures import Measure
from pendula.model.values import Value
from pendula.views.drawables import round_step
from pendula.views.meshes import Array
from pendula.views.text import Label, figure, font
from pendula.views.theme import DIVERGED, Colour, Theme, to_bytes
from pendula.views.view import palette_table

VEIL = 0.8  # how far an untrusted pixel fades towards grey
GREY = (0.5, 0.5, 0.5)


class Ruler(NamedTuple):
    """An axis in the units that people read: its title, and each tick's share of the way along with its text."""

    title: str
    ticks: tuple[tuple[float, str], ...]


def in_degrees(unit: str) -> tuple[float, str]:
    """The factor and the unit with which a value is shown."""
    return (180 / math.pi, "°") if unit == "rad" else (1.0, unit)


def reading(value: Value, number: float, step: float) -> str:
    """Such as "θ₁ = 30°", with the digits that tell it from a number a step away."""
    factor, unit = in_degrees(value.unit)
    return f"{value.label or value.name} = {figure(factor * number, factor * step)}{'' if unit == '°' else ' '}{unit}"


def ruler(label: str, unit: str, low: float, high: float, count: int = 6) -> Ruler:
    """With about `count` ticks, or fewer."""
    factor, unit = in_degrees(unit)
    low, high = low * factor, high * factor
    step = round_step(high - low, count)
    if math.floor(high / step) - math.ceil(low / step) < 1:  # one tick alone shows no scale
        step = round_step(high - low, 2 * count)
    if unit == "°" and 20 < step < 500:
        step = next(
            (each for each in (30, 45, 90, 180, 360) if (high - low) / each <= count + 0.5), step
        )
    first = math.ceil(low / step - 1e-6)
    # Deep in a zoom the ticks would share most of their digits: those go in the title.
    origin = first * step if abs(first) > 10_000 else 0.0
    if origin:
        label = f"{label} {'−' if origin > 0 else '+'} {figure(abs(origin), step)}"
    counts = range(first, math.floor(high / step + 1e-6) + 1)
    ticks = [
        (
            (k * step - low) / (high - low),
            figure((k - first if origin else k) * step, min(step, 1) if step < 1e5 else step),
        )
        for k in counts
    ]
    return Ruler(f"{label} ({unit})" if unit else label, tuple(ticks))


def log_ruler(label: str, unit: str, low: float, high: float, count: int = 8) -> Ruler:
    def share(value: float) -> float:
        return min(max((math.log(value) - math.log(low)) / (math.log(high) - math.log(low)), 0), 1)

    if high < 4 * low:
        title, ticks = ruler(label, unit, low, high, min(count, 6))
        return Ruler(
            title, tuple((share(low + linear * (high - low)), text) for linear, text in ticks)
        )
    first, last = math.floor(math.log10(low)), min(math.ceil(math.log10(high)), 308)
    leads, stride = (
        (1, 2, 5) if last - first <= max(count / 2.5, 2) else (1,),
        -(-(last - first) // count),
    )
    marks = [
        lead * 10.0**power for power in range(first, last + 1, max(stride, 1)) for lead in leads
    ]
    marks = [mark for mark in marks if 0.98 * low <= mark <= 1.02 * high]
    return Ruler(
        f"{label} ({unit})" if unit else label,
        tuple((share(mark), figure(mark, mark)) for mark in marks),
    )


def value_ruler(value: Value, low: float, high: float) -> Ruler:
    return ruler(value.label or value.name, value.unit, low, high)


def finite_sample(values: Array) -> Array:
    sample = values[:: -(-len(values) // 200), :: -(-values.shape[1] // 200)]
    return sample[np.isfinite(sample)]


class Colouring(NamedTuple):
    label: str
    unit: str
    palette: str
    low: float
    high: float
    logarithmic: bool
    cyclic: bool
    theme: Theme
    keys: tuple[tuple[str, Colour], ...]  # the legend of what is not a number

    @staticmethod
    def of(
        values: Array, measure: Measure, settings: MapSettings, declared: Mapping[str, Value], theme: Theme,
        latest: float | None = None,
    ) -> Colouring:  # fmt: skip
        """`latest` is the end time of a map of event times that is still filling in."""
        sample, scale = finite_sample(values), settings.scale
        logarithmic = scale == "log" or (scale == "auto" and (measure.is_time or measure.is_error))
        cyclic = measure.is_angle and settings.range == "auto" and not logarithmic
        if settings.range != "auto":
            low, high = map(float, settings.range.split(":"))
        elif cyclic:
            low, high = -math.pi, math.pi
        else:
            sample = sample[sample > 0] if logarithmic else sample
            low, high = (
                np.percentile(sample, (2 if measure.is_time else 0.3, 99.7)).tolist()
                if len(sample)
                else (0, 0)
            )
            high = max(high, latest or 0)
        if logarithmic:
            high = high if high > 0 else 1.0
            low = low if low > 0 else high / 100
        if high - low <= 1e-12 * abs(high):
            low, high = (
                (low / 2, high * 2)
                if logarithmic
                else (low - 0.5 - abs(low) / 2, high + 0.5 + abs(high) / 2)
            )

        palette = settings.palette
        if palette == "auto":
            palette = "twilight" if cyclic else "inferno" if measure.is_time else "viridis"
        verb = "flip" if measure.label.endswith("flip") else "happen"
        keys = [("Not yet", theme.not_yet)] if measure.is_time else []
        keys += [(f"Cannot {verb}", theme.cannot)] if measure.barrier else []
        if not measure.barrier and np.fmax.reduce(values, axis=None) == np.inf:
            keys.append(("Cannot start", theme.cannot))
        keys += [("Diverged", DIVERGED), *([("Not trusted", GREY)] if settings.verify else [])]
        named = declared.get(measure.label)
        label, unit = (named.label, named.unit) if named else (measure.label, measure.unit)
        return Colouring(label, unit, palette, low, high, logarithmic, cyclic, theme, tuple(keys))

    def shares(self, values: Array) -> Array:
        """0 to 1 along the palette."""
        with np.errstate(all="ignore"):
            if self.logarithmic:
                shares = np.log(np.maximum(values, self.low) / self.low) / math.log(
                    self.high / self.low
                )
            else:
                shares = (values - self.low) / (self.high - self.low)
            return np.asarray(shares - np.floor(shares) if self.cyclic else np.clip(shares, 0, 1))

    def table(self) -> NDArray[np.uint8]:
        colours = palette_table(self.palette)
        if (
            self.unit == "s"
        ):  # early is bright, and the darkest shades are left to "not yet" and "cannot"
            colours = colours[np.linspace(255, 40, 256).astype(int)]
        colours = np.vstack([colours, self.theme.not_yet, self.theme.cannot, DIVERGED])
        return np.asarray(np.round(255 * colours), np.uint8)

    def paint(self, values: Array, trusted: NDArray[np.bool_] | None = None) -> NDArray[np.uint8]:
        index = (255.999 * np.nan_to_num(self.shares(values))).astype(np.uint16)
        index[np.isnan(values)], index[values == np.inf], index[values == -np.inf] = 256, 257, 258
        table = self.table()
        if trusted is not None:
            index[~trusted] += len(table)
            table = np.vstack(
                [table, ((1 - VEIL) * table + VEIL * 255 * np.array(GREY)).astype(np.uint8)]
            )
        return np.take(table, index, axis=0)

    def ruler(self) -> Ruler:
        return (log_ruler if self.logarithmic else ruler)(
            self.label, self.unit, self.low, self.high
        )

    def render(self, pixels_per_point: float) -> Image.Image:
        """The colour bar and the legend, 130 points wide."""
        k, ink, (title, ticks) = pixels_per_point, to_bytes(self.theme.text), self.ruler()
        top, length, left, width = (max(1, round(k * each)) for each in (12, 330, 30, 16))
        image = Image.new(
            "RGBA", (round(130 * k) + 1, round((365 + 22 * len(self.keys)) * k) + 1), (*ink, 0)
        )
        bar = Image.fromarray(self.table()[255::-1, None]).resize(
            (width, length), Image.Resampling.BILINEAR
        )
        image.paste(bar, (left, top))
        heading = Label(
            title if len(title) < 44 else title[:41] + "…", self.theme.text, upright=False
        ).render(k)
        image.paste(heading, (round(4 * k), top + (length - heading.height) // 2))
        draw, face = ImageDraw.Draw(image), font(13 * k)
        for share, text in ticks:
            y = top + (1 - share) * (length - 1)
            draw.line([(left + width, y), (left + width + 4 * k, y)], ink, max(1, round(k)))
            draw.text((left + width + 8 * k, y), text, ink, face, anchor="lm")
        for row, (text, colour) in enumerate(self.keys):
            y = (372 + 22 * row) * k
            draw.rectangle(
                [6 * k, y - 7 * k, 20 * k, y + 7 * k],
                to_bytes(colour),
                to_bytes(self.theme.grid),
                max(1, round(k)),
            )
            draw.text((left - 2 * k, y), text, ink, face, anchor="lm")
        return image
