"""The constraints and contacts of a [system] table."""

import re
from collections.abc import Mapping, Sequence

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ZERO, Node, total, variable, walk
from pendula.algebra.translate import translate
from pendula.errors import InputError, quoted, within
from pendula.model.corners import FACE, check_faces, faces_of
from pendula.model.definitions import is_creased
from pendula.model.formulas import Formulas, names_of, refuse_names
from pendula.model.frames import Vector
from pendula.model.system import Contact, Push, multiplier, rounded
from pendula.model.tables import Table, check_keys, named_at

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
        self._formulas, self._points, self._speeds, self._variables = (
            formulas,
            points,
            speeds,
            {*coordinates, *speeds},
        )
        self.pushes: dict[str, list[Push]] = {}
        constraints = named_at(table, "constraints", MOST_CONSTRAINTS)
        contacts = named_at(table, "contacts", MOST_CONTACTS)
        with within("constraints"):
            self.constraints = {
                name: self._constraint(name, text) for name, text in constraints.items()
            }
        with within("contacts"):
            for name in contacts.keys() & constraints.keys():
                raise InputError(f"{quoted(name)} is the name of a constraint already.", name=name)
            faces = {name: self._faces(name, given) for name, given in contacts.items()}
            self.contacts = {name: face for each in faces.values() for name, face in each.items()}
            check_faces(len(self.contacts))
        self.columns = {f"lambda_{name}": multiplier(name) for name in constraints}
        self.columns |= {
            f"lambda_{name}": total(map(multiplier, each)) for name, each in faces.items()
        }

    def _constraint(self, name: str, text: object) -> Node:
        if _EQUATION.fullmatch(str(text)):  # the reader might drop the left side
            raise InputError("write it as one formula that stays zero: a - b, not a = b.", key=name)
        written = self._formulas.written(name, text)
        with within(name):
            formula = self._spelled(
                name, translate(rounded(written) if is_creased(written) else written)
            )
            if self._has_no_slope(formula):
                raise InputError(
                    "it must be a formula that stays zero. For a >= b, give `contacts` the gap a - b."
                )
            parts = walk([formula])
            slopes = gradient(formula, [*map(variable, self._speeds)])
            switched = [
                arg
                for each in parts
                if each.op in ("less", "equal", "sign", "floor")
                for arg in each.args
            ]
            refuse_names(
                [*slopes, *switched],
                self._speeds,
                "it must be linear in the rates, and is not in {}.",
            )
        return formula

    def _faces(self, name: str, given: object) -> dict[str, Contact]:
        """The contact, or one for each side of its corners."""
        table = given if isinstance(given, Mapping) else {"gap": given}
        with within(name):
            if "friction" in table:
                raise InputError(
                    "a contact has none. Rolling can be written as a constraint.", key="friction"
                )
            check_keys(table, ("gap", "restitution"))
            if "gap" not in table:
                raise InputError('it needs a gap, as in { gap = "z - r", restitution = 0.5 }.')
            faces = faces_of(self._formulas.written("gap", table["gap"]))
            # A face that cannot move is never met, as 1 in min(z, 1).
            faces = [face for face in faces if self._moves(face)] or faces[:1]
            names = [f"{name}{FACE}{i + 1}" for i in range(len(faces))] if faces[1:] else [name]
            gaps = {
                each: self._spelled(each, face) for each, face in zip(names, faces, strict=True)
            }
            if any(map(self._has_no_slope, gaps.values())) or _EQUATION.fullmatch(
                str(table["gap"])
            ):
                raise InputError(
                    "write it as one formula that stays at or above zero: a - b, not a > b.",
                    key="gap",
                )
            refuse_names(gaps.values(), self._speeds, "it cannot depend on the rate {}.", "gap")
            restitution = self._formulas.read("restitution", table.get("restitution", 0))
        return {
            each: Contact(gap, restitution, name if faces[1:] else "") for each, gap in gaps.items()
        }

    def _moves(self, written: Node) -> bool:
        return not self._variables.isdisjoint(names_of([self._formulas.spelled(written)]))

    def _has_no_slope(self, formula: Node) -> bool:
        """As a condition has none, so that it could exert no force."""
        return all(each is ZERO for each in gradient(formula, [*map(variable, self._variables)]))

    def _spelled(self, name: str, written: Node) -> Node:
        """If it is written in named points alone, its force is known to act at them."""
        formula, used = self._formulas.spelled(written), names_of([written])
        if not self._moves(written):
            raise InputError("it does not depend on any coordinate or rate.")
        ending = "" if names_of([formula]).isdisjoint(self._speeds) else "_dot"
        parts = {point: [f"{point}_{axis}{ending}" for axis in "xyz"] for point in self._points}
        others = used.difference(*parts.values())
        if names_of(self._formulas.spelled(variable(each)) for each in others).isdisjoint(
            self._speeds if ending else self._variables
        ):
            self.pushes[name] = []
            for point, names in parts.items():
                direction = [
                    *map(self._formulas.spelled, gradient(written, [*map(variable, names)]))
                ]
                if any(each is not ZERO for each in direction):
                    self.pushes[name].append(Push(self._points[point], direction))
        return formula
