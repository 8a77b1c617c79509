"""A [system] table, read and checked. Nothing is derived here, so it is quick enough to run as one types."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple

from pendula.algebra.formula import read_formula
from pendula.algebra.graph import Node, walk
from pendula.algebra.translate import translate
from pendula.errors import InputError, quoted, unknown, within
from pendula.mechanics.parts import Parts, names_in
from pendula.mechanics.system import Expression
from pendula.mechanics.values import Choice, Number, Text, Values

MOST_COORDINATES = 16
MOST_BODIES = 64
MOST_NAMED = 200  # in `define`, and in `columns`
MOST_CHARACTERS = 30_000  # in all formulas together
MOST_WORK = 150_000  # see `_work`; this much takes 10 to 50 s to derive and compile

_FORMS = {  # the keys that give the motion, each with those that cannot go with it
    "derivatives": ("hamiltonian", "momenta", "lagrangian", "potential", "dissipation", "forces"),
    "hamiltonian": ("lagrangian", "potential"),
    "lagrangian": ("potential",),
}
_KEYS = (
    "coordinates", "angles", "bodies", "lagrangian", "potential", "hamiltonian", "momenta", "derivatives",
    "dissipation", "forces", "define", "columns", "units", "about", "try",
)  # fmt: skip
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
        self.form = next((key for key in _FORMS if key in table), "bodies")
        self.coordinates, self.angles = _names(table, "coordinates"), _names(table, "angles")
        self.rates = [] if self.form == "derivatives" else [f"{name}_dot" for name in self.coordinates]
        self._check_coordinates()
        self.momenta = self._momenta()
        self.partners = dict(zip(self.coordinates, self.momenta or self.rates, strict=False))
        self.variables = [*self.coordinates, *self.partners.values()]
        self.values = {(name := _name(key)): Number(name, 0, "").read(value) for key, value in values.items()}
        self.parameters = [name for name in self.values if name not in self.variables]
        self._check_starts()
        self._names = ["t", *self.variables, *self.parameters, *(self.rates if self.momenta else ())]
        self.parts = Parts(self._new_names("define"), self._formula, self.coordinates, self.rates, self._names)
        self._names += self.parts
        self.parts.read_all()

        self.points = [self._point(number, body) for number, body in enumerate(_bodies(table), 1)]
        self.lagrangian, self.hamiltonian = (
            self._formula(key, table[key]) if key in table else None for key in ("lagrangian", "hamiltonian")
        )
        self.potential = self._formula("potential", table.get("potential", 0))
        self.dissipation = self._formula("dissipation", table.get("dissipation", 0))
        forces, derivatives = (_by_name(table, key, self.coordinates) for key in ("forces", "derivatives"))
        self.forces = {name: self._formula(f"force on {name}", text) for name, text in forces.items()}
        self.derivatives = {name: self._formula(f"derivative of {name}", text) for name, text in derivatives.items()}
        energy = [] if self.form == "derivatives" else ["energy"]
        columns = self._new_names("columns")
        with within("columns"):
            self.columns = {name: self._formula(name, text, energy) for name, text in columns.items()}
        units = _by_name(table, "units", [*self._names, *self.columns])
        self.units = {name: _text("units", unit) for name, unit in units.items()}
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

    @cached_property
    def notices(self) -> list[str]:
        """Gravity acts by itself, along -z, which people often do not expect."""
        if self.form != "bodies" or "g" not in self.parameters:
            return []
        falls = not names_in([body.position[2] for body in self.bodies]).isdisjoint(self.coordinates)
        if falls and "g" in names_in([self.potential, *self.forces.values()]):
            return [
                "The bodies already feel the gravity g, and the potential or a force names it too, "
                "so it may count twice. If so, remove that term."
            ]
        if not falls and "g" not in names_in(list(self.formulas())):
            return [
                "Gravity acts along -z, and no body moves in z, so g has no effect. Positions are x, y, z, with z up."
            ]
        return []

    def formulas(self) -> Iterator[Expression]:
        """Those that decide the motion, or place a body."""
        for point in self.points:
            yield from (point.mass, *point.position)
        yield from (self.potential, self.dissipation, *self.forces.values(), *self.derivatives.values())
        yield from (each for each in (self.lagrangian, self.hamiltonian) if each is not None)

    def _momenta(self) -> list[str]:
        if self.form != "hamiltonian":
            if "momenta" in self.table:
                raise InputError("they belong with a hamiltonian, which this system has not.", key="momenta")
            return []
        names = _names(self.table, "momenta") or [f"p_{name}" for name in self.coordinates]
        if len(names) != len(self.coordinates):
            raise InputError(f"there must be one for each coordinate, so {len(self.coordinates)}.", key="momenta")
        for name in set(names) & {*self.coordinates, *self.rates}:
            raise InputError(f"{quoted(name)} is a coordinate or a rate already.", key="momenta", name=name)
        return names

    def _new_names(self, key: str) -> dict[str, Any]:
        given = _by_name(self.table, key)
        with within(key):
            if len(given) > MOST_NAMED:
                raise InputError(f"there are {len(given)}, and the limit is {MOST_NAMED}.")
            for name in {*map(_name, given)} & {*self.variables, *self.rates, *self.parameters}:
                raise InputError(f"{quoted(name)} is the name of a value already. Choose another.", name=name)
        return given

    def _check_starts(self) -> None:
        for name in self.coordinates:
            if (rate := f"{name}_dot") in self.parameters:
                advice = f"Give its momentum, {self.partners[name]}" if self.momenta else "Its derivative decides that"
                raise InputError(f"This system cannot start from the rate {quoted(rate)}. {advice}.", name=rate)

    def _formula(self, key: str, given: object, more_names: Sequence[str] = ()) -> Expression:
        text = _text(key, given)
        self._characters += len(text)
        with within(key):
            names, timed = [*self._names, *more_names], [*self.variables, *self.parts]
            formula = read_formula(text, names, meanings=self.parts, coordinates=timed)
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
            if rates := sorted(names_in([mass, *position]) & set(self.rates)):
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
        for key in set(_FORMS.get(self.form, ())) & set(self.table):
            whole = f"a {self.form} given outright is the whole of it."
            advice = {"potential": " Subtract the potential there." if self.form == "lagrangian" else " Add it there."}
            reason = "derivatives give the whole motion." if self.form == "derivatives" else whole
            raise InputError(reason + advice.get(key, f" Remove {key}."), key=key)

    def _check_use(self) -> None:
        used = names_in([*self.formulas(), *self.columns.values()])
        if self.form == "derivatives":
            for name in set(self.coordinates) - set(self.derivatives):
                raise InputError(f"the coordinate {quoted(name)} needs one.", key="derivatives", name=name)
        elif self.form == "hamiltonian":
            in_energy = names_in([self.hamiltonian])
            for name, rate, momentum in zip(self.coordinates, self.rates, self.momenta, strict=True):
                if rate in in_energy or momentum not in in_energy:
                    fault = f"must be written in {quoted(momentum)}, the momentum of {name}"
                    raise InputError(f"it {fault}{f', not in {rate}' * (rate in in_energy)}.", key="hamiltonian")
        else:
            self._check_inertia(used)
        for name in set(self.parameters) - used - {"g"}:
            # A spare value is harmless, unless it was meant to be the start.
            if meant := get_close_matches(name.lower(), self.variables, 1, 0.8):
                raise InputError(f"No formula uses the value {quoted(name)}. Did you mean '{meant[0]}'?", name=name)

    def _check_inertia(self, used: set[str]) -> None:
        if self.lagrangian is None and not self.bodies:
            raise InputError(
                "[system] needs a lagrangian, a hamiltonian, derivatives, or a [[system.bodies]] with a mass."
            )
        if self.lagrangian is None:
            placed = names_in([each for body in self.bodies for each in body.position])
            moving = {f"{name}_dot" for name in placed} | names_in([self.potential])
        else:
            moving = names_in([self.lagrangian])
        for name, rate in zip(self.coordinates, self.rates, strict=True):
            if rate not in moving:
                fault = "has no kinetic energy, so the mass matrix is singular" if name in used else "is unused"
                remedy = "a body's position" if self.lagrangian is None else f"the lagrangian, as {rate}"
                raise InputError(f"The coordinate {quoted(name)} {fault}. Remove it, or use it in {remedy}.", name=name)

    def _check_work(self) -> None:
        inertial = [self.lagrangian] if self.lagrangian is not None else [x for b in self.bodies for x in b.position]
        self.work = self._work(inertial, order=2) + self._work([*self.formulas(), *self.columns.values()], order=1)
        if self.work > MOST_WORK:
            raise InputError(f"{_TOO_LONG}: its formulas are past the limit for so many coordinates. Shorten them.")

    def _work(self, formulas: Sequence[Expression], order: int) -> int:
        """How many derivatives of that order their parts have."""
        found: dict[Node, frozenset[str]] = {}
        for each in walk(map(translate, formulas)):
            own = frozenset({each.name.removesuffix("_dot")} & set(self.coordinates))
            found[each] = own.union(*(found[arg] for arg in each.args))
        return sum(len(names) ** order for names in found.values())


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


def _by_name(table: Mapping[str, Any], key: str, known: Collection[str] | None = None) -> dict[str, Any]:
    given = table.get(key, {})
    if not isinstance(given, Mapping):
        raise InputError(f'it must be a table, as in {key} = {{ x = "..." }}.', key=key)
    found = {unicodedata.normalize("NFKC", name): value for name, value in given.items()}
    for name in found:
        if known is not None and name not in known:
            raise unknown(f"name in {key}", name, known)
    return found


def _bodies(table: Mapping[str, Any]) -> Sequence[Mapping[str, Any]]:
    bodies = table.get("bodies", [])
    if not isinstance(bodies, list | tuple) or not all(isinstance(body, Mapping) for body in bodies):
        raise InputError("begin each with [[system.bodies]], in double brackets.", key="bodies")
    if len(bodies) > MOST_BODIES:
        raise InputError(f"there are {len(bodies)}, and the limit is {MOST_BODIES}.", key="bodies")
    return bodies
