"""What the contacts do at one state of rest or of steady motion.

A contact that bears a load is a constraint on the coordinates. One that is also stuck, with
friction to spare, is a rolling constraint too. At the limit of its friction it sticks under a push
one way and slips under a push the other, which no linear model can say.

Friction that was written as a force is left out at rest, in a plane as along a line. So a
controller can be designed for what has it.
"""

from collections.abc import Collection, Mapping
from functools import lru_cache

import numpy as np

from pendula.algebra.formula_lists import flattened
from pendula.algebra.graph import ZERO, Node, stacked
from pendula.dynamics.constraints.assembly import TYPING_ERROR
from pendula.dynamics.constraints.projection import ConstraintResiduals
from pendula.dynamics.contact_memory import chosen_memory, open_contacts, solved_points
from pendula.dynamics.derivation import derive
from pendula.dynamics.flow import flow_of
from pendula.dynamics.friction.points import ContactPoint, length
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.points import TINY_DIVISOR, Array, Point, names_in
from pendula.dynamics.scales import scales_of
from pendula.errors import InputError, listed, quoted
from pendula.model.contact_modes import STUCK
from pendula.model.system import System

# Fractions of the variables' sizes, in the system's own time
PRESSING = 1e-10  # the least load that keeps a contact closed, as the acceleration that it stops
BALANCED = 1e-9  # an acceleration that counts as none

TO_SPARE = 1e-6  # of the most friction that a contact can bear

# The residuals' names begin with these.
ON_POSITIONS = "position"
ON_SPEEDS = "speed"
STUCK_SLIP = f"{ON_SPEEDS} of slip"


