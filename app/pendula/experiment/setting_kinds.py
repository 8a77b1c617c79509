"""The kinds of value that only settings have, such as a picture's size or a map's axis.

Each kind reads what a user typed or stored, and gives a clean value or raises InputError. The
common kinds, such as `Number` and `Choice`, are those of the scenes' own values.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pendula.errors import InputError, Message, quoted
from pendula.model.values import (
    Number,
    Numbers,
    OptionalNumber,
    Text,
    Value,
    Values,
    read_number,
    split_list,
)

MAX_ORBITS = 150  # in one Poincaré section

UNITS_PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1.0, "pt": 72.0}
PAPER_SIDES = (20, 600)  # mm, the shortest and the longest

_WIDTH_AND_HEIGHT = re.compile(r"\s*([0-9]{1,20})(?:\.0)?\s*(?:[xX×]\s*([0-9]{1,20})\s*)?")
_NUMBER_AND_UNIT = re.compile(r"([0-9]{1,9}(?:[.,][0-9]{1,9})?)\s*(mm|cm|in|pt)")
_DEGREE_SIGN = re.compile(r"°|deg(rees?)?")
_TIMES_PI = re.compile(r"(?<!/)(pi|π)")  # a division by it turns radians into degrees
_NAME_AND_ENDS = re.compile(r"([^=]+)=([^:]+:[^:]+)")


class Extent(NamedTuple):
    """A picture's `width` and `height`, in pixels. As text it is "1280x720"."""

    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class NamedRange(NamedTuple):
    """A value's `name`, with the `low` and `high` ends of its range. As text it is "x=-1:1"."""

    name: str
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.name}={self.low!r}:{self.high!r}"


@dataclass(frozen=True, kw_only=True)
class PixelSize(Value):
    """Reads "800", "1280x720" or a pair as an `Extent`.

    Attributes:
        most: The most pixels that a side may have.
    """

    most: int

    def _read(self, given: object) -> Extent:
        text = str(given)
        if isinstance(given, list | tuple):
            text = "x".join(map(str, given))
        found = _WIDTH_AND_HEIGHT.fullmatch(text)
        if not found:
            raise InputError(f"{quoted(given)} is not a size. Write, say, 800 or 1280x720.")
        width, height = found.groups(default=found[1])  # one number alone is a square
        extent = Extent(int(width), int(height))
        if min(extent) < 1 or max(extent) > self.most:
            raise InputError(
                f"{extent} is not possible: a side is at least 1, and the limit is {self.most:,}."
            )
        return extent


@dataclass(frozen=True)
class PaperLength(Value):
    """Reads "86mm", "3.4 in" or "auto". The result is text too, which `inches_of` converts."""

    def _read(self, given: object) -> str:
        text = str(given).strip().lower()
        if text in ("auto", ""):
            return "auto"
        found = _NUMBER_AND_UNIT.fullmatch(text)
        if not found:
            raise InputError(
                f"{quoted(given)} is not a length with its unit. "
                "Write, say, 86mm, 8.6cm, 3.4in or 246pt."
            )
        number, unit = found.groups()
        length = number.replace(",", ".") + unit
        shortest, longest = PAPER_SIDES
        if not shortest <= round(inches_of(length) * UNITS_PER_INCH["mm"], 6) <= longest:
            raise InputError(
                f"{length} is not possible: it is at least {shortest}mm, "
                f"and the limit is {longest}mm."
            )
        return length


def inches_of(length: str) -> float:
    """Convert a `length` that `PaperLength` has read, other than "auto", to inches."""
    return float(length[:-2]) / UNITS_PER_INCH[length[-2:]]


@dataclass(frozen=True)
class Axis(Value):
    """Reads "theta1=-pi:pi" or (name, low, high) as a `NamedRange`."""

    def _read(self, given: object) -> NamedRange:
        if isinstance(given, list | tuple) and len(given) == 3:
            given = "{}={}:{}".format(*given)
        found = _NAME_AND_ENDS.fullmatch(str(given))
        if not found:
            raise InputError(
                f"{quoted(given)} is not an axis. Write NAME=A:B, such as theta1=-pi:pi."
            )
        low, high = _read_ends(found[2])
        return NamedRange(found[1].strip(), low, high)


@dataclass(frozen=True)
class Sweep(Text):
    """Reads "g=20:1" or (name, first, last) as text. A film checks it against the scene."""

    def _read(self, given: object) -> str:
        if isinstance(given, list | tuple) and len(given) == 3:
            given = "{}={}:{}".format(*given)
        return super()._read(given)


