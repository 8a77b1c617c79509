"""What one cell's text stands for: a number in some country's spelling, a time of day, a gap, or a word."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from pendula.recordings.units import is_unit

DAY, HOUR = "h:m:s", "m:s"  # the units of cells that a clock wrote
PERIODS = {DAY: 86_400.0, HOUR: 3_600.0}

_GAP = re.compile(r"|[-+]?(?:nan|inf|infinity|∞)|n/?a|null|none|[-–—?.*\ufffd]+|#n/[av]|#[\w/]+[!?]", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?:\d{1,4}[-./]\d\d?[-./]\d{1,4},?[ T])?(?:(\d+):)?(\d\d?):([0-6]\d)(?:[.,](\d+))?"
    r" ?(?:([APap])[Mm])?(?:Z|UTC|[-+]\d\d:?\d\d)?"
)
_NUMBER = re.compile(r"([-+]?)([\d.,'’ ]*\d\.?)([eE][-+]?\d+)?(-?) ?(\D.*)?")
_DIGITS = {
    ".": re.compile(r"([1-9]\d{0,2}(?:[,'’ ]\d{3})+|\d*)(?:\.(\d*))?"),
    ",": re.compile(r"([1-9]\d{0,2}(?:[.'’ ]\d{3})+|\d*)(?:,(\d+))?"),
}
LONGEST = 80  # characters of a number


def is_gap(text: str) -> bool:
    return bool(_GAP.fullmatch(text.strip()))


def readings(text: str) -> tuple[dict[str, float], str]:
    """The number for each decimal mark that gives one, as 1,234 has two and a word none; and its unit, if any."""
    if len(text := text.strip()) > LONGEST:
        return {}, ""
    if ":" in text:
        return _clock(text)
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).replace("−", "-").replace("–", "-")
    if text[:1] == "(" and text[-1] == ")":  # as accountants write
        text = f"-{text[1:-1]}"
    if not (found := _NUMBER.fullmatch(text)) or (found[5] and not is_unit(found[5])) or (found[1] and found[4]):
        return {}, ""
    sign, digits, exponent = found[1] or found[4], found[2], found[3] or ""
    return {
        mark: float(f"{sign}0{''.join(filter(str.isdecimal, parts[1]))}.{parts[2] or ''}{exponent}")
        for mark, pattern in _DIGITS.items()
        if (parts := pattern.fullmatch(digits))
    }, found[5] or ""


def _clock(text: str) -> tuple[dict[str, float], str]:
    """Seconds since midnight, whatever the date. 12:03 alone could be hours or minutes, so it is a word."""
    if not (found := _CLOCK.fullmatch(text)):
        return {}, ""
    hours, minutes, seconds, fraction, half = found.groups()
    if not (hours or fraction):
        return {}, ""
    hour = int(hours or 0) % 12 + 12 * (half in "Pp") if half else int(hours or 0)
    value = float(f"{hour * 3600 + int(minutes) * 60 + int(seconds)}.{fraction or 0}")
    return {".": value, ",": value}, DAY if hours else HOUR


def is_number(text: str) -> bool:
    return bool(readings(text)[0])


def votes(numbers: Iterable[dict[str, float]]) -> Counter[str]:
    """For each decimal mark, how many numbers make sense with it alone."""
    return Counter(next(iter(each)) for each in numbers if len(each) == 1)


def chosen(number: dict[str, float], mark: str) -> float:
    """NaN for a word, and for a number such as 1,234 if the mark is not known."""
    values = set(number.values())
    return values.pop() if len(values) == 1 else number.get(mark, math.nan)


def fault_of(text: str) -> str:
    """Why it was not read, and what to do."""
    if len(values := sorted(set(readings(text)[0].values()))) == 2:
        return f"could be {values[0]:g} or {values[1]:g}. Save the file without thousands separators"
    return "is not a number. Correct it, or empty the cell"
