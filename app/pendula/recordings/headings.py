"""What a column's heading says: its name, its unit, and whether it is time."""

import re
import unicodedata

from pendula.recordings.units import is_time_unit, is_unit

MAX_HEADING = 200  # characters
COMMENT = re.compile(r"^(?:[#%]+|//) *")  # the mark that opens one
# Matches "Run #2" or "Versuch 3".
RUN_LABEL = (
    r"(?i:(?<![^\W_])(?:run|trial|data set|versuch|messung|messreihe|essai|série)"
    r" ?(?:#|nr\. ?|n°)?\d+\b)"
)

_TIME_WORDS = {
    *("time", "times", "timestamp", "datetime", "elapsed"),
    *("seconds", "secs", "millis", "milliseconds", "micros", "microseconds"),
    *("zeit", "temps", "tiempo", "tempo", "tijd", "tid", "aika", "czas", "čas", "idő", "zaman"),
    *("время", "时间", "時間", "시간"),
}
_COUNT_WORDS = {
    *("frame", "frames", "bild", "step", "sample", "samples"),
    *("index", "idx", "no", "nr", "#"),
}
# Units that, at the end of a name, are more often ordinary words, as in x_min or u_in.
_NOT_SUFFIXES = {
    *("in", "ft", "foot", "feet", "min"),
    *("grad", "rev", "turn", "rotation", "frame", "frames", "count"),
}
_NAMES_THAT_ARE_UNITS = ("millis", "millis()", "micros", "micros()", "ms", "us")
_UNPRINTABLE = ("Cc", "Cf", "Cs")  # Unicode's controls, format characters and surrogates
_NARROW_BRACKETS = str.maketrans("（）［］", "()[]")
_WITH_BRACKETS = re.compile(
    r"(?P<name>.*?\S)(?P<space> ?)"
    r"(?:\((?P<round>(?:[^()]|\([^()]*\))*)\)|\[(?P<square>[^][]*)\])"
)


def printable(text: str) -> str:
    """Make `text` one short line, with nothing that a terminal would act on."""
    characters = [
        " " if unicodedata.category(character) in _UNPRINTABLE else character
        for character in text[:MAX_HEADING]
    ]
    return " ".join("".join(characters).split())


def name_and_unit(heading: str) -> tuple[str, str]:
    """Split a `heading` such as "Angle (deg)", "x [cm]", "Zeit t / s", "x in cm" or "x/cm".

    One such as "time_ms" stays whole as the name. The unit is "" if there is none.
    """
    heading = printable(heading).translate(_NARROW_BRACKETS)
    bracketed = _WITH_BRACKETS.fullmatch(heading)
    if bracketed:
        unit = (bracketed["round"] or bracketed["square"] or "").strip()
        if unit != "t" and (bracketed["space"] or is_unit(unit)):  # not x(t) or sin(x)
            return bracketed["name"], unit

    for divider in re.finditer(r" / | in |, |: ", heading):
        unit = heading[divider.end() :]
        if divider[0] == " / " or is_unit(unit):
            return heading[: divider.start()], unit

    _, unit = split_unit_suffix(heading)
    if unit:
        return heading, unit

    name, _, unit = heading.partition("/")
    if name and is_unit(unit):
        return name.strip(), unit.strip()
    return heading, ""


def split_unit_suffix(name: str) -> tuple[str, str]:
    """Split a `name` such as angle_deg or omega_rad_s into its stem and its unit.

    A name with no unit, such as x_min or v_ms, is given whole, with "". One that is all unit, such
    as "deg", is its own stem.
    """
    if name.lower() in _NAMES_THAT_ARE_UNITS:
        return name, name.lower().removesuffix("()")
    word_starts = [0, *(divider.end() for divider in re.finditer("[_ ]", name))]
    for start in word_starts:
        # Try each ending as the unit, the longest first. In rad_s the underscore means "per".
        stem = name[: max(start - 1, 0)]
        unit = re.sub("_per_|_", "/", name[start:])
        if stem and is_time_unit(unit):
            if says_time(stem):
                return stem, unit
            return name, ""  # the ms of v_ms may be metres a second
        min_length = 2 if stem else 3  # anything shorter is more likely a subscript or a name
        if len(unit) >= min_length and unit.lower() not in _NOT_SUFFIXES and is_unit(unit):
            return stem or name, unit
    if re.search(r"\w°$", name):
        return name[:-1], "°"
    return name, ""


def says_time(name: str) -> bool:
    """Say whether a column's `name` is t, or has a word for time in it."""
    words = _words_in(name)
    return words == ["t"] or not _TIME_WORDS.isdisjoint(words)


def is_just_time(name: str) -> bool:
    """Say whether a `name` says time and no more, as "Zeit t" does and "Start time" does not."""
    other_words = [word for word in _words_in(name) if word != "t"]
    return says_time(name) and len(other_words) < 2


def says_count(name: str) -> bool:
    """Say whether a column's `name` says that it counts frames or rows."""
    words = _words_in(name)
    return words in (["n"], ["i"]) or not _COUNT_WORDS.isdisjoint(words)


def folded(name: str) -> str:
    """Reduce a `name` to one form however it is typed, so that Theta_r matches Tracker's θ_{r}."""
    letters = unicodedata.normalize("NFKC", name)
    in_latin = "".join(map(_greek_spelled_out, letters))
    return re.sub(r"[\s_{}]", "", in_latin.casefold())


def _greek_spelled_out(letter: str) -> str:
    """Give "THETA" for θ. Any letter that is not Greek stays as it is."""
    unicode_name = unicodedata.name(letter, "").split()
    if unicode_name[:1] == ["GREEK"]:
        return unicode_name[-1]
    return letter


def _words_in(name: str) -> list[str]:
    """List a name's words in lower case, with camelCase taken apart. A # counts as one."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|#", spaced.lower())
