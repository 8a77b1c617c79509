"""What one cell's text stands for: a number in some country's spelling, a time of day, a gap, or a word."""

import re
import unicodedata
from math import isfinite, nan

from pendula.recordings.units import is_unit

Reading = tuple[
    float, float, str
]  # the number if the decimal mark is a point, and if it is a comma; its unit
WORD: Reading = nan, nan, ""

DAY, HOUR = "h:m:s", "m:s"  # the units of cells that a clock wrote
PERIODS = {DAY: 86_400.0, HOUR: 3_600.0}

_GAP = re.compile(
    r"|[-+]?(?:nan|inf|infinity|∞)|n/?a|null|none|[-–—?.*\ufffd]+|#n/[av]|#[\w/]+[!?]",
    re.IGNORECASE,
)
_DATE = r"\d{1,4}[-./ ](?:\d\d?|[^\W\d]{3,9})[-./ ]\d{1,4}|[^\W\d]{3,9} \d\d?,? \d{4}"
_CLOCK = re.compile(
    rf"(?:(?:{_DATE}),?[ T])??(?:(\d+):)?(\d\d?):([0-6]\d(?:[.,]\d+)?) ?(?:([APap])[Mm])?(?:Z|UTC|[-+]\d\d:?\d\d)?"
)
_NUMBER = re.compile(r"([-+]?)([\d.,'’ ]*\d\.?)([eEdD][-+]?\d+)?(-?) ?(\D.*)?")
_WITH_POINT = re.compile(r"([1-9]\d{0,2}(?:[,'’ ]\d{3})+|\d*)(?:\.(\d*))?")
_WITH_COMMA = re.compile(r"([1-9]\d{0,2}(?:[.'’ ]\d{3})+|\d*)(?:,(\d+))?")
LONGEST = 80  # characters of a number


def is_gap(text: str) -> bool:
    return bool(_GAP.fullmatch(text.strip()))


def reading(text: str) -> Reading:
    """1,234 makes sense with either mark, 0,5 with one, and a word with neither. NaN stands for no sense."""
    if len(text := text.strip()) > LONGEST:
        return WORD
    if ":" in text:
        return _clock(text)
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).replace("−", "-").replace("–", "-")
    if text[:1] == "(" and text[-1] == ")":  # as accountants write
        text = f"-{text[1:-1]}"
    if not (found := _NUMBER.fullmatch(text)):
        return WORD
    before, digits, exponent, after, unit = found.groups("")
    exponent = exponent and f"e{exponent[1:]}"  # Fortran writes 1.5D+00
    if (unit and not is_unit(unit)) or (before and after):
        return WORD

    def number(pattern: re.Pattern[str]) -> float:
        if not (parts := pattern.fullmatch(digits)):
            return nan
        value = float(
            f"{before or after}0{''.join(filter(str.isdecimal, parts[1]))}.{parts[2] or ''}{exponent}"
        )
        return value if isfinite(value) else nan

    return number(_WITH_POINT), number(_WITH_COMMA), unit


def _clock(text: str) -> Reading:
    """Seconds since midnight, whatever the date. 12:03 alone could be hours or minutes, so it is a word."""
    if not (found := _CLOCK.fullmatch(text)):
        return WORD
    hours, minutes, seconds, half = found.groups()
    if not hours and len(seconds) == 2:
        return WORD
    hour = int(hours or 0) % 12 + 12 * (half in "Pp") if half else int(hours or 0)
    value = hour * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
    return value, value, DAY if hours else HOUR


def is_number(text: str) -> bool:
    return any(map(isfinite, reading(text)[:2]))


def looks_numeric(text: str) -> bool:
    """Whether a word was probably meant as a number."""
    return bool(re.match(r"[-+−]?[.,]?\d", text)) and not re.match(_DATE, text)


def fault_of(text: str) -> str:
    """Why it was not read, and what to do."""
    point, comma, _ = reading(text)
    if isfinite(point + comma):
        return f"could be {min(point, comma):g} or {max(point, comma):g}. Save the file without thousands separators"
    return "is not a number. Correct it, or empty the cell"
