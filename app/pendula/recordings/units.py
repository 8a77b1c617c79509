"""Units as people write them, and what they come to in SI and radians."""

import math
import re
import unicodedata
from typing import NamedTuple


class Unit(NamedTuple):
    """A unit, as the `symbol` of an SI unit and the `factor` that converts a number to that."""

    symbol: str
    factor: float


# In lower case, with spaces between the spellings.
_SPELLINGS = {
    Unit("rad", 1): "rad rads radian radians radianes radianti radiant рад",
    Unit("rad", 1e-3): "mrad",
    Unit("rad", math.pi / 180): (
        "° deg degs degree degrees grad grado grados gradi grau graus graden degré degrés град"
    ),
    Unit("rad", math.pi / 200): "gon",
    Unit("rad", math.tau): "rev revs revolution revolutions turn turns rotation rotations",
    Unit("rad/s", math.pi / 180): "dps",
    Unit("rad/s", math.pi / 180e3): "mdps",
    Unit("rad/s", math.tau / 60): "rpm u/min tr/min",
    Unit("rad/s", math.tau): "rps",
    Unit("s", 1): (
        "s sec secs second seconds seconde secondes sek sekunde sekunden seg segundos secondi с сек"
    ),
    Unit("s", 1e-3): "ms msec msecs millis millisec millisecond milliseconds millisekunden мс",
    Unit("s", 1e-6): "μs us μsec usec micros microsecond microseconds",
    Unit("s", 1e-9): "ns nsec nanos nanosecond nanoseconds",
    Unit("s", 60): "min mins minute minutes minuten мин",
    Unit("s", 3600): "h hr hrs hour hours",
    Unit("s", 86400): "day days",
    Unit("m", 1): "m meter meters metre metres м",
    Unit("m", 1e3): "km",
    Unit("m", 1e-1): "dm",
    Unit("m", 1e-2): "cm centimeter centimeters centimetre centimetres см",
    Unit("m", 1e-3): "mm millimeter millimeters millimetre millimetres мм",
    Unit("m", 1e-6): "μm um",
    Unit("m", 0.0254): "in inch inches",
    Unit("m", 0.3048): "ft foot feet",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}

# These two are known to be units, but are not converted.
_OTHER_UNITS = {
    *("V", "mV", "A", "mA", "T", "mT", "μT"),
    *("N", "J", "W", "Hz", "Pa", "kPa", "hPa", "kg", "g", "°C", "%"),
}
_COUNTS = {"px", "pixel", "pixels", "count", "counts", "frame", "frames"}

_NEVER_CONVERTED = ("H", "nm", "Nm")  # in lower case, henries would be hours
_MAX_LENGTH = 40  # characters of a unit
_PER_TIME = re.compile(
    r"(?P<numerator>.+?)(?:"
    r"/(?P<divisor>[^\W\d]+)(?P<squared>\^?2|/(?P=divisor))?"  # m/s, m/s², m/s/s
    r"|[ ·⋅*.](?P<base>[^\W\d]+)\^?[-−](?P<power>[12])"  # m s⁻¹, m s⁻²
    r")"
)


def in_si(written: str) -> Unit:
    """Convert a unit as it is `written`. An unknown one stays as it is, with a factor of 1."""
    return _convertible(written) or Unit(written, 1.0)


def is_unit(written: str) -> bool:
    """Say whether what is `written` is a unit, even one that is not converted, such as volts."""
    if _convertible(written):
        return True
    return _normalised(written) in _OTHER_UNITS or written.lower() in _COUNTS


def is_time_unit(written: str) -> bool:
    """Say whether what is `written` is a unit of time."""
    return in_si(written).symbol == "s"


def _normalised(written: str) -> str:
    """Give one spelling to degrees, μ, raised digits and "per". Drop an "in " and a final dot."""
    text = unicodedata.normalize("NFKC", re.sub("[º˚]", "°", written))
    text = re.sub(r"\s*/\s*|\s+per\s+", "/", text)
    return text.strip().removeprefix("in ").removesuffix(".")


def _convertible(written: str) -> Unit | None:
    """Convert an angle, a length, a time, or a rate or acceleration. Gives None for all else."""
    text = _normalised(written)
    if len(text) > _MAX_LENGTH or text in _NEVER_CONVERTED:
        return None
    text = text.lower()
    if text in _UNITS:
        return Unit(_UNITS[text].symbol, float(_UNITS[text].factor))
    return _rate_or_acceleration(text)


def _rate_or_acceleration(text: str) -> Unit | None:
    """Convert a length or an angle over a time, or over a time squared."""
    found = _PER_TIME.fullmatch(text)
    if not found:
        return None
    numerator = _UNITS.get(found["numerator"])
    time = _UNITS.get(found["divisor"] or found["base"])
    if not (numerator and numerator.symbol in ("m", "rad") and time and time.symbol == "s"):
        return None
    if found["squared"] or found["power"] == "2":
        return Unit(f"{numerator.symbol}/s²", numerator.factor / time.factor**2)
    return Unit(f"{numerator.symbol}/s", numerator.factor / time.factor)
