"""A [system] table, read and checked. Nothing is derived here, so it is quick enough to run as one types."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from pendula.algebra.formula import read_formula
from pendula.algebra.graph import Node, walk
from pendula.algebra.translate import translate
from pendula.errors import InputError, quoted, unknown, within
from pendula.mechanics.system import Expression
from pendula.mechanics.values import Choice, Number, Text, Values

MOST_COORDINATES = 16
MOST_BODIES = 64
MOST_CHARACTERS = 30_000  # in all formulas together
MOST_WORK = 150_000  # see `_work`; this much takes 10 to 50 s to derive and compile

_KEYS = ("coordinates", "angles", "bodies", "lagrangian", "potential", "dissipation", "forces", "units", "about", "try")
_BODY_KEYS = ("mass", "position", "link", "colour")
_LINK = Choice("link", "none", "", options=("rod", "spring", "none"))
_COLOUR = Choice("colour", "auto", "", options=("auto", "amber", "teal", "coral", "green", "purple", "sky"))
_TAKEN = {"t": "time", "energy": "a column of every run", "and": "a word of conditions", "or": "a word of conditions"}
_TOO_LONG = "This system would take too long to derive"


class Point(NamedTuple):
    """A body. Without mass it is only drawn: a pivot, a pulley or a magnet."""

    mass: Expression
    position: Sequence[Expression]
    link: str
    colour: str

    @property
    def is_marker(self) -> bool:
        return bool(self.mass == 0 and self.colour != "auto")


class SystemSpec:
    """Equal definitions have the same table, whatever their values."""

    def __init__(self, table: Mapping[str, Any], values: Values) -> None:
        for key in table:
            if key not in _KEYS:
                raise unknown("key of [system]", key, _KEYS)
        self.table, self._characters = table, 0
        self.coordinates = _names(table, "coordinates")
        self.rates = [f"{name}_dot" for name in self.coordinates]
        self.angles = _names(table, "angles")
        self._check_coordinates()
        self.values = {(name := _name(key)): Number(name, 0, "").read(value) for key, value in values.items()}
        self.parameters = [name for name in self.values if name not in (*self.coordinates, *self.rates)]
        self._names = ["t", *self.coordinates, *self.rates, *self.parameters]

        self.points = [self._point(number, body) for number, body in enumerate(_bodies(table), 1)]
        self.lagrangian = self._formula("lagrangian", table["lagrangian"]) if "lagrangian" in table else None
        self.potential = self._formula("potential", table.get("potential", 0))
        self.dissipation = self._formula("dissipation", table.get("dissipation", 0))
        forces = _by_name(table, "forces", self.coordinates)
        self.forces = {name: self._formula(f"force on {name}", text) for name, text in forces.items()}
        self.units = {name: _text("units", unit) for name, unit in _by_name(table, "units", self._names).items()}
        self.about = _text("about", table.get("about", ""))
        self.ideas = [_text("try", idea) for idea in _list(table, "try")]
        self._check_use()
        self._check_work()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SystemSpec) and self.table == other.table

    def __hash__(self) -> int:
        return hash(tuple(self.coordinates))

    @property
    def bodies(self) -> list[Point]:
        return [point for point in self.points if point.mass != 0]

    def formulas(self) -> Iterator[Expression]:
        for point in self.points:
            yield from (point.mass, *point.position)
        yield from (self.potential, self.dissipation, *self.forces.values())
        if self.lagrangian is not None:
            yield self.lagrangian

    def _formula(self, key: str, given: object) -> Expression:
        text = _text(key, given)
        self._characters += len(text)
        with within(key):
            formula = read_formula(text, self._names)
        if self._characters > MOST_CHARACTERS:
            raise InputError(f"{_TOO_LONG}: the limit is {MOST_CHARACTERS:,} characters in all its formulas.")
        return formula

    def _point(self, number: int, body: Mapping[str, Any]) -> Point:
        with within(f"body {number}"):
            for key in body:
                if key not in _BODY_KEYS:
                    raise unknown("key", key, _BODY_KEYS)
            given = body.get("position")
            if not isinstance(given, list | tuple) or len(given) != 3:
                raise InputError('it must be three formulas, as in ["l*sin(a)", "0", "-l*cos(a)"].', key="position")
            mass = self._formula("mass", body.get("mass", 1))
            position = [self._formula("position", each) for each in given]
            if rates := sorted(_used([mass, *position]) & set(self.rates)):
                raise InputError(f"a mass or a position cannot depend on the rate {quoted(rates[0])}.", name=rates[0])
            if mass.is_Number and mass < 0:
                raise InputError("it cannot be negative.", key="mass")
            link, colour = (choice.read(body.get(choice.name, choice.default)) for choice in (_LINK, _COLOUR))
            return Point(mass, position, link, colour)

    def _check_coordinates(self) -> None:
        if not self.coordinates:
            raise InputError('[system] needs coordinates. Add a line such as: coordinates = ["x", "theta"]')
        if len(self.coordinates) > MOST_COORDINATES:
            message = f"there are {len(self.coordinates)}, and the limit is {MOST_COORDINATES}."
            raise InputError(message, key="coordinates")
        for name in self.coordinates:
            if name.endswith("_dot"):
                raise InputError(
                    f"{quoted(name)} ends in _dot, which is how a rate is named.", key="coordinates", name=name
                )
        for name in self.angles:
            if name not in self.coordinates:
                raise unknown("coordinate in angles", name, self.coordinates)

    def _check_use(self) -> None:
        if self.lagrangian is None and not self.bodies:
            raise InputError("[system] needs a lagrangian, or a [[system.bodies]] with a mass.")
        if self.lagrangian is not None and "potential" in self.table:
            raise InputError(
                "a lagrangian given outright is the whole of it. Subtract the potential there.", key="potential"
            )
        if self.lagrangian is None:
            placed = _used([each for body in self.bodies for each in body.position])
            moving = {f"{name}_dot" for name in placed} | _used([self.potential])
        else:
            moving = _used([self.lagrangian])
        used = _used(list(self.formulas()))
        for name, rate in zip(self.coordinates, self.rates, strict=True):
            if rate not in moving:
                fault = "has no kinetic energy, so the mass matrix is singular" if name in used else "is unused"
                remedy = "a body's position" if self.lagrangian is None else f"the lagrangian, as {rate}"
                raise InputError(f"The coordinate {quoted(name)} {fault}. Remove it, or use it in {remedy}.", name=name)
        for name in set(self.parameters) - used - {"g"}:
            # A spare value is harmless, unless it was meant to be the start.
            if meant := get_close_matches(name.lower(), [*self.coordinates, *self.rates], 1, 0.8):
                raise InputError(f"No formula uses the value {quoted(name)}. Did you mean '{meant[0]}'?", name=name)

    def _check_work(self) -> None:
        inertial = [self.lagrangian] if self.lagrangian is not None else [x for b in self.bodies for x in b.position]
        if self._work(inertial, order=2) + self._work(list(self.formulas()), order=1) > MOST_WORK:
            raise InputError(f"{_TOO_LONG}: its formulas are past the limit for so many coordinates. Shorten them.")

    def _work(self, formulas: Sequence[Expression], order: int) -> int:
        """How many derivatives of that order their parts have."""
        found: dict[Node, frozenset[str]] = {}
        for each in walk(map(translate, formulas)):
            own = frozenset({each.name.removesuffix("_dot")} & set(self.coordinates))
            found[each] = own.union(*(found[arg] for arg in each.args))
        return sum(len(names) ** order for names in found.values())


def _used(formulas: Sequence[Expression]) -> set[str]:
    return {symbol.name for formula in formulas for symbol in formula.free_symbols}


def _text(key: str, given: object) -> str:
    text: str = Text(key, "", "").read(given)
    return text


def _name(given: object) -> str:
    name = unicodedata.normalize("NFKC", str(given)).strip()
    if not (isinstance(given, str) and re.fullmatch(r"[^\W\dπ][^\Wπ]{0,59}", name)):
        raise InputError(f"{quoted(given)} cannot be a name: use letters, then digits or _.", name=str(given))
    if name in _TAKEN:
        raise InputError(f"{quoted(name)} cannot be a name: it is {_TAKEN[name]}.", name=name)
    return name


def _list(table: Mapping[str, Any], key: str) -> Sequence[Any]:
    given = table.get(key, [])
    if not isinstance(given, list | tuple | str):
        raise InputError("it must be a list in square brackets.", key=key)
    return [given] if isinstance(given, str) else given


def _names(table: Mapping[str, Any], key: str) -> list[str]:
    given = _list(table, key)
    with within(key):
        names = [_name(each) for each in given]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"{quoted(twice)} is there twice.", name=twice)
    return names


def _by_name(table: Mapping[str, Any], key: str, known: Collection[str]) -> dict[str, Any]:
    given = table.get(key, {})
    if not isinstance(given, Mapping):
        raise InputError(f'it must be a table, as in {key} = {{ x = "..." }}.', key=key)
    found = {unicodedata.normalize("NFKC", name): value for name, value in given.items()}
    for name in found:
        if name not in known:
            raise unknown(f"name in {key}", name, known)
    return found


def _bodies(table: Mapping[str, Any]) -> Sequence[Mapping[str, Any]]:
    bodies = table.get("bodies", [])
    if not isinstance(bodies, list | tuple) or not all(isinstance(body, Mapping) for body in bodies):
        raise InputError("begin each with [[system.bodies]], in double brackets.", key="bodies")
    if len(bodies) > MOST_BODIES:
        raise InputError(f"there are {len(bodies)}, and the limit is {MOST_BODIES}.", key="bodies")
    return bodies
