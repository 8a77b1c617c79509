"""The constraints and contacts of a [system] table."""

import re
from collections.abc import Mapping, Sequence

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ZERO, Node, variable, walk
from pendula.algebra.translate import translate
from pendula.errors import InputError, quoted, within
from pendula.mechanics.formulas import Formulas, names_of, refuse_names
from pendula.mechanics.frames import Vector
from pendula.mechanics.parts import is_creased
from pendula.mechanics.system import CREASE, Contact, Expression, Push, multiplier, rounded
from pendula.mechanics.tables import Table, check_keys, named_at

MOST_CONSTRAINTS, MOST_CONTACTS = 48, 16
_EQUATION = re.compile(r"[^<>]*=[^<>]*")


class Restraints:
    def __init__(
        self,
        table: Table,
        formulas: Formulas,
        points: Mapping[str, Vector],
        coordinates: Sequence[str],
        speeds: Sequence[str],
    ) -> None:
        self._formulas, self._points, self._speeds, self._variables = formulas, points, speeds, {*coordinates, *speeds}
        self.pushes: dict[str, list[Push]] = {}
        constraints = named_at(table, "constraints", MOST_CONSTRAINTS)
        contacts = named_at(table, "contacts", MOST_CONTACTS)
        with within("constraints"):
            self.constraints = {name: self._constraint(name, text) for name, text in constraints.items()}
        with within("contacts"):
            for name in contacts.keys() & constraints.keys():
                raise InputError(f"{quoted(name)} is the name of a constraint already.", name=name)
            self.contacts = {name: self._contact(name, given) for name, given in contacts.items()}
        self.columns = {f"lambda_{name}": multiplier(name) for name in (*constraints, *contacts)}

    def _constraint(self, name: str, text: object) -> Node:
        if _EQUATION.fullmatch(str(text)):  # the reader might drop the left side
            raise InputError("write it as one formula that stays zero: a - b, not a = b.", key=name)
        written = self._formulas.written(name, text)
        with within(name):
            formula = self._spelled(name, written)
            if self._has_no_slope(formula):
                raise InputError("it must be a formula that stays zero. For a >= b, give `contacts` the gap a - b.")
            parts = walk([formula])
            slopes = gradient(formula, [*map(variable, self._speeds)])
            switched = [arg for each in parts if each.op in ("less", "equal", "sign", "floor") for arg in each.args]
            refuse_names([*slopes, *switched], self._speeds, "it must be linear in the rates, and is not in {}.")
        return formula

    def _contact(self, name: str, given: object) -> Contact:
        table = given if isinstance(given, Mapping) else {"gap": given}
        with within(name):
            if "friction" in table:
                raise InputError("a contact has none. Rolling can be written as a constraint.", key="friction")
            check_keys(table, Contact._fields)
            if "gap" not in table:
                raise InputError('it needs a gap, as in { gap = "z - r", restitution = 0.5 }.')
            gap = self._spelled(name, self._formulas.written("gap", table["gap"]))
            if self._has_no_slope(gap) or _EQUATION.fullmatch(str(table["gap"])):
                raise InputError("write it as one formula that stays at or above zero: a - b, not a > b.", key="gap")
            refuse_names([gap], self._speeds, "it cannot depend on the rate {}.", "gap")
            return Contact(gap, self._formulas.read("restitution", table.get("restitution", 0)))

    def _has_no_slope(self, formula: Node) -> bool:
        """As a condition has none, so that it could exert no force."""
        return all(each is ZERO for each in gradient(formula, [*map(variable, self._variables)]))

    def _spelled(self, name: str, given: Expression) -> Node:
        """With creases rounded. If it is written in named points alone, its force is known to act at them."""
        written = translate(rounded(given, CREASE) if is_creased(given) else given)
        formula, used = self._formulas.spelled(written), names_of([written])
        if self._variables.isdisjoint(names_of([formula])):
            raise InputError("it does not depend on any coordinate or rate.")
        ending = "" if names_of([formula]).isdisjoint(self._speeds) else "_dot"
        parts = {point: [f"{point}_{axis}{ending}" for axis in "xyz"] for point in self._points}
        others = used.difference(*parts.values())
        if names_of(self._formulas.spelled(variable(each)) for each in others).isdisjoint(
            self._speeds if ending else self._variables
        ):
            self.pushes[name] = []
            for point, names in parts.items():
                direction = [*map(self._formulas.spelled, gradient(written, [*map(variable, names)]))]
                if any(each is not ZERO for each in direction):
                    self.pushes[name].append(Push(self._points[point], direction))
        return formula