@dataclass(frozen=True, kw_only=True)
class Degrees(Number):
    """Reads a number of degrees, which may be written with its unit."""

    def _read(self, given: object) -> float:
        return super()._read(_without_degree_signs(given))


@dataclass(frozen=True, kw_only=True)
class CameraPose(Numbers):
    """Reads an azimuth and an elevation in degrees, with or without their unit, and a zoom."""

    count: int = 3

    def _read(self, given: object) -> tuple[float, ...]:
        if isinstance(given, str):
            given = split_list(given)
        if isinstance(given, list | tuple):
            given = [*map(_without_degree_signs, given[:2]), *given[2:]]
        return super()._read(given)


def _without_degree_signs(angle: object) -> object:
    """Keep an `angle` in degrees, which the reader of numbers would turn into radians."""
    if not isinstance(angle, str):
        return angle
    if _TIMES_PI.search(angle.replace(" ", "")):
        raise InputError(f"{quoted(angle)} looks like radians. Give degrees, such as 90.")
    return _DEGREE_SIGN.sub("", angle)


@dataclass(frozen=True, kw_only=True)
class Points(OptionalNumber):
    """Reads a size of type, which may be written with its unit, or "none"."""

    def _read(self, given: object) -> Any:
        if isinstance(given, str):
            given = given.strip().removesuffix("pt")
        return super()._read(given)


@dataclass(frozen=True)
class RangeOrAuto(Value):
    """Reads "A:B", a pair or "auto". The result is text, with plain numbers in rising order."""

    def _read(self, given: object) -> str:
        text = str(given)
        if isinstance(given, list | tuple) and len(given) == 2:
            text = "{}:{}".format(*given)
        if text.strip().lower() in ("auto", ""):
            return "auto"
        if text.count(":") != 1:
            raise InputError(f"{quoted(given)} is not a range. Write A:B, or auto.")
        low, high = _read_ends(text)
        return f"{low!r}:{high!r}"


def _read_ends(text: str) -> tuple[float, float]:
    """Read "A:B" as two different numbers, the lower first."""
    low, high = sorted(map(read_number, text.split(":")))
    if not 0 < high - low < math.inf:
        raise InputError(f"{quoted(text)} must have two different ends, less than 1.8e308 apart.")
    return low, high


@dataclass(frozen=True)
class StartList(Value):
    """Reads a list of tables, each with some start values of one orbit."""

    def _read(self, given: object) -> tuple[Values, ...]:
        if given in ("", "[]"):  # as typed in a command
            return ()
        if not isinstance(given, list | tuple) or not all(
            isinstance(start, Mapping) for start in given
        ):
            raise InputError("it must be a list of tables, such as [{ x = 0.1, x_dot = 0 }].")
        if len(given) > MAX_ORBITS:
            raise InputError(f"there are {len(given):,}, and the limit is {MAX_ORBITS}.")
        starts = []
        for start in given:
            starts.append({name: Number(name, 0, "").read(value) for name, value in start.items()})
        return tuple(starts)


@dataclass(frozen=True, kw_only=True)
class TextList(Value):
    """Reads a list of texts, and leaves out the empty ones.

    Attributes:
        separator: Where to split one text that is given in place of a list.
    """

    separator: str

    def _read(self, given: object) -> tuple[str, ...]:
        if isinstance(given, str):
            given = given.split(self.separator)
        if not isinstance(given, list | tuple):
            raise InputError("it must be a list of texts.")
        texts = []
        for part in given:
            if isinstance(part, Message):  # as a fit's notice may be, which must keep its settings
                texts.append(str(part))
            else:
                texts.append(Text("", "", "")._read(part))
        return tuple(text for text in texts if text)


@dataclass(frozen=True, kw_only=True)
class NumberTable(Value):
    """Reads a table of numbers by name.

    Attributes:
        allows_infinity: Whether a number may be inf.
    """

    allows_infinity: bool = False

    def _read(self, given: object) -> Values:
        if not isinstance(given, Mapping):
            raise InputError("it must be a table of numbers, such as { x0 = 640 }.")
        numbers = {}
        for key, value in given.items():
            name = str(key)
            if self.allows_infinity and value == math.inf:
                numbers[name] = math.inf
            else:
                numbers[name] = Number(name, 0, "").read(value)
        return numbers
