"""The constraints of a [system] table."""

from pendula.algebra.graph import Node
from pendula.algebra.translate import translate
from pendula.errors import InputError, within
from pendula.model.corners import has_crease, with_creases_rounded
from pendula.model.formulas import FormulaScope
from pendula.model.pushes import EQUATION, PushFinder
from pendula.model.tables import TomlTable, named_entries_at

MAX_CONSTRAINTS = 48


def read_constraints(table: TomlTable, scope: FormulaScope, finder: PushFinder) -> dict[str, Node]:
    """Read each formula that stays zero, by name.

    Args:
        table: The [system] table.
        scope: Reads the formulas. All the bodies must have been read.
        finder: Records where each constraint pushes.
    """
    texts = named_entries_at(table, "constraints", MAX_CONSTRAINTS)
    with within("constraints"):
        return {name: _read_constraint(name, text, scope, finder) for name, text in texts.items()}


def _read_constraint(name: str, text: object, scope: FormulaScope, finder: PushFinder) -> Node:
    """Read the formula that stays zero, with any corners of abs, min and max rounded off.

    It is refused if it is an equation or a condition, or is not linear in the rates.
    """
    if EQUATION.fullmatch(str(text)):
        raise InputError("write it as one formula that stays zero: a - b, not a = b.", key=name)
    written = scope.parse(name, text)
    to_graph = with_creases_rounded if has_crease(written) else translate
    with within(name):
        formula = finder.add(name, to_graph(written))
        if finder.has_zero_gradient(formula):
            raise InputError(
                "it must be a formula that stays zero. For a >= b, give `contacts` the gap a - b."
            )
        finder.check_linear_in_rates(formula)
    return formula
