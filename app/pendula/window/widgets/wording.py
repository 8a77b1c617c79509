"""How the window writes messages and numbers, and reads an angle that is typed."""

import math
import re

from pendula.errors import Setting, spelled

# The labels of the Fit tab's fields, by the names that the engine has for those settings.
SETTING_LABELS = {
    "time_column": "Time",
    "rate": "Rate",
    "run": "Run",
    "begin": "From",
    "end": "To",
    "encoding": "Letters",
}


def in_window_words(message: object) -> str:
    """Give an error or a notice as plain text, with the window's words for the settings it names.

    Call this before `message` goes into a Qt signal, a widget, an f-string or a join. All of those
    flatten it, and leave Python's words in it.
    """
    return spelled(message, _as_label)


def _as_label(setting: Setting) -> str:
    """Spell a setting by the label of its field, or else by its name in plain words.

    Its `example` is a value to show with it. The name "set" stands for a change to one of the
    experiment's values, and its example is then the whole change, such as "m1=2".
    """
    if setting.name == "set":
        return setting.example
    label = SETTING_LABELS.get(setting.name, setting.name.replace("_", " "))
    if not setting.example:
        return label
    if " " in setting.example:
        return f"{label} '{setting.example}'"
    return f"{label} {setting.example}"


def with_minus_signs(text: str) -> str:
    """Replace the hyphens in `text` by true minus signs."""
    return text.replace("-", "−")


def unbreakable(text: str) -> str:
    """Give `text` spaces at which a label does not wrap."""
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def short_exponent(number: str) -> str:
    """Drop the plus sign and leading zeros from the exponent of `number`: 1e+07 becomes 1e7."""
    return re.sub(r"e\+?(-?)0*(?=[0-9])", r"e\1", number)


def number_text(value: float, unit: str, digits: int = 5) -> str:
    """Write a number so that it fits its field.

    Args:
        value: The number, in SI units or radians.
        unit: Its unit. A value in "rad" is written in degrees.
        digits: The most significant digits to give. The text is at most three characters longer,
            so some digits are given up for leading zeros or an exponent.
    """
    if unit == "rad":
        value = math.degrees(value)
    candidates = []
    for significant in range(digits, 2, -1):
        text = f"{value:.{significant}g}"
        if "e" not in text:
            candidates.append(text)
    for decimals in range(digits - 3, -1, -1):
        without_trailing_zeros = re.sub(r"\.?0*e", "e", f"{value:.{decimals}e}")
        candidates.append(short_exponent(without_trailing_zeros))
    return next(text for text in candidates if len(text) <= digits + 3)


def as_angle(text: str) -> str:
    """Turn typed `text` into a formula for an angle: in degrees, unless it says rad or uses pi."""
    text = text.strip()
    if re.search(r"pi|π|deg|°|rad$", text, re.IGNORECASE):
        return text.removesuffix("rad")
    if re.fullmatch(r"[-+−]?[0-9.,]+", text):
        return f"{text}deg"
    return f"({text})deg"
