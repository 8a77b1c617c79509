"""Motion along a jump that pushes towards itself from both sides, as dry friction does at rest.

This is Filippov's sliding mode. With f₊ and f₋ the right-hand sides above and below a surface s,

    dx/dt = (f₊ + f₋)/2 + w · (f₊ - f₋)/2,    where the weight w keeps ds/dt = 0

The switch's mode is 0 meanwhile. The weight runs from -1, the lower side alone, to 1. Past either
end the state slips off. Surfaces that hold at once give a linear system for their weights.

A formula may have a static case f₀, for s = 0 alone, as static friction does. Where that pushes
back harder than f₊ or f₋, it takes that one's place while the state is held.

A crease is a jump in a force on a surface in the positions alone, as at the bottom of a V. There
the weight keeps d²s/dt² = 0.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pendula.algebra.calculus import differential, matrix_times_vector, solve_unsymmetric
from pendula.algebra.formula_lists import added, subtracted
from pendula.algebra.graph import (
    ONE,
    ROUNDING,
    ZERO,
    Node,
    apply,
    node,
    substitute,
    substituted,
    total,
    walk,
    where,
)
from pendula.algebra.magnitude import TIME_TO_SURFACE, magnitude, size_of_terms, typical
from pendula.dynamics.events.base import RECENT, Event
from pendula.dynamics.events.switches import Switch
from pendula.dynamics.kinematics import TIME

MAX_HOLDS = 16
MAX_JUMPS_FOR_CREASES = 3  # as each crease costs two more evaluations of the forces
MAX_WEIGHT = 4  # which keeps a weight finite as its jump fades to nothing
SOFTNESS = 1e-9  # lets holds on the same motion share its load
BLUR = 1e-13 + 8 * ROUNDING  # the rounding in a formula, as a fraction of the size of its terms

# These are times for which a jump acts, so that only relative motion counts.
LAST_RATTLE = (
    1e-4 * TIME_TO_SURFACE
)  # a body that a crease turns round sooner has come to rest there
KNOCK = (
    1e-6 * TIME_TO_SURFACE
)  # a state further from its surface than this could take it was knocked off
MAX_CREASE_CORRECTION = 1e-2 * typical("t")  # in putting a state exactly on a crease

Formulas = Mapping[Node, Node]


class Hold(NamedTuple):
    """A jump that might hold the state on its surface.

    Attributes:
        switch: The jump.
        kept_zero: What stays zero while it holds: the surface, or for a crease the surface's rate.
        size: The typical size of the terms of that.
    """

    switch: Switch
    kept_zero: Node
    size: Node

    @property
    def is_crease(self) -> bool:
        """Whether the jump acts on the surface's second derivative, and not on its first."""
        return self.kept_zero is not self.switch.surface


def find_holds(jumps: Sequence[Switch], in_modes: Formulas, written: Formulas) -> list[Hold]:
    """Find the jumps that act on their own surface, and so might hold the state there.

    Args:
        jumps: The switches at which a formula jumps.
        in_modes: The right-hand side, with modes in place of its switches.
        written: The right-hand side as it was derived.
    """
    allows_creases = len(jumps) <= MAX_JUMPS_FOR_CREASES
    holds = []
    for switch in jumps:
        # A mode is the side of its surface that the state is on. A jump can hold the state if that
        # changes the surface's rate, or for a crease (as the bottom of a V) its acceleration.
        rate = _rate(switch.surface, in_modes)
        if switch.mode in walk([rate]):
            holds.append(Hold(switch, switch.surface, magnitude(switch.written)))
        elif allows_creases and switch.mode in walk([_rate(rate, in_modes)]):
            holds.append(Hold(switch, rate, magnitude(_rate(switch.written, written))))
    return holds[:MAX_HOLDS]


