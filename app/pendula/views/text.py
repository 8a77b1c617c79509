"""Text in pictures: labels, numbers with just enough digits, and the ticks of an axis.

Pillow draws the lettering, in a font that has Greek and subscripts.
"""

import io
import math
import re
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from pendula.model.values import Value
from pendula.views.theme import Colour, to_bytes

MAX_LINE_LENGTH = 300  # characters

_DEGREE_STEPS = (30, 45, 90, 180, 360)  # between ticks. They read better than 50° or 100°.
_MAX_STEPS_FROM_ZERO = 10_000  # further out, an axis counts from its first tick instead


def one_line(text: str, longest: int = MAX_LINE_LENGTH) -> str:
    """Make a user's text fit for a label, with spaces for line breaks and control characters.

    Args:
        text: What the user wrote.
        longest: The most characters to give. A longer line is cut, and ends in an ellipsis.
    """
    line = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)
    if len(line) > longest:
        return f"{line[: longest - 1]}…"
    return line


@lru_cache(maxsize=8)
def font(pixels: float) -> ImageFont.FreeTypeFont:
    """Load Pendula's own font, at a size of so many `pixels`."""
    data = files("pendula.assets").joinpath("DejaVuSans.ttf").read_bytes()
    size = max(pixels, 2)
    return ImageFont.truetype(io.BytesIO(data), size, layout_engine=ImageFont.Layout.BASIC)


def missing_letters(text: str) -> list[str]:
    """List the letters of `text` that the font lacks, and would draw as a box."""

    def glyph(letter: str) -> bytes:
        return bytes(font(16).getmask(letter))

    no_letter = "\uffff"
    unusual = [letter for letter in dict.fromkeys(one_line(text)) if not letter.isascii()]
    return [letter for letter in unusual if glyph(letter) == glyph(no_letter)]


class Label(NamedTuple):
    """One line of text, as the art of a `Sprite`.

    Attributes:
        text: What it says.
        colour: The colour of its letters.
        points: The font's size.
        upright: Whether it reads across. If not, it reads upwards.
        outline: The colour of a rim round its letters, so that it can be read against anything.
    """

    text: str
    colour: Colour
    points: float = 14
    upright: bool = True
    outline: Colour | None = None

    def render(self, pixels_per_point: float) -> Image.Image:
        """Draw it on a clear image that just holds it, at so many `pixels_per_point`."""
        face = font(self.points * pixels_per_point)
        text = one_line(self.text)
        rim_width: float = 0
        rim_colour = to_bytes(self.colour)
        if self.outline:
            rim_width = 2 * pixels_per_point
            rim_colour = to_bytes(self.outline)
        width = math.ceil(face.getlength(text) + 2 * rim_width) + 2
        ascent, descent = face.getmetrics()
        # The clear pixels have the rim's colour, so that soft edges blend towards no other.
        image = Image.new("RGBA", (width, ascent + descent), (*rim_colour, 0))
        ImageDraw.Draw(image).text(
            (1 + rim_width, 0),
            text,
            to_bytes(self.colour),
            face,
            stroke_width=rim_width,
            stroke_fill=rim_colour,
        )
        if self.upright:
            return image
        return image.rotate(90, expand=True)


def format_number(value: float, step: float) -> str:
    """Write a `value` with just the digits that tell it from one a `step` away.

    It gets a true minus sign. A value below a thousandth of the step is written as 0.
    """
    first_place = math.floor(math.log10(max(abs(value), step)))
    last_place = math.floor(math.log10(step) + 1e-9)
    digits = 1 + max(0, first_place - last_place)
    rounded = 0.0
    if abs(value) > step / 1000:
        rounded = float(f"{value:.{digits}g}")
    # Room for at least five digits, so that 300 is not written as 3e+02.
    return f"{rounded:.{max(digits, 5)}g}".replace("-", "−")


def shown_factor_and_unit(unit: str) -> tuple[float, str]:
    """Give the factor and the unit with which to show a value in `unit`: degrees for radians."""
    if unit == "rad":
        return 180 / math.pi, "°"
    return 1.0, unit


def format_named_value(value: Value, number: float, step: float) -> str:
    """Write a value with its label and unit, such as "θ₁ = 30°".

    Args:
        value: Its declaration.
        number: What it is set to, in its declared unit.
        step: The least difference that the digits should show, in the same unit.
    """
    factor, unit = shown_factor_and_unit(value.unit)
    digits = format_number(factor * number, factor * step)
    if unit != "°":
        unit = f" {unit}"
    return f"{value.label or value.name} = {digits}{unit}"


