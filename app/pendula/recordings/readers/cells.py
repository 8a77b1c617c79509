"""What a cell's text stands for: a number in some country's spelling, a time, a gap or a word.

A cell such as 1,234 means one number if the decimal mark is a point, and another if it is a comma.
So `read_cell` gives both, and `DecimalMark` lets the cells that make sense in only one way decide.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from math import isfinite, nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.errors import quoted
from pendula.recordings.columns import Array
from pendula.recordings.headings import printable
from pendula.recordings.units import is_unit

# The number if the decimal mark is a point, the number if it is a comma, and the unit beside it.
# NaN stands for no sense. It is a plain tuple for speed, as a file may have millions.
CellReading = tuple[float, float, str]

MAX_NUMBER_LENGTH = 80  # characters
MAX_VOTERS = 3_000  # cells of the first rows that have a say in the decimal mark

# The "units" of cells that a clock wrote, and the seconds after which each comes round again.
_TIME_OF_DAY = "h:m:s"
_TIME_OF_HOUR = "m:s"
CLOCK_PERIODS = {_TIME_OF_DAY: 86_400.0, _TIME_OF_HOUR: 3_600.0}

_WORD: CellReading = (nan, nan, "")
_GAP = re.compile(
    r"|[-+]?(?:nan|inf|infinity|∞)|n/?a|null|none|[-–—?.*\ufffd]+|#n/[av]|#[\w/]+[!?]",
    re.IGNORECASE,
)
_DATE = r"\d{1,4}[-./ ](?:\d\d?|[^\W\d]{3,9})[-./ ]\d{1,4}|[^\W\d]{3,9} \d\d?,? \d{4}"
_CLOCK = re.compile(
    rf"(?:(?:{_DATE}),?[ T])??"
    r"(?:(\d+):)?(\d\d?):([0-6]\d(?:[.,]\d+)?)"  # hours, minutes and seconds
    r" ?(?:([APap])[Mm])?"  # the half of the day
    r"(?:Z|UTC|[-+]\d\d:?\d\d)?"
)
# A sign, digits with any marks, an exponent, a minus after them, and a unit.
_NUMBER = re.compile(r"([-+]?)([\d.,'’ ]*\d\.?)([eEdD][-+]?\d+)?(-?) ?(\D.*)?")
# The whole part, perhaps in groups of three digits, and the decimals.
_WITH_DECIMAL_POINT = re.compile(r"([1-9]\d{0,2}(?:[,'’ ]\d{3})+|\d*)(?:\.(\d*))?")
_WITH_DECIMAL_COMMA = re.compile(r"([1-9]\d{0,2}(?:[.'’ ]\d{3})+|\d*)(?:,(\d+))?")
_MAY_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_HUNDREDS = re.compile(r"-?\d{3}")


# One cell


def read_cell(text: str) -> CellReading:
    """Read a cell's `text` with each decimal mark.

    1,234 makes sense with either, 0,5 with one, and a word with neither.

    Returns:
        The number if the mark is a point, the number if it is a comma, and any unit beside it. A
        number is NaN if the text makes no sense that way. A time of day is given in seconds.
    """
    text = text.strip()
    if len(text) > MAX_NUMBER_LENGTH:
        return _WORD
    if ":" in text:
        return _read_clock(text)
    text = unicodedata.normalize("NFKC", text.replace("º", "°"))
    text = text.replace("−", "-").replace("–", "-")
    if text.startswith("(") and text.endswith(")"):  # as accountants write a negative number
        text = f"-{text[1:-1]}"

    found = _NUMBER.fullmatch(text)
    if not found:
        return _WORD
    sign_before, digits, exponent, sign_after, unit = found.groups("")
    if (unit and not is_unit(unit)) or (sign_before and sign_after):
        return _WORD
    sign = sign_before + sign_after
    if exponent:
        exponent = f"e{exponent[1:]}"  # Fortran writes 1.5D+00
    with_point = _number_from(_WITH_DECIMAL_POINT, sign, digits, exponent)
    with_comma = _number_from(_WITH_DECIMAL_COMMA, sign, digits, exponent)
    return with_point, with_comma, unit


def _number_from(spelling: re.Pattern[str], sign: str, digits: str, exponent: str) -> float:
    """Put a number together, or give NaN if its digits do not fit the spelling, or it overflows.

    `spelling` is the pattern for one decimal mark, whose groups are the whole part and the
    decimals. `digits` still has its marks, as in "1,234.5". `exponent` is like "e-3", or is "".
    """
    found = spelling.fullmatch(digits)
    if not found:
        return nan
    grouped, decimals = found.groups("")
    whole = "".join(filter(str.isdecimal, grouped))
    number = float(f"{sign}0{whole}.{decimals}{exponent}")
    return number if isfinite(number) else nan


def _read_clock(text: str) -> CellReading:
    """Read a time as the seconds since midnight or since the hour, whatever the date.

    Like `read_cell`, it gives a number for each decimal mark, which here are equal, and a unit.
    That is "h:m:s" or "m:s". A text that is no time gives NaN.
    """
    found = _CLOCK.fullmatch(text)
    if not found:
        return _WORD
    hours, minutes, seconds, half_of_day = found.groups("")
    if not hours and len(seconds) == 2:  # 12:03 alone could begin with hours or with minutes
        return _WORD
    hour = int(hours) if hours else 0
    if half_of_day:
        hour %= 12
        if half_of_day in "Pp":
            hour += 12
    total = hour * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
    return total, total, _TIME_OF_DAY if hours else _TIME_OF_HOUR


def is_gap(text: str) -> bool:
    """Say whether a cell's `text` stands for a missing value, as "", "NaN" and "#N/A" do."""
    return bool(_GAP.fullmatch(text.strip()))


