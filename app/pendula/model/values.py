"""Declared values. Sliders, `--set`, files, validation and the reference page all come from these.

Each subclass of `Value` is one kind of value, and its `_read` cleans what a user gave.
"""

import math
import numbers
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeGuard

import numpy as np

from pendula.cache.kept import kept
from pendula.errors import LONGEST_QUOTE, InputError, is_unicode, quoted, unknown, within

Values = Mapping[str, Any]  # what is set, by name

# Two of the panel's groups.
START = "Start"  # the coordinates and rates at t = 0
INPUTS = "Inputs"

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,17}(\.[0-9]{1,30})?(e[-+]?[0-9]{1,2})?")

BACKSLASHES = (
    "Between double quotes a backslash begins an escape. "
    r"Use single quotes, as in 'C:\lab\swing.csv', or forward slashes."
)


@dataclass(frozen=True)
class Value:
    """The declaration of something that a user can set.

    Attributes:
        name: Its key in files and commands.
        default: What it is unless it is set.
        help: A phrase that says what it is.
        label: Its name in the window, such as θ₁.
        unit: Its unit, for display.
        group: The panel's section that it is in.
        only_if: The name of a Choice, and the options under which this value has any effect.
    """

    name: str
    default: Any
    help: str
    _: KW_ONLY
    label: str = ""
    unit: str = ""
    group: str = "Parameters"
    only_if: tuple[str, tuple[str, ...]] | None = None

    def read(self, given: object) -> Any:
        """Clean `given`, as a user typed or stored it, or raise InputError with this one's name."""
        with within(self.name):
            return self._read(given)

    def _read(self, given: object) -> Any:
        """Do the work of `read`. Errors here do not name the value."""
        raise NotImplementedError

    def applies(self, values: Values) -> bool:
        """Say whether it has any effect, with the choices that are made in `values`."""
        if not self.only_if:
            return True
        choice, options = self.only_if
        return values[choice] in options


@dataclass(frozen=True, kw_only=True)
class Number(Value):
    """A finite number, which may be typed as a formula such as pi/2.

    Attributes:
        slider: The ends of its slider. They are a convenience, and not a limit.
        above: It must be greater than this.
        least: It must be at least this.
        most: It must be at most this.
        whole: Whether it must be an integer.
    """

    slider: tuple[float, float] | None = None
    above: float = -math.inf
    least: float = -math.inf
    most: float = math.inf
    whole: bool = False

    def _read(self, given: object) -> float:
        number = _finite_number(given)
        requirement = self.unmet_requirement(number)
        if requirement:
            raise InputError(f"{quoted(given)} is not possible: it must be {requirement}.")
        return int(number) if self.whole else number

    def unmet_requirement(self, number: float) -> str:
        """Say what a `number` must be and is not, or return "" if it will do."""
        if not math.isfinite(number):
            return "a finite number"
        if number <= self.above:
            return f"greater than {self.above:g}"
        if number < self.least:
            return f"at least {self.least:,.10g}"
        if number > self.most:
            return f"at most {self.most:,.10g}, which is the limit"
        if self.whole and not number.is_integer():
            return "a whole number"
        return ""


@dataclass(frozen=True, kw_only=True)
class OptionalNumber(Number):
    """A number, or "none", which is read as None."""

    def _read(self, given: object) -> Any:
        if str(given).strip().lower() in ("none", ""):
            return None
        return super()._read(given)


@dataclass(frozen=True, kw_only=True)
class Numbers(Value):
    """A list of `count` numbers, none of them below `least`."""

    count: int
    least: float = -math.inf

    def _read(self, given: object) -> tuple[float, ...]:
        if isinstance(given, str):
            given = split_list(given)
        elif isinstance(given, np.ndarray):
            given = given.tolist()
        if not isinstance(given, list | tuple) or len(given) != self.count:
            raise InputError(f"it must be a list of {self.count} numbers.")
        element = Number("", 0, "", least=self.least)
        return tuple(element._read(entry) for entry in given)


@dataclass(frozen=True, kw_only=True)
class Choice(Value):
    """One of the words in `options`, which are in lower case. Users may type any case."""

    options: tuple[str, ...]

    def _read(self, given: object) -> str:
        word = str(given).strip().lower()
        if word not in self.options:
            raise unknown("choice", str(given), self.options)
        return word


@dataclass(frozen=True)
class Flag(Value):
    """True or false."""

    def _read(self, given: object) -> bool:
        word = str(given).strip().lower()
        if word not in ("true", "false"):
            raise InputError(f"{quoted(given)} must be true or false.")
        return word == "true"


@dataclass(frozen=True)
class Text(Value):
    """Words, or a formula that its user parses later."""

    def _read(self, given: object) -> str:
        if isinstance(given, bool) or not isinstance(given, str | numbers.Real):
            raise InputError(f"{quoted(given)} is not text.")
        text = str(given)
        if not is_unicode(text):
            raise InputError(
                f"{text[:LONGEST_QUOTE]!a} is not valid Unicode. "
                "The terminal may use another encoding."
            )
        return text.strip()


