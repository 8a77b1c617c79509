"""What a column's heading says: its name, its unit, and whether it is time."""

import re
import unicodedata

from pendula.recordings.units import is_time_unit, is_unit

LONGEST = 200  # characters of a heading
COMMENT = re.compile(r"^(?:[#%]+|//) *")
RUN_LABEL = r"(?i:(?<![^\W_])(?:run|trial|data set|versuch|messung|messreihe|essai|série) ?(?:#|nr\. ?|n°)?\d+\b)"

_TIME_WORDS = (
    "time times timestamp datetime elapsed seconds secs millis milliseconds micros microseconds zeit temps tiempo "
    "tempo tijd tid aika czas čas idő zaman время 时间 時間 시간"
)
_NOT_SUFFIXES = {
    "in",
    "ft",
    "foot",
    "feet",
    "grad",
    "rev",
    "turn",
    "rotation",
    "frame",
    "frames",
    "count",
    "min",
}
_NARROW = str.maketrans("（）［］", "()[]")
_COUNT_WORDS = "frame frames step sample samples index idx no nr # bild"


def printable(text: str) -> str:
    """One line, with nothing that a terminal would act on."""
    kept = (
        " " if unicodedata.category(each) in ("Cc", "Cf", "Cs") else each for each in text[:LONGEST]
    )
    return " ".join("".join(kept).split())


def name_and_unit(heading: str) -> tuple[str, str]:
    """From "Angle (deg)", "x [cm]", "Zeit t / s", "x in cm" or "time_ms". That last stays whole as the name."""
    heading = printable(heading).translate(_NARROW)
    if found := re.fullmatch(r"(.*?\S)( ?)(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^][]*)\])", heading):
        unit = (found[3] or found[4] or "").strip()
        if unit != "t" and (found[2] or is_unit(unit)):  # not x(t) or sin(x)
            return found[1], unit
    for found in re.finditer(r" / | in |, |: ", heading):
        if found[0] == " / " or is_unit(heading[found.end() :]):
            return heading[: found.start()], heading[found.end() :]
    if inferred := suffix_of(heading)[1]:
        return heading, inferred
    name, _, unit = heading.partition("/")
    return (name.strip(), unit.strip()) if name and is_unit(unit) else (heading, "")


def suffix_of(name: str) -> tuple[str, str]:
    """The stem and the unit of a name such as angle_deg or omega_rad_s. x_min and v_ms have none."""
    if name.lower() in ("millis", "millis()", "micros", "micros()", "ms", "us"):
        return name, name.lower().removesuffix("()")
    for start in (0, *(found.end() for found in re.finditer("[_ ]", name))):
        stem, unit = name[: max(start - 1, 0)], re.sub("_per_|_", "/", name[start:])
        if stem and is_time_unit(unit):
            return (stem, unit) if says_time(stem) else (name, "")
        if len(unit) > (1 if stem else 2) and unit.lower() not in _NOT_SUFFIXES and is_unit(unit):
            return stem or name, unit
    return (name[:-1], "°") if re.search(r"\w°$", name) else (name, "")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def says_time(name: str) -> bool:
    return _words(name) == ["t"] or any(word in _TIME_WORDS.split() for word in _words(name))


def is_just_time(name: str) -> bool:
    return says_time(name) and len([word for word in _words(name) if word != "t"]) < 2


def says_count(name: str) -> bool:
    return _words(name) in (["n"], ["i"]) or any(
        word in _COUNT_WORDS.split() for word in _words(name)
    )


def folded(name: str) -> str:
    """The same for a name however it is typed: Theta_r for Tracker's θ_{r}."""

    def spelled(letter: str) -> str:
        words = unicodedata.name(letter, "").split()
        return words[-1] if words[:1] == ["GREEK"] else letter

    return re.sub(
        r"[\s_{}]", "", "".join(map(spelled, unicodedata.normalize("NFKC", name))).casefold()
    )