class Sticking:
    """The sliding motion on some jumps, and the events that begin and end it.

    Args:
        holds: The jumps that might hold the state. They are kept as an attribute.
        rhs: The right-hand side, with modes in place of its switches.
    """

    def __init__(self, holds: Sequence[Hold], rhs: Formulas) -> None:
        self.holds = holds
        self._variables = list(rhs)
        self._limits = [_Limits(hold, rhs) for hold in holds]
        self._half_jumps = [limits.sides(rhs).half_jump for limits in self._limits]
        # Row i, column j: what a unit of weight j adds to the rate of what hold i keeps zero.
        self._effects = [
            [differential([hold.kept_zero], half_jump)[0] for half_jump in self._half_jumps]
            for hold in holds
        ]
        # A jump that pushes away from its surface holds nothing.
        self._is_stuck = [
            apply("equal", hold.switch.mode, 0) & (self._effects[i][i] < 0)
            for i, hold in enumerate(holds)
        ]
        midway = self._mixed(rhs, [ZERO] * len(holds))
        weights = self._cancelling([_rate(hold.kept_zero, midway) for hold in holds])
        self._weights = [_clipped(weight, node(MAX_WEIGHT)) for weight in weights]
        self._margins = [self._margin(index, rhs) for index in range(len(holds))]

    def _margin(self, index: int, rhs: Formulas) -> Node:
        """Give how far past 1 the weight of the hold with this `index` must go for it to slip.

        A static case may cancel the other forces in the `rhs`, which gives 1 only to rounding.
        """
        if not self._limits[index].has_static_case:
            return ZERO
        rounding = BLUR * size_of_terms(_rate(self.holds[index].kept_zero, rhs))
        return BLUR + rounding / abs(self._effects[index][index])

    def _cancelling(self, residuals: Sequence[Node]) -> list[Node]:
        """Solve effects · amounts = -residuals among the stuck holds. The others' amounts are 0.

        A hold is a jump that can keep the state on its surface, as dry friction does. `_effects`
        says how each hold's force changes the rate of what each keeps zero. `residuals` and the
        result have an entry for each hold.
        """
        stuck = self._is_stuck
        indices = range(len(self.holds))
        matrix = [
            [where(stuck[i] & stuck[j], self._effects[i][j], float(i == j)) for j in indices]
            for i in indices
        ]
        right = [where(stuck[i], -residuals[i], 0) for i in indices]
        if len(indices) <= 1:
            return solve_unsymmetric(matrix, right)
        # The holds may be redundant, so the diagonal is softened. One refinement takes that out.
        softened = [list(row) for row in matrix]
        for i in indices:
            softened[i][i] *= 1 + SOFTNESS
        amounts = solve_unsymmetric(softened, right)
        corrections = solve_unsymmetric(
            softened, subtracted(right, matrix_times_vector(matrix, amounts))
        )
        return added(amounts, corrections)

    def _mixed(self, formulas: Formulas, weights: Sequence[Node]) -> dict[Node, Node]:
        """Give the formulas with the two sides of each stuck hold mixed by these weights.

        A hold is a jump that keeps the state on its surface. Its weight runs from -1, for the
        formulas below the surface, through 0, for their mean, to 1, for those above.
        """
        mixed = dict(formulas)
        for limits, is_stuck, weight in zip(self._limits, self._is_stuck, weights, strict=True):
            mean, half_jump = limits.sides(formulas)
            for key, unmixed in formulas.items():
                if half_jump[key] is not ZERO:
                    change = mean[key] - unmixed + weight * half_jump[key]
                    mixed[key] += where(is_stuck, change, 0)
        return mixed

    def mixed(self, formulas: Formulas) -> dict[Node, Node]:
        """Give `formulas` in the modes as they are while some holds are stuck."""
        return self._mixed(formulas, self._weights)

    def pinned(self, values: Formulas) -> dict[Node, Node]:
        """Give the variables' new `values` or rates, with an exact 0 for any that is held at 0."""
        pinned = dict(values)
        for hold, is_stuck in zip(self.holds, self._is_stuck, strict=True):
            if hold.kept_zero in values:
                pinned[hold.kept_zero] = where(is_stuck, 0, values[hold.kept_zero])
        return pinned

    def arrivals(self, rhs: Formulas) -> dict[Node, Node]:
        """Say, by mode, whether the state has just reached that surface, gently enough to stay.

        Args:
            rhs: The flow's right-hand side.
        """
        arrivals = {}
        for index, hold in enumerate(self.holds):
            surface = hold.switch.surface
            # It has just arrived if it is no further from the surface than it moves in the time
            # RECENT.
            has_arrived = ~(abs(surface) > RECENT * abs(_rate(surface, rhs)))
            if hold.is_crease:
                has_arrived &= abs(hold.kept_zero) < self._resting_speed(index)
            arrivals[hold.switch.mode] = has_arrived
        return arrivals

    def _resting_speed(self, index: int) -> Node:
        """Give the rate of a crease's surface below which a body rests in it.

        A crease is a jump in a force, as at the bottom of a V, and `index` is its place in `holds`.
        A slower rattle across it is either very brief, or lost in the rounding of the surface.
        """
        hold = self.holds[index]
        acceleration = abs(self._effects[index][index])
        lost_in_rounding = (BLUR * magnitude(hold.switch.written) * acceleration) ** 0.5
        return LAST_RATTLE * acceleration + lost_in_rounding + BLUR * hold.size

    def _is_knocked_off(self, index: int) -> Node:
        """Give the condition that a hold is stuck, but something else moved the state off it.

        A hold is a jump that keeps the state on its surface, as dry friction does. The state is off
        if it is further away than the jump could take it in the brief time KNOCK. On a crease,
        where the jump gives an acceleration, it is also off if it is too fast to rest.
        """
        hold = self.holds[index]
        distance = abs(hold.switch.surface)
        reach = KNOCK * abs(self._effects[index][index])
        rounding = BLUR * magnitude(hold.switch.written)
        if hold.is_crease:
            is_far = distance > reach * TIME_TO_SURFACE + rounding
            is_fast = abs(hold.kept_zero) > self._resting_speed(index)
            is_off = is_far | is_fast
        else:
            is_off = distance > reach + rounding
        return is_off & self._is_stuck[index]

    def event(self, index: int, has_arrived: Node) -> Event:
        """Make the event that replaces the switch's own, for one hold.

        A hold is a jump that can keep the state on its surface, as dry friction does. Its mode is
        the side, ±1, or 0 while it is stuck. The event is due when the state crosses the surface,
        is knocked off it, or needs more force than the jump has, which is a weight beyond ±1.
        It leaves the mode at 0 if the state might stay on the surface, for `resets` to judge.

        Args:
            index: Which of the holds.
            has_arrived: Stands for that hold's entry in `arrivals`.
        """
        hold = self.holds[index]
        surface = hold.switch.surface
        is_stuck = self._is_stuck[index]
        weight = self._weights[index]
        is_knocked_off = self._is_knocked_off(index)

        (crossing,) = hold.switch.events()
        # With twice the margin, so that rounding cannot keep the event from releasing it.
        overload = weight * weight - (1 + 2 * self._margins[index]) ** 2
        guard = where(is_knocked_off, 1, where(is_stuck, overload, crossing.guard))

        side = apply("sign", where(apply("equal", surface, 0), hold.kept_zero, surface))
        might_stay = where(is_stuck, where(is_knocked_off, 0, 1), where(has_arrived, 1, 0)) > 0
        return Event(guard, {hold.switch.mode: where(might_stay, 0, side)})

    def resets(self) -> list[dict[Node, Node]]:
        """List the resets that follow any events: of the modes, and then of the variables."""
        return [self._released_modes(), self._on_surfaces()]

    def _released_modes(self) -> dict[Node, Node]:
        """Give the modes once every hold that cannot bear its load has let go.

        A hold's mode is 0 while it is stuck, as by dry friction, and otherwise the side, ±1. Its
        weight is the share of its greatest force that it needs, so beyond ±1 it slips that way.
        """
        modes = {}
        for index, (hold, is_stuck) in enumerate(zip(self.holds, self._is_stuck, strict=True)):
            mode = hold.switch.mode
            weight = self._weights[index]
            if_stuck = where(abs(weight) > 1 + self._margins[index], apply("sign", weight), 0)
            if_free = where(apply("equal", mode, 0), apply("sign", hold.switch.surface), mode)
            modes[mode] = where(is_stuck, if_stuck, if_free)
        return modes

    def _on_surfaces(self) -> dict[Node, Node]:
        """Give the variables put exactly on the stuck holds, by letting each jump act briefly.

        A hold is a jump that keeps the state on its surface, as dry friction does. Its half jump is
        (f₊ - f₋)/2 of the right-hand side, so a duration times that is a change of the state.
        """
        needed = self._cancelling([hold.kept_zero for hold in self.holds])
        # A jump never needs to act for much longer than the state was past its surface.
        durations = []
        for duration, hold in zip(needed, self.holds, strict=True):
            limit = MAX_CREASE_CORRECTION if hold.is_crease else RECENT
            durations.append(_clipped(duration, limit))
        moved = {}
        for x in self._variables:
            holds = zip(self._is_stuck, durations, self._half_jumps, strict=True)
            moved[x] = x + total(
                where(is_stuck, duration * half_jump[x], 0)
                for is_stuck, duration, half_jump in holds
            )
        return self.pinned(moved)


