"""The keys `gap` and `slip` of a contact that is written as formulas."""

from pendula.algebra.graph import Node
from pendula.algebra.translate import translate
from pendula.errors import InputError, within
from pendula.model.corners import faces_of, point_names
from pendula.model.formulas import FormulaScope, names_of, refuse_names
from pendula.model.names import SystemNames
from pendula.model.pushes import EQUATION, PushFinder
from pendula.model.tables import is_row


def read_faces(
    name: str, text: object, system: SystemNames, scope: FormulaScope, finder: PushFinder
) -> dict[str, Node]:
    """Read a gap as the smooth faces of which it is the minimum, by name.

    The gap min(z, 1 - x) has a floor and a wall. A single face keeps the contact's name.

    Args:
        name: The contact's name.
        text: The gap.
        system: The system's names.
        scope: Reads the formula.
        finder: Records where each face pushes.
    """
    all_faces = faces_of(scope.parse("gap", text))
    # A face that cannot move is never met, as 1 in min(z, 1).
    faces = [face for face in all_faces if finder.moves(face)]
    if not faces:
        faces = all_faces[:1]  # to be refused below
    names = point_names(name, len(faces))
    gaps = {key: finder.add(key, face) for key, face in zip(names, faces, strict=True)}
    if any(map(finder.has_zero_gradient, gaps.values())) or EQUATION.fullmatch(str(text)):
        raise InputError(
            "write it as one formula that stays at or above zero: a - b, not a > b.", key="gap"
        )
    refuse_names(gaps.values(), system.velocities, "it cannot depend on the rate {}.", "gap")
    return gaps


def read_slip(
    given: object, system: SystemNames, scope: FormulaScope, finder: PushFinder
) -> list[Node]:
    """Read the one or two components of a slip, with names such as tip_x_dot still in them.

    Args:
        given: What the key `slip` holds.
        system: The system's names.
        scope: Reads the formulas.
        finder: Checks their form.
    """
    texts = given if isinstance(given, list | tuple) else [given]
    if not (is_row(texts, 1) or is_row(texts, 2)):
        message = 'it must be one formula, or two at right angles, as in ["x_dot", "y_dot"].'
        raise InputError(message, key="slip")
    parsed = [scope.parse("slip", text) for text in texts]
    with within("slip"):
        if any(EQUATION.fullmatch(str(text)) for text in texts):
            raise InputError("write it as one formula: a - b, not a = b.")
        written = [translate(formula) for formula in parsed]
        resolved = [scope.resolved(component) for component in written]
        if names_of(resolved).isdisjoint(system.velocities):
            raise InputError('it is a speed, so it needs a rate, as in "x_dot - v".')
        for component in resolved:
            finder.check_linear_in_rates(component)
    return written
