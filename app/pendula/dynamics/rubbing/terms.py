"""Take Coulomb friction out of generalised forces.

For a norm |s| of a slip s by which they divide, the forces are written as Q = Q₀ + Q₁/|s|. The part
of Q₁ that is of first order in s is dry friction if it is -F · Jᵀs, with J = ∂s/∂v. Then

    F = -trace(∂Q₁/∂v) / trace(JᵀJ)

which has a value at rest too. That guess is tested on random numbers. What is of higher order in s,
such as drag or the fall of friction with speed, is continuous at rest and stays in the forces.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pendula.algebra.calculus import differential, gradient
from pendula.algebra.conditions import intact, logic_of
from pendula.algebra.formula_lists import added, flattened, substituted_list, subtracted
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    apply,
    dependents,
    dot,
    is_sum_of_squares,
    largest,
    rewritten,
    split_sign,
    substituted,
    total,
    variable,
    walk,
    where,
)
from pendula.dynamics.rubbing.norms import (
    Component,
    components_of,
    dividing_norms,
    is_affine,
    is_guard,
    with_plain_norms,
    with_reciprocal,
)
from pendula.dynamics.rubbing.samples import Samples, is_negligible

RECIPROCAL = variable("#reciprocal")  # stands for 1/|s|
_VELOCITY = "#velocity "  # before the index of a component of the slip, to stand for it


class DryTerm(NamedTuple):
    """A term -load · Jᵀ s/|s| of the forces.

    Attributes:
        norms: |s|, in each way that it was written.
        components: Those of s.
        load: The size of the friction while it slides.
        resting_load: What the formula has in the load's place at rest.
    """

    norms: Sequence[Node]
    components: Sequence[Component]
    load: Node
    resting_load: Node

    @property
    def static(self) -> Node:
        """The most that it bears at rest."""
        return largest([self.resting_load, self.load])

    @property
    def slip(self) -> list[Node]:
        """The components of s, with their weights."""
        return [component.slip for component in self.components]

    def sliding_forces(self, speeds: Sequence[Node]) -> list[Node]:
        """Give its force on each of the `speeds` while it slides. That is 0 at rest."""
        norm = self.norms[0]
        per_slip = -self.load * where(apply("equal", norm.args[0], 0), 0, 1 / norm)
        slip = self.slip
        return [per_slip * dot(differential(slip, {speed: ONE}), slip) for speed in speeds]

    def solved_in(
        self, formulas: Sequence[Node], friction: Sequence[Node], is_stuck: Node
    ) -> list[Node]:
        """Give some `formulas` that hold this friction, such as a joint's force, a value at rest.

        Args:
            formulas: Each is linear in the direction s/|s|.
            friction: The force along each component of the slip, as the solver finds it.
            is_stuck: The condition that the solver holds the slip at zero.
        """
        norm = self.norms[0]
        square = norm.args[0]
        formulas = substituted_list(formulas, dict.fromkeys(self.norms, norm))
        moving, resting = _cases(formulas, norm, self.components)

        # Both cases are taken, with both loads, since either load may be zero.
        divided = differential(added(moving, resting), {RECIPROCAL: ONE})
        both_loads = self.load + self.resting_load
        stand_ins = {}
        direction = {}
        for index, (component, force) in enumerate(zip(self.components, friction, strict=True)):
            stand_in = stand_ins[component.velocity] = variable(f"{_VELOCITY}{index}")
            scale = both_loads * component.weight
            direction[stand_in] = where(apply("equal", scale, 0), 0, -force / scale)
        held = differential(substituted_list(divided, {square: ZERO, **stand_ins}), direction)
        held = substituted_list(held, dict.fromkeys(direction, ZERO))

        sliding = differential(moving, {RECIPROCAL: 1 / norm})
        is_resting = is_stuck | apply("equal", square, 0)
        chosen = [where(is_resting, *cases) for cases in zip(held, sliding, strict=True)]
        # The derivatives still hold the reciprocal, in their checks for NaN.
        solved = substituted_list(added(moving, chosen), {RECIPROCAL: ZERO})
        return list(map(intact, solved))


class Division(NamedTuple):
    """A division by a speed that is left in the forces.

    Attributes:
        norm: That speed.
        may_stick: Whether its term may keep a size as the speed nears zero, which drag does not.
        has_static_case: Whether the forces have a formula of their own for when it is zero.
    """

    norm: Node
    may_stick: bool = True
    has_static_case: bool = False


class SplitForces(NamedTuple):
    """Some forces, as the `terms` that were taken out and the `rest`, with its `divisions`."""

    rest: list[Node]
    terms: list[DryTerm]
    divisions: list[Division]


def split_forces(
    forces: Sequence[Node],
    coordinates: Sequence[Node],
    speeds: Sequence[Node],
    *,
    takes_terms: bool = True,
) -> SplitForces:
    """Find the dry friction in a plane among some forces.

    Args:
        forces: The generalised force on each speed.
        coordinates: The system's.
        speeds: The system's.
        takes_terms: If not, the divisions are only listed, and the forces may be any formulas.
    """
    plain = with_plain_norms(forces, speeds)
    if takes_terms and plain != list(forces):
        split = split_forces(plain, coordinates, speeds)
        if split.terms:
            return split
    rest = list(forces)
    terms = []
    divisions = []
    pending = dividing_norms(rest, speeds)
    while pending:
        norm = pending.pop(0)
        square = norm.args[0]
        is_quadratic = is_affine(gradient(square, speeds), speeds)
        samples = Samples(norm, coordinates, speeds) if is_quadratic else None
        if samples is None or not samples.can_rest:
            # Some values may still let it rest, as u = 0 does for hypot(v, u).
            if is_sum_of_squares(square):
                divisions.append(Division(norm))
            continue
        alike = [other for other in pending if _is_alike(samples, norm, other)]
        pending = [other for other in pending if other not in alike]
        rest = substituted_list(rest, dict.fromkeys(alike, norm))

        expansion = _Expansion(rest, norm, speeds, samples)
        term = expansion.dry_term() if takes_terms else None
        if term:
            terms.append(term._replace(norms=[norm, *alike]))
            rest = expansion.without_friction()
        if norm in dividing_norms(rest, speeds):
            may_stick = expansion.has_other_tests or (not term and expansion.may_stick)
            divisions.append(Division(norm, may_stick, expansion.has_static_case))
    return SplitForces(rest, terms, divisions)


def _is_alike(samples: Samples, norm: Node, other: Node) -> bool:
    """Say whether a `norm` and an `other` are equal at the `samples`."""
    return is_negligible(*samples.moving([norm - other, norm]))


class _Expansion:
    """Some `forces` as Q₀ + Q₁/|s|, for one `norm` |s| of the `speeds`, with its `samples`.

    Attributes:
        may_stick: Whether the forces may jump at rest.
        has_static_case: Whether Q₀ has a formula of its own at rest.
        has_other_tests: Whether the forces compare the norm with anything but zero.
    """

    def __init__(
        self, forces: Sequence[Node], norm: Node, speeds: Sequence[Node], samples: Samples
    ) -> None:
        self._norm = norm
        self._speeds = speeds
        self._samples = samples
        self._components = components_of(norm, speeds)

        moving, resting = _cases(forces, norm, self._components)
        self._undivided = substituted_list(moving, {RECIPROCAL: ZERO})
        self._divided = differential(moving, {RECIPROCAL: ONE})
        self._is_linear = RECIPROCAL not in walk(self._divided)
        self._kinetic = self._first_order(self._divided)
        self._static = self._first_order(differential(resting, {RECIPROCAL: ONE}))

        static_case = subtracted(substituted_list(resting, {RECIPROCAL: ZERO}), self._undivided)
        self.has_static_case = not all(samples.vanish(static_case))
        self.has_other_tests = any(
            part.op == "less" and part in dependents([part], [norm.args[0]])
            for part in walk(self._divided)
        )
        jumps = samples.moving([*self._kinetic, *self._static])
        self.may_stick = self.has_static_case or not self._is_linear or bool(jumps.any())

    def _products(self, formulas: Sequence[Node]) -> dict[Node, list[Node]]:
        """Give each product of two moving factors in some `formulas`, with those not 0 at rest."""
        moving = dependents(formulas, self._speeds)
        products = [
            part for part in walk(formulas) if part.op == "mul" and moving.issuperset(part.args)
        ]
        factors = flattened([part.args for part in products])
        vanishes = dict(zip(factors, self._samples.vanish(factors), strict=True))
        return {part: [arg for arg in part.args if not vanishes[arg]] for part in products}

    def _first_order(self, divided: Sequence[Node]) -> list[Node]:
        """Drop from Q₁, `divided`, all that is of second order in the slip."""
        divided = substituted_list(divided, {self._norm.args[0]: ZERO})
        small = [part for part, lasting in self._products(divided).items() if not lasting]
        return substituted_list(divided, dict.fromkeys(small, ZERO))

    def _load(self, first_order: Sequence[Node]) -> Node | None:
        """Give F if these terms, of `first_order` in the slip, are -F · Jᵀs."""
        slip = [component.slip for component in self._components]
        columns = [differential(slip, {speed: ONE}) for speed in self._speeds]
        # The load may depend on the speeds too, and must not be differentiated.
        loads = flattened(
            [lasting for lasting in self._products(first_order).values() if len(lasting) == 1]
        )
        loads += [part.args[1] for part in walk(first_order) if part.op == "div"]
        frozen = {load: apply("frozen", load) for load in loads}
        held = substituted_list(first_order, frozen)

        diagonal = {i: dot(column, column) for i, column in enumerate(columns)}
        # One constant entry serves as well as the trace, and is shorter.
        constant = [i for i, entry in diagonal.items() if entry.value > 0]
        indices = constant[:1] or list(diagonal)
        trace = total(differential([held[i]], {self._speeds[i]: ONE})[0] for i in indices)
        load = -trace / total(diagonal[i] for i in indices)
        load = substituted(load, {new: old for old, new in frozen.items()})

        wanted = [-load * dot(column, slip) for column in columns]
        errors = self._samples.moving(subtracted(first_order, wanted))
        sizes = abs(self._samples.moving(first_order)).sum(axis=0)
        return load if all(is_negligible(row, sizes) for row in errors) else None

    def dry_term(self) -> DryTerm | None:
        """Give the dry friction in the forces, unless there is none or it is of another form."""
        if self.has_static_case or not (self._components and self._is_linear):
            return None
        load = self._load(self._kinetic)
        resting_load = self._load(self._static)
        if load is None or resting_load is None:
            return None
        term = DryTerm([self._norm], self._components, load, resting_load)
        # A thrust along the velocity has the same form, with a negative load.
        return term if self._samples.can_be_positive(term.static) else None

    def without_friction(self) -> list[Node]:
        """Give the forces without their `dry_term`."""
        higher_order = subtracted(self._divided, self._kinetic)
        return added(self._undivided, [part / self._norm for part in higher_order])


def _cases(
    formulas: Sequence[Node], norm: Node, components: Sequence[Component]
) -> tuple[list[Node], list[Node]]:
    """Give some `formulas` in RECIPROCAL, while a `norm` of these `components` is not 0, and is."""
    formulas = with_reciprocal(formulas, norm, RECIPROCAL)
    at_rest = _rest_tests(formulas, norm, components)
    formulas = _unguarded(formulas, at_rest)
    moving = {test: ~outcome for test, outcome in at_rest.items()}
    return substituted_list(formulas, moving), substituted_list(formulas, at_rest)


def _rest_tests(
    formulas: Sequence[Node], norm: Node, components: Sequence[Component]
) -> dict[Node, Node]:
    """Find the conditions that only ask whether a `norm` is zero, each with its outcome if it is.

    Args:
        formulas: Where to look.
        norm: A test may compare it, or its square, with zero or with a tiny number.
        components: Or it may join a test of each of these against zero.
    """
    velocities = {split_sign(component.velocity)[1] for component in components}
    outcomes = {}
    for part in walk(formulas):
        if part.op in ("less", "equal"):
            for size, bound in (part.args, part.args[::-1]):
                if size in (norm, *norm.args) and (bound is ZERO or is_guard(bound, size)):
                    outcomes[part] = {size: ZERO}, {size: ONE}
        elif part.op in ("and", "or"):
            tests = [test for test in logic_of(part) if test.op not in ("and", "or", "not")]
            tested = {split_sign(test.args[0] - test.args[-1])[1] for test in tests}
            if tested == velocities and all(test.op == "equal" for test in tests):
                outcomes[part] = dict.fromkeys(tests, ONE), dict.fromkeys(tests, ZERO)
    at_rest = {test: substituted(test, resting) for test, (resting, _) in outcomes.items()}
    return {
        test: at_rest[test]
        for test, (_, moving) in outcomes.items()
        if substituted(test, moving) is not at_rest[test]
    }


def _unguarded(formulas: Sequence[Node], at_rest: Mapping[Node, Node]) -> list[Node]:
    """Drop each choice that only puts 0 in place of a division, given tests' outcomes `at_rest`."""
    moving = {test: ~outcome for test, outcome in at_rest.items()}

    def choice(condition: Node, yes: Node, no: Node) -> Node:
        decided = where(condition, yes, no)
        if_moving = substituted(condition, moving)
        if if_moving.op != "number" or substituted(decided, at_rest) is not ZERO:
            return decided
        return where(if_moving, yes, no)

    return rewritten(formulas, [RECIPROCAL], {"where": choice})
