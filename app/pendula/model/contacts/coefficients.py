"""A contact's coefficients of friction and of restitution."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import ZERO, Node, node, stacked, substitute, variable
from pendula.errors import InputError, within
from pendula.model.contact_modes import ROUGH
from pendula.model.contacts.columns import slip_speed
from pendula.model.formulas import FormulaScope
from pendula.model.system import Contact, Friction
from pendula.model.tables import TomlTable, check_keys

FRICTION_KEYS = ("static", "kinetic")
_FORMS = 'one coefficient, { static = 0.5, kinetic = 0.3 } or "rough"'


class Coefficients(NamedTuple):
    """The coefficients of one contact, as they were written.

    Attributes:
        restitution: The fraction of its closing speed with which it rebounds.
        friction: Those of friction, over the true normal force. None if it has none.
        sliding_speed: The input that stands in those for each point's speed of sliding.
    """

    restitution: Node
    friction: Friction | None
    sliding_speed: Node

    def applied_to(self, point: Contact, scale: Node) -> Contact:
        """Give one of the contact's points these coefficients.

        Args:
            point: The point, with its gap and its slip.
            scale: Its true normal force, for a multiplier of 1.
        """
        point = point._replace(restitution=self.restitution)
        if self.friction is None or not point.slip:
            return point
        own_speed = {self.sliding_speed: slip_speed(point)}
        friction = Friction(**substitute(self.friction._asdict(), own_speed))
        if friction.static is not node(ROUGH):
            friction = friction._replace(
                static=scale * friction.static, kinetic=scale * friction.kinetic
            )
        return point._replace(friction=friction)


def read_coefficients(name: str, table: TomlTable, scope: FormulaScope) -> Coefficients:
    """Read the keys `restitution`, `friction` and `tangential_restitution`.

    Args:
        name: The contact's name. Its friction may use slip_NAME.
        table: Its table.
        scope: Reads the formulas.
    """
    restitution = scope.read("restitution", table.get("restitution", 0))
    speed_name = f"slip_{name}"
    sliding_speed = variable("#sliding speed")
    own_speed = {} if speed_name in scope.names else {variable(speed_name): sliding_speed}
    pair = _read_friction(table.get("friction", 0), scope, [speed.name for speed in own_speed])
    static, kinetic = substitute(pair, own_speed).values()

    key = "tangential_restitution"
    reversal = scope.read(key, table.get(key, 0))
    if reversal is not ZERO and "friction" not in table:
        raise InputError('it needs friction, as in friction = "rough".', key=key)
    if static is ZERO and kinetic is ZERO:
        return Coefficients(restitution, None, sliding_speed)
    return Coefficients(restitution, Friction(static, kinetic, reversal), sliding_speed)


def _read_friction(given: object, scope: FormulaScope, more_names: list[str]) -> dict[str, Node]:
    """Read what is `given` under `friction` as the "static" and the "kinetic" coefficient."""
    if isinstance(given, list | tuple | bool):
        raise InputError(f"it must be {_FORMS}.", key="friction")
    if isinstance(given, Mapping):
        with within("friction"):
            check_keys(given, FRICTION_KEYS)
            if len(given) < len(FRICTION_KEYS):
                raise InputError(f"it must be {_FORMS}.")
            return {kind: scope.read(kind, given[kind], more_names) for kind in FRICTION_KEYS}
    if str(given).strip() == "smooth" and "smooth" not in scope.names:
        raise InputError("for a smooth contact, leave it out, or write 0.", key="friction")
    if str(given).strip().lower() != "rough":
        return dict.fromkeys(FRICTION_KEYS, scope.read("friction", given, more_names))
    if str(given).strip() in scope.names:
        raise InputError(
            '"rough" means that it never slips, but is a name here too. Change that name.',
            key="friction",
        )
    return dict.fromkeys(FRICTION_KEYS, node(ROUGH))


def check_friction(friction: Friction, values: Mapping[str, float]) -> None:
    """Refuse coefficients of `friction` that are impossible with these `values`."""
    static, kinetic, reversal = stacked(friction, values)
    with within("friction"):
        if friction.static is friction.kinetic:
            _check_coefficient(static, "")
        else:
            _check_coefficient(static, "static")
            _check_coefficient(kinetic, "kinetic")
        if kinetic > static:
            raise InputError(
                f"it is {kinetic:g}, and cannot be more than the static coefficient, {static:g}.",
                key="kinetic",
            )
    if not 0 <= reversal <= 1:
        raise InputError(
            f"it is {reversal:g}, and must be from 0 to 1.", key="tangential_restitution"
        )


def _check_coefficient(value: float, key: str) -> None:
    if value < 0:
        raise InputError(f"it is {value:g}, and cannot be negative.", key=key)
    if not np.isfinite(value):
        raise InputError(
            f'it is {value:g}. For a contact that never slips, write "rough".', key=key
        )
