"""Declared values. Sliders, `--set`, files, validation and the reference page all come from these."""

import math
import numbers
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sympy import Expr

from pendula.algebra.formula import read_number
from pendula.errors import InputError, is_unicode, quoted, unknown, within

Values = Mapping[str, Any]

START = "Start"  # the group of the coordinates and rates at t = 0
INPUTS = "Inputs"
BACKSLASHES = (
    r"Between double quotes a backslash begins an escape. Use single quotes, as in 'C:\lab\swing.csv', "
    "or forward slashes."
)


@dataclass(frozen=True)
class Value:
    name: str
    default: Any
    help: str
    _: KW_ONLY
    label: str = ""  # as in the window: θ₁
    unit: str = ""
    group: str = "Parameters"  # the panel's section
    only_if: tuple[str, tuple[str, ...]] | None = (
        None  # a Choice, and the options for which the panel shows this
    )

    def read(self, given: object) -> Any:
        """The clean value for what a user typed or stored, or an InputError that names it."""
        with within(self.name):
            return self._read(given)

    def _read(self, given: object) -> Any:
        raise NotImplementedError

    def applies(self, values: Values) -> bool:
        """Whether it has any effect, with the choices among these values."""
        return not self.only_if or values[self.only_if[0]] in self.only_if[1]


@dataclass(frozen=True, kw_only=True)
class Number(Value):
    slider: tuple[float, float] | None = None  # a convenience, not a limit
    above: float = -math.inf
    least: float = -math.inf
    most: float = math.inf
    whole: bool = False

    def _read(self, given: object) -> float:
        number = _number(given)
        for broken, rule in (
            (number <= self.above, f"greater than {self.above:g}"),
            (number < self.least, f"at least {self.least:,.10g}"),
            (number > self.most, f"at most {self.most:,.10g}, which is the limit"),
            (self.whole and not number.is_integer(), "a whole number"),
        ):
            if broken:
                raise InputError(f"{quoted(given)} is not possible: it must be {rule}.")
        return int(number) if self.whole else number


@dataclass(frozen=True, kw_only=True)
class OptionalNumber(Number):
    """A number, or "none"."""

    def _read(self, given: object) -> Any:
        return None if str(given).strip().lower() in ("none", "") else super()._read(given)


@dataclass(frozen=True, kw_only=True)
class Numbers(Value):
    count: int
    least: float = -math.inf

    def _read(self, given: object) -> tuple[float, ...]:
        if isinstance(given, str):
            given = entries_in(given)
        elif isinstance(given, np.ndarray):
            given = given.tolist()
        if not isinstance(given, list | tuple) or len(given) != self.count:
            raise InputError(f"it must be a list of {self.count} numbers.")
        return tuple(Number("", 0, "", least=self.least)._read(each) for each in given)


@dataclass(frozen=True, kw_only=True)
class Choice(Value):
    options: tuple[str, ...]

    def _read(self, given: object) -> str:
        word = str(given).strip().lower()
        if word not in self.options:
            raise unknown("choice", str(given), self.options)
        return word


@dataclass(frozen=True)
class Flag(Value):
    def _read(self, given: object) -> bool:
        word = str(given).strip().lower()
        if word not in ("true", "false"):
            raise InputError(f"{quoted(given)} must be true or false.")
        return word == "true"


@dataclass(frozen=True)
class Text(Value):
    """Words or a formula, which whoever uses it reads."""

    def _read(self, given: object) -> str:
        if isinstance(given, bool) or not isinstance(given, str | numbers.Real):
            raise InputError(f"{quoted(given)} is not text.")
        if not is_unicode(str(given)):
            raise InputError(
                f"{str(given)[:60]!a} is not valid Unicode. The terminal may use another encoding."
            )
        return str(given).strip()


@dataclass(frozen=True)
class FileName(Value):
    """Unlike Text, it need not be Unicode: a file of any name can be read."""

    def _read(self, given: object) -> str:
        if not isinstance(given, str):
            raise InputError(f"{quoted(given)} is not a file's name.")
        if re.search(r"[\0-\x1f]", given):  # as the \n and \t of "C:\new\trial.csv" have become
            raise InputError(f"{given[:60]!r} holds a control character. {BACKSLASHES}")
        return given.strip()


def entries_in(text: str) -> list[str]:
    """Of a list as people type one."""
    inside = re.sub(r"^\[(.*)\]$|^\(([^()]*)\)$", r"\1\2", text.strip())
    return inside.split(";" if ";" in inside else "," if "," in inside else None)


def _number(given: object) -> float:
    if isinstance(given, str):
        return read_number(given)
    if isinstance(given, Expr) and given.is_number and given.is_real:
        given = float(given)
    if isinstance(given, np.ndarray) and not given.ndim:
        given = given.item()
    if isinstance(given, bool) or not isinstance(given, numbers.Real):
        raise InputError(f"{quoted(given)} is not a number.")
    try:
        number = float(given)
    except OverflowError:
        raise InputError("the number is past the limit of 1.8e308.") from None
    if not math.isfinite(number):
        raise InputError(f"{quoted(given)} is not a finite number.")
    return number


def read_values(
    declared: Iterable[Value], given: Values, kind: str, inherited: Values | None = None
) -> Values:
    """Every declared value: as given, else as inherited, else its default."""
    by_name = {value.name: value for value in declared}
    # As in formulas, θ₁ is θ1, and the keyboard's µ is the Greek letter.
    given = {unicodedata.normalize("NFKC", name): value for name, value in given.items()}
    for name in given:
        if name not in by_name:
            raise unknown(kind, name, by_name)
    fallback = {name: (inherited or {}).get(name, value.default) for name, value in by_name.items()}
    return fallback | {
        name: None if value is None is by_name[name].default else by_name[name].read(value)
        for name, value in given.items()
    }


def subscript(index: object) -> str:
    return str(index).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def positive(
    name: str, default: float, help: str, label: str, unit: str, top: float, **more: Any
) -> Number:
    return Number(
        name, default, help, label=label, unit=unit, slider=(top / 50, top), above=0, **more
    )


def non_negative(
    name: str, default: float, help: str, label: str, unit: str, top: float, **more: Any
) -> Number:
    return Number(name, default, help, label=label, unit=unit, slider=(0, top), least=0, **more)


def gravity(default: float = 9.81) -> Number:
    return Number("g", default, "Gravity", label="g", unit="m/s²", slider=(0, 20))


def start(name: str, default: float, help: str, label: str, unit: str, reach: float) -> Number:
    """A coordinate or a rate at t = 0."""
    return Number(name, default, help, label=label, unit=unit, slider=(-reach, reach), group=START)