class _Sides(NamedTuple):
    """Of some formulas f at a jump: (f₊ + f₋)/2 and (f₊ - f₋)/2."""

    mean: dict[Node, Node]
    half_jump: dict[Node, Node]


class _Limits:
    """The most that a `hold` can do to the right-hand side `rhs`, in each direction.

    Without a static case, those are its two sides. With one, each is the stronger of that side and
    the static case. In a force such as if(v == 0, static, kinetic) · sign(v), the static case is
    also read with the sign of that side.
    """

    def __init__(self, hold: Hold, rhs: Formulas) -> None:
        self._mode = hold.switch.mode
        self._held = set(walk([hold.kept_zero]))
        rate = _rate(hold.kept_zero, rhs)
        self.has_static_case = not hold.is_crease and _has_static_case(rate, self._mode)
        self._is_signed = self.has_static_case and _scales_sign_at_rest(rate, self._mode)
        # By side: whether each of its cases after the first beats those before it.
        self._is_stronger: dict[Node, list[Node]] = {ONE: [], -ONE: []}
        if self.has_static_case:
            for side, is_stronger in self._is_stronger.items():
                strongest, *others = (case[rate] for case in self._cases({rate: rate}, side))
                for other in others:
                    is_stronger.append(side * other < side * strongest)
                    strongest = where(is_stronger[-1], other, strongest)

    def _cases(self, formulas: Formulas, side: Node) -> list[dict[Node, Node]]:
        """Give the `formulas` on a `side`, and then in each reading of any static case."""
        cases = [substitute(formulas, {self._mode: side})]
        if self.has_static_case:
            cases.append(substitute(formulas, {self._mode: ZERO}))
        if self._is_signed:
            at_rest = _outcomes(formulas.values(), self._mode, ZERO)
            cases.append(substitute(formulas, at_rest | {self._mode: side}))
        return cases

    def sides(self, formulas: Formulas) -> _Sides:
        """Compare the `formulas` at the two limits."""
        above, *static_above = self._cases(formulas, ONE)
        below, *static_below = self._cases(formulas, -ONE)
        # What is the same on both sides, such as a count of the time spent sliding, is no force.
        forces = [key for key in formulas if above[key] is not below[key] or key in self._held]
        for side, limit, cases in ((ONE, above, static_above), (-ONE, below, static_below)):
            for is_stronger, case in zip(self._is_stronger[side], cases, strict=True):
                limit.update({key: where(is_stronger, case[key], limit[key]) for key in forces})
        return _Sides(
            mean={key: 0.5 * (above[key] + below[key]) for key in formulas},
            half_jump={key: 0.5 * (above[key] - below[key]) for key in formulas},
        )