def is_number(text: str) -> bool:
    """Say whether a cell's `text` is a number or a time, with either decimal mark."""
    with_point, with_comma, _ = read_cell(text)
    return isfinite(with_point) or isfinite(with_comma)


def looks_numeric(text: str) -> bool:
    """Say whether a `text` that was not read as a number was probably meant as one."""
    return bool(re.match(r"[-+−]?[.,]?\d", text)) and not re.match(_DATE, text)


def why_unread(text: str) -> str:
    """Say why a cell's `text` gave no number, and what to do. The words follow the quoted text."""
    with_point, with_comma, _ = read_cell(text)
    if isfinite(with_point) and isfinite(with_comma):
        smaller, larger = sorted([with_point, with_comma])
        return f"could be {smaller:g} or {larger:g}. Save the file without thousands separators"
    return "is not a number. Correct it, or empty the cell"


# A table's decimal mark


class ReadTexts(NamedTuple):
    """What some cells' texts came to.

    Attributes:
        numbers: One for each text, or NaN.
        units: The unit that is written beside each number, or "".
        notices: Of a number that could have been read in another way.
    """

    numbers: Array
    units: NDArray[np.object_]
    notices: list[str]


class DecimalMark:
    """The evidence for a table's decimal mark. Only a number that makes sense in one way votes.

    Args:
        rows: The table's first rows, which are all of one length.
        separator: What is between its cells, or "" in a sheet.

    Attributes:
        is_likely_comma: Whether plain numbers should be read in bulk with a decimal comma.
    """

    def __init__(self, rows: Sequence[Sequence[Any]], separator: str) -> None:
        columns = []
        for column in zip(*rows, strict=True):
            columns.append([cell.strip() for cell in column if isinstance(cell, str)])
        voters = _cells_with_marks(columns)
        with_point, with_comma, _ = _read_cells(voters)
        self._point_votes, self._comma_votes = _count_votes(with_point, with_comma)
        self.is_likely_comma = self._comma_votes > self._point_votes

        # With no votes, 1.200 may be twelve hundred. Beside a plain 900 that is so likely that it
        # is not read in bulk, and so is left in doubt. Among semicolons it gets a notice.
        self._may_be_thousands = ""
        if not (self._point_votes or self._comma_votes) and separator != ",":
            self.is_likely_comma = any(map(_mixes_thousands_and_hundreds, columns))
            if separator == ";":
                self._may_be_thousands = next(filter(_MAY_BE_THOUSANDS.fullmatch, voters), "")

    def read(self, texts: list[str], are_only_numbers: bool) -> ReadTexts:
        """Read the cells that were not plain numbers.

        One such as 1,234 takes the mark on which the others agree, or is a decimal if all are
        written like it. Otherwise it is NaN.

        Args:
            texts: Those cells' texts.
            are_only_numbers: Whether the table's first rows had no plain number but 0.
        """
        with_point, with_comma, units = _read_cells(texts)
        point_votes, comma_votes = _count_votes(with_point, with_comma)
        has_points = point_votes + self._point_votes > 0
        has_commas = comma_votes + self._comma_votes > 0

        numbers = np.fmin(with_point, with_comma)  # whichever makes sense
        ambiguous = np.flatnonzero(abs(with_point - with_comma) > 0)
        if has_points and not has_commas:
            numbers[ambiguous] = with_point[ambiguous]
        elif not has_points and (has_commas or (are_only_numbers and not self.is_likely_comma)):
            numbers[ambiguous] = with_comma[ambiguous]
        else:
            numbers[ambiguous] = np.nan

        notices = []
        larger = np.fmax(with_point, with_comma)
        taken_as_larger = ambiguous[numbers[ambiguous] == larger[ambiguous]]
        if len(taken_as_larger):
            first = taken_as_larger[0]
            notices.append(_is_read_as(texts[first], numbers[first]))
        if self._may_be_thousands and not (self.is_likely_comma or has_points):
            notices.append(_is_read_as(self._may_be_thousands, float(self._may_be_thousands)))
        return ReadTexts(numbers, units, notices)


def _cells_with_marks(columns: list[list[str]]) -> list[str]:
    """Take the last cells of each column that have a point or a comma, as many from each."""
    per_column = MAX_VOTERS // max(len(columns), 1)
    cells: list[str] = []
    for column in columns:
        cells += islice(filter(_has_mark, reversed(column)), per_column)
    return cells


def _has_mark(cell: str) -> bool:
    """Say whether a cell has a point or a comma, and is not a time of day."""
    return ("." in cell or "," in cell) and ":" not in cell


def _read_cells(texts: Iterable[str]) -> tuple[Array, Array, NDArray[np.object_]]:
    """Do `read_cell` for each text, and give its three results as arrays."""
    fields = [("point", float), ("comma", float), ("unit", object)]
    readings = np.fromiter(map(read_cell, texts), fields)
    return readings["point"], readings["comma"], readings["unit"]


def _count_votes(with_point: Array, with_comma: Array) -> tuple[int, int]:
    """Count the cells that make sense only with a decimal point, and only with a comma."""
    only_with_point = np.isfinite(with_point) & np.isnan(with_comma)
    only_with_comma = np.isnan(with_point) & np.isfinite(with_comma)
    return int(only_with_point.sum()), int(only_with_comma.sum())


def _mixes_thousands_and_hundreds(column: list[str]) -> bool:
    """Say whether a column has both a cell like 1.200 and one like 900."""
    return any(map(_MAY_BE_THOUSANDS.fullmatch, column)) and any(map(_HUNDREDS.fullmatch, column))


def _is_read_as(text: str, number: float) -> str:
    return f"{quoted(printable(text))} is read as {number:g}."