def round_step(span: float, count: float) -> float:
    """Find the least round step that divides a `span` into about `count` parts, or fewer.

    A round step is 1, 2 or 5 times a power of ten. A span that is 0, huge or NaN gives 1.
    """
    if not 1e-300 < span < 1e300:
        return 1.0
    rough_step = span / count
    power = 10.0 ** math.floor(math.log10(rough_step))
    candidates = [digit * power for digit in (1, 2, 5, 10)]
    return next(step for step in candidates if step >= 0.999 * rough_step)


class AxisRuler(NamedTuple):
    """An axis in the units that people read.

    Attributes:
        title: Its label, with the unit.
        ticks: For each tick, the fraction of the way along the axis, and its text.
    """

    title: str
    ticks: tuple[tuple[float, str], ...]


def linear_ruler(label: str, unit: str, low: float, high: float, count: int = 6) -> AxisRuler:
    """Make an axis with evenly spaced ticks at round numbers.

    Args:
        label: What it measures.
        unit: The unit of `low` and `high`. Radians are shown as degrees.
        low: The value at its start.
        high: The value at its end.
        count: About how many ticks to give, at most.
    """
    factor, unit = shown_factor_and_unit(unit)
    low *= factor
    high *= factor
    step = _tick_step(low, high, count, unit)
    first = math.ceil(low / step - 1e-6)
    last = math.floor(high / step + 1e-6)

    # Deep in a zoom the ticks would have most of their digits in common. Those go in the title.
    steps_in_title = 0
    if abs(first) > _MAX_STEPS_FROM_ZERO:
        steps_in_title = first
        sign = "−" if first > 0 else "+"
        label = f"{label} {sign} {format_number(abs(first * step), step)}"

    # A tick such as 45 must keep its last digit, which a resolution of 45 would round away.
    resolution = min(step, 1) if step < 1e5 else step
    ticks = []
    for multiple in range(first, last + 1):
        fraction = (multiple * step - low) / (high - low)
        ticks.append((fraction, format_number((multiple - steps_in_title) * step, resolution)))
    return AxisRuler(_axis_title(label, unit), tuple(ticks))


def _tick_step(low: float, high: float, count: int, unit: str) -> float:
    """Choose the distance between about `count` ticks from `low` to `high`.

    It is a round number. If the `unit` is "°", a step such as 30 or 90 is preferred.
    """
    span = high - low
    step = round_step(span, count)
    tick_count = math.floor(high / step) - math.ceil(low / step) + 1
    if tick_count < 2:  # one tick alone shows no scale
        step = round_step(span, 2 * count)
    if unit == "°" and 20 < step < 500:
        for degrees in _DEGREE_STEPS:
            if span / degrees <= count + 0.5:
                return degrees
    return step


def _axis_title(label: str, unit: str) -> str:
    if unit:
        return f"{label} ({unit})"
    return label


def log_ruler(label: str, unit: str, low: float, high: float, count: int = 8) -> AxisRuler:
    """Make a logarithmic axis.

    Args:
        label: What it measures.
        unit: The unit of `low` and `high`.
        low: The value at its start, above 0.
        high: The value at its end.
        count: About how many ticks to give, at most.
    """

    def fraction_of(value: float) -> float:
        fraction = (math.log(value) - math.log(low)) / (math.log(high) - math.log(low))
        return min(max(fraction, 0), 1)

    if high < 4 * low:  # too narrow for powers of ten, so it takes a linear axis's numbers
        linear = linear_ruler(label, unit, low, high, min(count, 6))
        ticks = [(fraction_of(low + along * (high - low)), text) for along, text in linear.ticks]
        return AxisRuler(linear.title, tuple(ticks))
    values = _log_tick_values(low, high, count)
    ticks = [(fraction_of(value), format_number(value, value)) for value in values]
    return AxisRuler(_axis_title(label, unit), tuple(ticks))


def _log_tick_values(low: float, high: float, count: int) -> list[float]:
    """Choose about `count` powers of ten in a range, with 2 and 5 times each if there is room."""
    first_power = math.floor(math.log10(low))
    last_power = min(math.ceil(math.log10(high)), 308)  # the largest that an f64 holds
    decades = last_power - first_power
    leading_digits = [1]
    if decades <= max(count / 2.5, 2):
        leading_digits = [1, 2, 5]
    decades_per_tick = max(math.ceil(decades / count), 1)
    values = []
    for power in range(first_power, last_power + 1, decades_per_tick):
        values += [digit * 10.0**power for digit in leading_digits]
    return [value for value in values if 0.98 * low <= value <= 1.02 * high]


def value_ruler(value: Value, low: float, high: float) -> AxisRuler:
    """Make the linear axis of a declared `value`, from `low` to `high` in its own unit."""
    return linear_ruler(value.label or value.name, value.unit, low, high)