def _outcomes(formulas: Iterable[Node], mode: Node, value: Node) -> dict[Node, Node]:
    """Decide the comparisons in some `formulas` that depend on a `mode` alone, for this `value`."""
    comparisons = [part for part in walk(formulas) if part.op in ("less", "equal")]
    signs = (mode, -mode, mode * mode, -(mode * mode), ZERO)
    tests = {part: part for part in comparisons if all(arg in signs for arg in part.args)}
    return substitute(tests, {mode: value})


def _scales_sign_at_rest(formula: Node, mode: Node) -> bool:
    """Say whether a `formula` has sign(s), the `mode`, with a factor of its own where s is 0."""
    decided = [substituted(formula, _outcomes([formula], mode, value)) for value in (ZERO, ONE)]
    at_rest, moving = differential(decided, {mode: ONE})
    return at_rest is not moving and at_rest is not ZERO


def _has_static_case(formula: Node, mode: Node) -> bool:
    """Say whether a `formula` makes some choice only while this `mode` is 0."""
    if mode * mode in walk([formula]):
        return True
    on_sides = _choices_made(formula, {mode: ONE}) | _choices_made(formula, {mode: -ONE})
    return not _choices_made(formula, {mode: ZERO}) <= on_sides


def _choices_made(formula: Node, known: Formulas) -> set[tuple[Node, Node]]:
    """Give each choice that a `formula` may reach, and its outcome, if some modes are `known`."""
    nodes = walk([formula])
    conditions = substitute({part: part.args[0] for part in nodes if part.op == "where"}, known)
    reached = {formula}
    choices: set[tuple[Node, Node]] = set()
    for part in reversed(nodes):
        if part not in reached:
            continue
        if part.op != "where":
            reached.update(part.args)
            continue
        _, yes, no = part.args
        outcomes = {ONE: [yes], ZERO: [no]}.get(conditions[part], [yes, no])
        reached.update(outcomes)
        choices.update((part, outcome) for outcome in outcomes)
    return choices


def _rate(formula: Node, rhs: Formulas) -> Node:
    """Differentiate a formula in time, along the motion with this right-hand side."""
    return differential([formula], {**rhs, TIME: ONE})[0]


def _clipped(value: Node, limit: Node) -> Node:
    """Keep a value within ±limit."""
    return where(value > limit, limit, where(value < -limit, -limit, value))
