"""Units as people write them, and what they come to in SI and radians."""

import math
import re
import unicodedata
from typing import NamedTuple


class Unit(NamedTuple):
    symbol: str
    factor: float


_SPELLINGS = {
    Unit("rad", 1): "rad rads radian radians radianes radianti radiant рад",
    Unit("rad", 1e-3): "mrad",
    Unit(
        "rad", math.pi / 180
    ): "° deg degs degree degrees grad grado grados gradi grau graus graden degré degrés град",
    Unit("rad", math.pi / 200): "gon",
    Unit("rad", math.tau): "rev revs revolution revolutions turn turns rotation rotations",
    Unit("rad/s", math.pi / 180): "dps",
    Unit("rad/s", math.pi / 180e3): "mdps",
    Unit("rad/s", math.tau / 60): "rpm u/min tr/min",
    Unit("rad/s", math.tau): "rps",
    Unit(
        "s", 1
    ): "s sec secs second seconds seconde secondes sek sekunde sekunden seg segundos secondi с сек",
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
_LEFT_ALONE = {
    "V",
    "mV",
    "A",
    "mA",
    "N",
    "J",
    "W",
    "T",
    "mT",
    "μT",
    "Hz",
    "Pa",
    "kPa",
    "hPa",
    "kg",
    "g",
    "°C",
    "%",
}
_COUNTS = {"px", "pixel", "pixels", "count", "counts", "frame", "frames"}
_PER = re.compile(
    r"(.+?)(?:/([^\W\d]+)(?:\^?(2)|/(\2))?|[ ·⋅*.]([^\W\d]+)\^?[-−]([12]))"
)  # m/s², m/s/s, m s⁻²


def in_si(written: str) -> Unit:
    """One that is not known stays as it is."""
    return _known(written) or Unit(written, 1.0)


def is_unit(written: str) -> bool:
    return bool(_known(written)) or _plain(written) in _LEFT_ALONE or written.lower() in _COUNTS


def is_time_unit(written: str) -> bool:
    return in_si(written).symbol == "s"


def _plain(written: str) -> str:
    text = unicodedata.normalize(
        "NFKC", re.sub("[º˚]", "°", written)
    )  # one μ, and plain digits for raised ones
    return re.sub(r"\s*/\s*|\s+per\s+", "/", text).strip().removeprefix("in ").removesuffix(".")


def _known(written: str) -> Unit | None:
    if len(text := _plain(written)) > 40 or text in ("H", "nm", "Nm"):  # henries are not hours
        return None
    if (text := text.lower()) in _UNITS:
        return Unit(_UNITS[text].symbol, float(_UNITS[text].factor))
    if not (found := _PER.fullmatch(text)):
        return None
    above, below = _UNITS.get(found[1]), _UNITS.get(found[2] or found[5])
    if not (above and below and below.symbol == "s" and above.symbol in ("m", "rad")):
        return None
    power = 2 if found[3] or found[4] or found[6] == "2" else 1
    return Unit(f"{above.symbol}/s{'²' * (power - 1)}", above.factor / below.factor**power)