@dataclass(frozen=True)
class FileName(Value):
    """A file's name. Unlike Text it need not be Unicode, so a file of any name can be read."""

    def _read(self, given: object) -> str:
        if not isinstance(given, str):
            raise InputError(f"{quoted(given)} is not a file's name.")
        if re.search(r"[\0-\x1f]", given):  # as the \n and \t of "C:\new\trial.csv" have become
            raise InputError(f"{given[:LONGEST_QUOTE]!r} holds a control character. {BACKSLASHES}")
        return given.strip()


def split_list(text: str) -> list[str]:
    """Split `text`, a list as people type one: at semicolons, or else commas, or else spaces."""
    without_brackets = re.sub(r"^\[(.*)\]$|^\(([^()]*)\)$", r"\1\2", text.strip())
    if ";" in without_brackets:
        return without_brackets.split(";")
    if "," in without_brackets:
        return without_brackets.split(",")
    return without_brackets.split()


def read_number(text: str) -> float:
    """Read `text` as a formula without names, such as 1e-3, -pi/2, 120deg or 0,5."""
    if _PLAIN_NUMBER.fullmatch(text):
        return float(text) + 0.0  # as on the graph, -0 is 0
    return _formula_value(text)


@kept
def _formula_value(text: str) -> float:
    """Read a number that takes the parser, and so SymPy."""
    from pendula.algebra import formula

    return formula.read_number(text)


def is_from_sympy(given: object, kind: str = "Basic") -> TypeGuard[Any]:
    """Say whether `given` is of SymPy's class `kind`. It cannot be, unless SymPy is imported."""
    return isinstance(given, getattr(sys.modules.get("sympy"), kind, ()))


def _finite_number(given: object) -> float:
    """Read text, or a number from Python, NumPy or SymPy."""
    if isinstance(given, str):
        return read_number(given)
    if is_from_sympy(given, "Expr") and given.is_number and given.is_real:
        given = float(given)
    if isinstance(given, np.ndarray) and given.ndim == 0:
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
    """Return every declared value: as it is given, or else inherited, or else its default.

    Args:
        declared: The values that exist.
        given: What the user set, not yet checked.
        kind: What a message calls one of them, such as "value".
        inherited: Values that were checked earlier.
    """
    declarations = {value.name: value for value in declared}
    # As in formulas, θ₁ is θ1, and the keyboard's µ is the Greek letter.
    given = {unicodedata.normalize("NFKC", name): value for name, value in given.items()}
    for name in given:
        if name not in declarations:
            raise unknown(kind, name, declarations)

    if inherited is None:
        inherited = {}
    values = {name: inherited.get(name, value.default) for name, value in declarations.items()}
    for name, value in given.items():
        # A value whose default is None may be set back to that.
        if value is None and declarations[name].default is None:
            values[name] = None
        else:
            values[name] = declarations[name].read(value)
    return values


# Short ways for a scene to declare its values.


def subscript(index: object) -> str:
    """Write the digits of `index` as subscripts, for a label."""
    return str(index).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def positive(
    name: str, default: float, help: str, label: str, unit: str, top: float, **more: Any
) -> Number:
    """Declare a number that must be above zero, such as a mass.

    Args:
        name: Its key.
        default: What it is unless it is set.
        help: A phrase that says what it is.
        label: Its name in the window.
        unit: Its unit.
        top: The upper end of its slider. The lower is a fiftieth of that.
        more: Other fields of Number.
    """
    slider = (top / 50, top)
    return Number(name, default, help, label=label, unit=unit, slider=slider, above=0, **more)


def non_negative(
    name: str, default: float, help: str, label: str, unit: str, top: float, **more: Any
) -> Number:
    """Declare a number that may be zero but not less, such as a friction.

    Args:
        name: Its key.
        default: What it is unless it is set.
        help: A phrase that says what it is.
        label: Its name in the window.
        unit: Its unit.
        top: The upper end of its slider. The lower is 0.
        more: Other fields of Number.
    """
    return Number(name, default, help, label=label, unit=unit, slider=(0, top), least=0, **more)


def gravity(default: float = 9.81) -> Number:
    """Declare g, with this `default` in m/s²."""
    return Number("g", default, "Gravity", label="g", unit="m/s²", slider=(0, 20))


def start(name: str, default: float, help: str, label: str, unit: str, reach: float) -> Number:
    """Declare the value of a coordinate or a rate at t = 0.

    Args:
        name: The coordinate's or the rate's name.
        default: What it is unless it is set.
        help: A phrase that says what it is.
        label: Its name in the window.
        unit: Its unit.
        reach: Its slider runs from -reach to reach.
    """
    return Number(name, default, help, label=label, unit=unit, slider=(-reach, reach), group=START)