class Footing:
    """The contacts of a system at one state.

    Args:
        system: The system.
        parameters: Its values, with the start, from which the scales are found.
        point: The state, with the parameters. Friction must hold at all the times in its "t".
        sizes: For each variable, a change that is a large one.

    Attributes:
        point: The point with the contacts' memory, and t = 0.
        resting: The contacts that bear a load.
        grazing: The contacts that touch but bear no load.
        stuck: The contacts that do not slip, and have friction to spare.
        at_limit: Those that do not slip yet, but have none to spare.
    """

    def __init__(
        self, system: System, parameters: Mapping[str, float], point: Point, sizes: Array
    ) -> None:
        self._system = system
        self._equations = equations = derive(system)
        self._scales = scales_of(system, parameters)
        self._sizes = sizes
        self.point = {**point, "t": 0.0} | open_contacts(equations)
        self.resting: list[str] = []
        self.grazing: list[str] = []
        self.stuck: list[str] = []
        self.at_limit: list[str] = []
        if solved_points(equations):
            self._choose_by_solver(point.get("t", 0.0))
        elif isinstance(equations, LagrangeEquations) and system.contacts:
            self._close_contacts(equations)

    @property
    def constraints(self) -> ConstraintResiduals:
        """The residuals of the constraints, and of the resting and the stuck contacts."""
        return held_residuals(self._system, tuple(self.resting), tuple(self.stuck))

    @property
    def is_balanced(self) -> bool:
        """Whether nothing moves or gathers speed."""
        rates = stacked(self._equations.rhs.values(), self.point)
        return bool((np.abs(rates) * self._scales.time < BALANCED * self._sizes).all())

    def kept_on(self, moved: Mapping[str, float]) -> dict[str, float]:
        """Put the variables of a slightly `moved` state back on the constraints, if they can be."""
        residuals = self.constraints
        values = residuals.values_in(moved)
        if residuals.names:
            (projected,) = residuals.projected(self.point, values[None], self._sizes)
            values = projected if np.isfinite(projected).all() else values
        return dict(zip(residuals.unknowns, values.tolist(), strict=True))

    def refuse_limit(self) -> None:
        """Raise InputError if some motion is held back only by friction that is at its limit."""
        if not self.at_limit:
            return
        still = (*self.stuck, *self.at_limit)
        if_held = held_residuals(self._system, tuple(self.resting), still)
        freedom = len(self.constraints.null_space(self.point, self._sizes))
        if len(if_held.null_space(self.point, self._sizes)) < freedom:
            raise InputError(
                f"The friction {self.in_words(self.at_limit)} is at its limit here, where it may "
                "stick or slip. So there is no linear model."
            )

    def in_words(self, names: Collection[str]) -> str:
        """Say whose friction is meant by the `names` of some contacts' points."""
        contacts = self._system.contacts
        written = [quoted(contacts[name].corner or name) for name in names]
        return f"of {listed(list(dict.fromkeys(written)))}"

    def _state(self) -> Array:
        """Give the variables, as a batch of one state."""
        return np.array([[self.point[x.name] for x in self._equations.variables]])

    def _nearly_zero(self, residuals: ConstraintResiduals) -> set[Node]:
        """Give those formulas of some `residuals` that are zero, but for an error in typing."""
        (rows,) = residuals.rows_at(self.point, self._state(), self._sizes)
        pairs = zip(residuals.formulas, rows[:, 0], strict=True)
        return {formula for formula, residual in pairs if abs(residual) < TYPING_ERROR}

    def _touching(self) -> list[str]:
        """Name the contacts that have both their gap and its rate at zero."""
        assert isinstance(self._equations, LagrangeEquations)
        kinematics = self._equations.kinematics
        zeros = self._nearly_zero(held_residuals(self._system, tuple(kinematics.gaps)))
        rates = kinematics.rates(kinematics.gaps.values())
        pairs = zip(kinematics.gaps.items(), rates, strict=True)
        return [name for (name, gap), rate in pairs if gap in zeros and rate in zeros]

    def _close_contacts(self, equations: LagrangeEquations) -> None:
        """Close the contacts that touch, and then open the least loaded until all others press."""
        names = np.array(list(self._system.contacts))
        modes = names_in(equations.contact_modes)
        contacts = equations.mobility.contacts
        # A load is counted as the acceleration of the gap that it stops, over a usual one.
        loads = [
            equations.multipliers[name] * compliance
            for name, compliance in zip(names, contacts.compliances, strict=True)
        ]
        rows = stacked(flattened(contacts.rows), self.point).reshape(len(names), -1)
        usual = np.abs(rows) @ self._sizes[len(equations.q) :] / self._scales.time + TINY_DIVISOR

        is_touching = np.isin(names, self._touching())
        is_closed = is_touching.copy()
        while is_closed.any():
            point = self.point | dict(zip(modes, is_closed, strict=True))
            relative_loads = np.where(is_closed, stacked(loads, point), np.inf) / usual
            if relative_loads.min() > PRESSING:
                break
            is_closed[relative_loads.argmin()] = False
        self.point |= zip(modes, is_closed.astype(float), strict=True)
        self.resting = names[is_closed].tolist()
        self.grazing = names[is_touching & ~is_closed].tolist()

    def _choose_by_solver(self, times: Array | float) -> None:
        """Let the solver choose the modes, and see what friction is to spare at these `times`."""
        self.point |= self._scales.typical
        touching = self._touching()
        points = solved_points(self._equations)
        still = self._still([one for one in points if one.name in touching])
        # The solver allows only for rounding, so it needs the state exactly on them.
        residuals = held_residuals(self._system, tuple(touching), tuple(one.name for one in still))
        if residuals.names:
            (state,) = residuals.projected(self.point, self._state(), self._sizes)
            if np.isfinite(state).all():
                self.point |= zip(residuals.unknowns, state.tolist(), strict=True)
        self.point |= chosen_memory(flow_of(self._system), self.point)
        self.point |= {one.mode.name: 0.0 for one in points if not one.contact}

        closed = [one.name for one in points if self.point[one.mode.name] > 0.5]
        self.resting = [name for name in touching if name in closed]
        self.grazing = [name for name in touching if name not in closed]
        for one in still:
            if one.name in closed:
                self._judge_friction(one, times)

    def _still(self, points: list[ContactPoint]) -> list[ContactPoint]:
        """Keep those of the `points` that have friction here, and do not slip."""
        limits = stacked([one.friction.static for one in points], self.point)
        rubbing = [one for one, limit in zip(points, limits, strict=True) if one.slip and limit > 0]
        if not rubbing:
            return []
        names = tuple(one.name for one in rubbing)
        zeros = self._nearly_zero(held_residuals(self._system, (), names)) | {ZERO}
        return [one for one in rubbing if zeros.issuperset(_written_slip(one))]

    def _judge_friction(self, one: ContactPoint, times: Array | float) -> None:
        """Count `one` still, closed point as stuck, or as at its limit at any of the `times`."""
        equations = self._equations
        limit = one.friction.static * equations.multipliers[one.name]
        spare = (1 - TO_SPARE) * limit - length(equations.frictions[one.name])
        spares = stacked([spare], self.point | {"t": times}, np.shape(times))
        is_stuck = self.point[one.mode.name] == STUCK and (spares > 0).all()
        (self.stuck if is_stuck else self.at_limit).append(one.name)


def _written_slip(point: ContactPoint) -> list[Node]:
    """Give the slip of a `point` at its nearest feature, which needs no memory."""
    return list(point.contact.slip if point.contact else point.slip)


@lru_cache(maxsize=32)
def held_residuals(
    system: System, closed: tuple[str, ...], stuck: tuple[str, ...] = ()
) -> ConstraintResiduals:
    """Gather all that is held at zero, by the constraints and by some contacts.

    Args:
        system: The system.
        closed: The names of the contacts whose gaps, and those gaps' rates, are zero.
        stuck: The names of the contacts whose slips are.
    """
    equations = derive(system)
    formulas: dict[str, Node] = {}
    if isinstance(equations, LagrangeEquations):
        kinematics = equations.kinematics
        gaps = [kinematics.gaps[name] for name in closed]
        slips = [_written_slip(one) for one in solved_points(equations) if one.name in stuck]
        groups = {
            ON_POSITIONS: list(kinematics.position_constraints.values()),
            ON_SPEEDS: list(kinematics.slips.values()),
            f"{ON_POSITIONS} of contact": gaps,
            f"{ON_SPEEDS} of contact": kinematics.rates(gaps),
            STUCK_SLIP: [part for part in flattened(slips) if part is not ZERO],
        }
        for kind, group in groups.items():
            formulas |= {f"{kind} {i}": formula for i, formula in enumerate(group)}
    return ConstraintResiduals(formulas, equations.variables, equations.q)
