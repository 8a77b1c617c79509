"""Contacts without friction: impacts, coming to rest, and lifting off.

A closed contact is a constraint for as long as its normal force presses. An open one strikes when
its gap falls through zero. The impulses P then follow Newton's law of restitution:

    u⁺ = u⁻ + W P,    P ≥ 0,    u⁺ + e u⁻ ≥ 0,    P · (u⁺ + e u⁻) = 0

Here u are the gaps' rates, e the restitutions, and W = G M⁻¹ Gᵀ. This linear complementarity
problem is solved by a few rounds of block pivoting. It is all on the graph, with `where` for every
choice, so that shaders can do it too.

An impact involves the contacts that are closing and those that press. One that merely touches is
struck an instant later, which is how an impulse runs along Newton's cradle.

A contact's mode is 1 while it is closed. Otherwise it is minus the number of impacts that it has
had in a rattle: a run of impacts with next to no room between them.

`_ContactPoint` has the conditions on one contact. `_Impact` has what they do together, in stages.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pendula.algebra.calculus import matrix_times_vector
from pendula.algebra.formula_lists import added, subtracted
from pendula.algebra.graph import TINY, ZERO, Node, any_of, largest, where
from pendula.algebra.magnitude import SLACK, TIME_TO_SURFACE, magnitude, typical
from pendula.algebra.translate import translate
from pendula.dynamics.constraints.reactions import SOFTNESS, Reactions
from pendula.dynamics.events.base import NEVER
from pendula.dynamics.gaps import RATE_ROUNDING, RATTLE, SKIN, gap_size, is_touching, leap_threshold
from pendula.dynamics.lagrange import LagrangeEquations

Smooth = Callable[[Mapping[Node, Node]], Mapping[Node, Node]]

# A shorter flight ends the bouncing, which would need endless steps.
LAST_FLIGHT = 1e-6 * TIME_TO_SURFACE
SOLVE_ERROR = 1e-9  # of the fastest gap's rate: what the solve for the impulses may leave
MAX_DRIFT = 1e-5  # of the terms of a closed contact's rate
LIGHT_IMPACT = 1e-4  # of the energy of the hardest impact at the same moment
MAX_PIVOTS = 4  # in one impact. Whatever they leave closing is struck again.
# Bodies that rattle between others move as one after so many impacts, times 1 - restitution. This
# is inelastic collapse.
COLLAPSE = 10


class Contacts:
    """The events of a system's contacts.

    Args:
        equations: The system's equations.
        smooth: Gives formulas as they go on in the present modes of the switches.

    Attributes:
        start: Each contact's mode at the start.
        guards: For each contact, what rises above zero when it strikes or lets go.
        guard_roundings: By guard, a rise so slight that it may be rounding.
        times_to_strike: For each contact, the time until it strikes on its present parabola.
        has_leapt: The condition that some gap has jumped to well below zero.
        causes: Conditions, of which one must hold for `reset` to change an open contact.
        reset: The coordinates, speeds and modes after any impact or lifting off. It is applied
            after every kind of event, and does next to nothing if no contact is due.
    """

    def __init__(self, equations: LagrangeEquations, smooth: Smooth) -> None:
        points = _contact_points(equations, smooth)
        self.start = {point.mode: where(point.is_resting, 1, 0) for point in points}
        self.guards = [point.guard for point in points]
        self.guard_roundings = {point.guard: point.guard_rounding for point in points}
        self.times_to_strike = [point.time_to_strike for point in points]
        self.has_leapt = any_of(point.has_leapt for point in points)
        self.causes = [point.is_struck for point in points] + [point.lets_go for point in points]
        self.reset = _Impact(equations, points, any_of(self.causes)).reset()


class _ContactPoint(NamedTuple):
    """One contact: its formulas, and the conditions that depend on it alone.

    Attributes:
        mode: Its variable in the state.
        is_closed: The condition that it acts as a constraint.
        gap: The distance between the two sides.
        rate: The gap's rate.
        acceleration: The gap's second derivative.
        force: The normal force, while it is closed.
        restitution: Newton's coefficient.
        compliance: About how much a unit impulse changes the rate.
        size: The size of the gap's terms.
        rate_size: The size of the rate's terms.
        leap: A gap that is further than this from zero has jumped.
    """

    mode: Node
    is_closed: Node
    gap: Node
    rate: Node
    acceleration: Node
    force: Node
    restitution: Node
    compliance: Node
    size: Node
    rate_size: Node
    leap: Node

    @property
    def depth(self) -> Node:
        """How far the gap is below its skin, which is a margin for rounding just under zero."""
        return -self.gap - SKIN * self.size

    @property
    def rate_rounding(self) -> Node:
        """A rate so low that it may be rounding."""
        return RATE_ROUNDING * self.rate_size

    @property
    def force_rounding(self) -> Node:
        """A normal force so weak that it may be rounding."""
        return 100 * SKIN * self.rate_size / typical("t") / (self.compliance + TINY)

    @property
    def is_touching(self) -> Node:
        """The condition that the gap is at or below zero, or within an instant of that."""
        return is_touching(self.gap, self.rate, self.size)

    @property
    def is_resting(self) -> Node:
        """The condition that it touches, and neither closes nor opens."""
        return self.is_touching & ~(abs(self.rate) > self.rate_rounding)

    @property
    def release_guard(self) -> Node:
        """What is positive once a closed contact no longer presses, or its gap has leapt open."""
        return where(self.gap > self.leap, 1, self.force_rounding - self.force)

    @property
    def guard(self) -> Node:
        """What rises above zero when a closed contact lets go, or an open one strikes."""
        return where(self.is_closed, self.release_guard, self.depth)

    @property
    def guard_rounding(self) -> Node:
        """A rise of the guard so slight that it may be rounding."""
        return where(self.is_closed, self.force_rounding, SKIN * self.size)

    @property
    def is_struck(self) -> Node:
        """The condition that an open contact's guard has risen.

        It has room to spare, since a guard that has just risen may be rounded differently here.
        """
        return ~self.is_closed & (self.depth > -SKIN * self.size / 2)

    @property
    def lets_go(self) -> Node:
        """The condition that a closed contact's guard has risen, with room to spare."""
        return self.is_closed & (self.release_guard > -self.force_rounding / 2)

    @property
    def has_leapt(self) -> Node:
        """The condition that the gap is further below zero than its motion could have taken it."""
        return self.depth > self.leap + 4 * SLACK * abs(self.rate)

    @property
    def time_to_strike(self) -> Node:
        """The time until an open contact strikes, if its acceleration stays as it is."""
        time = _time_to_zero(-self.depth, self.rate, self.acceleration)
        return where(self.is_closed, NEVER, time)

    def rebound(self, negligible_rate: Node) -> Node:
        """Give the rate at which it would leave if struck, or 0 if that is too slow to follow.

        `negligible_rate` is the rate below which the gap counts as still. The flight must also
        outlast SLACK, the time that counts as now, and rise well clear of the gap's rounding.
        """
        rebound = -self.restitution * self.rate
        pull = abs(self.acceleration)
        outlasts_slack = rebound > negligible_rate + 4 * SLACK * pull
        is_followed = outlasts_slack & self._clears_skin(rebound, pull)
        return where(~self.is_closed & is_followed, rebound, 0)

    def stays_pressed(self, rate: Node) -> Node:
        """Give the condition that it presses, and is not lifted by a knock to this `rate`.

        An impact gains a little energy, since it is met below the skin. That would keep two
        contacts knocking each other open for ever.
        """
        pull = self.force * self.compliance
        return self.is_closed & ~self.lets_go & ~self._clears_skin(rate, pull)

    def _clears_skin(self, rate: Node, pull: Node) -> Node:
        """Give the condition that a flight from this rate, against this pull, is not rounding."""
        return rate * rate > 100 * SKIN * self.size * pull


def _contact_points(equations: LagrangeEquations, smooth: Smooth) -> list[_ContactPoint]:
    """Gather the formulas of each contact.

    `smooth` rewrites a mapping of formulas so that they stay on the present side of each jump.
    """
    kinematics = equations.kinematics
    modes = equations.contact_modes
    rates = kinematics.rates(kinematics.gaps.values())
    multipliers = [equations.multipliers[name] for name in kinematics.gaps]
    forces = smooth(dict(zip(modes, multipliers, strict=True)))
    accelerations = smooth(dict(zip(modes, equations.gap_accelerations, strict=True)))
    return [
        _ContactPoint(
            mode=modes[i],
            is_closed=equations.is_closed[i],
            gap=gap,
            rate=rates[i],
            acceleration=accelerations[modes[i]],
            force=forces[modes[i]],
            restitution=translate(equations.system.contacts[name].restitution),
            compliance=equations.mobility.contacts.compliances[i],
            size=gap_size(gap, kinematics),
            rate_size=magnitude(rates[i]),
            leap=leap_threshold(gap),
        )
        for i, (name, gap) in enumerate(kinematics.gaps.items())
    ]


class _Rattles(NamedTuple):
    """The contacts' rattles, after an impact.

    Attributes:
        counts: For each contact, its number of impacts in a row.
        is_near: For each contact, the condition that it is open with next to no room.
        collapses: The condition that some rattle would end only after thousands more impacts.
    """

    counts: list[Node]
    is_near: list[Node]
    collapses: Node


class _Impact:
    """What happens to all the contacts at an event. Each list here has an entry for each contact.

    Args:
        equations: The system's equations.
        points: The contacts.
        is_due: The condition that some contact strikes or lets go.
    """

    def __init__(
        self, equations: LagrangeEquations, points: Sequence[_ContactPoint], is_due: Node
    ) -> None:
        self._equations = equations
        self._points = points
        self._is_due = is_due
        self._reactions = equations.mobility.contacts
        self._rates = [point.rate for point in points]
        self._fastest_rate = largest(map(abs, self._rates))
        self._negligible_rates = self._find_negligible_rates()

    def reset(self) -> dict[Node, Node]:
        """Give the coordinates, the speeds and the contacts' modes after the event."""
        # Which contacts are hit
        is_hit = self._without_light_hits(self._hits())
        rattles = self._rattles(is_hit)
        is_hit = [
            hit | (near & rattles.collapses)
            for hit, near in zip(is_hit, rattles.is_near, strict=True)
        ]
        is_impact = any_of(is_hit)

        # Which contacts take an impulse, and how large
        is_involved = self._involved(is_hit, is_impact, rattles.collapses)
        impulses = self._impulses(is_involved, self._rebounds(rattles.collapses))

        # The new state
        v = self._equations.v
        coordinates = self._without_overlaps(is_involved, is_impact)
        speeds = dict(zip(v, self._reactions.applied_to(v, impulses), strict=True))
        modes = self._new_modes(is_involved, is_impact, impulses, rattles.counts)
        return coordinates | speeds | modes

    def _find_negligible_rates(self) -> list[Node]:
        """Give the rate below which each contact counts as neither closing nor opening.

        It allows for rounding, for the error of the solve for the impulses, for a bounce too brief
        to follow, and for a closed contact's drift.
        """
        # A closed contact has no acceleration until an impact on its neighbour lifts it. So the
        # greatest acceleration of any that touch counts for all.
        greatest_acceleration = largest(
            where(point.is_touching, abs(point.acceleration), 0) for point in self._points
        )
        # A closed contact drifts a little in a step. It drifts more under a coarse method, whose
        # slack is longer.
        drift = 10 * SLACK / TIME_TO_SURFACE
        drift = where(drift < MAX_DRIFT, drift, MAX_DRIFT)
        return [
            point.rate_rounding
            + SOLVE_ERROR * self._fastest_rate
            + 0.5 * LAST_FLIGHT * greatest_acceleration
            + where(point.is_closed, drift * point.rate_size, 0)
            for point in self._points
        ]

    def _hits(self) -> list[Node]:
        """Say which contacts strike, or touch and are closing while another is due."""
        is_hit = []
        for point, negligible in zip(self._points, self._negligible_rates, strict=True):
            is_closing = ~point.is_closed & point.is_touching & (point.rate < -negligible)
            is_hit.append(point.is_struck | (is_closing & self._is_due))
        return is_hit

    def _without_light_hits(self, is_hit: Sequence[Node]) -> list[Node]:
        """Leave any hit that is far lighter than the hardest for an instant later.

        Otherwise a body that all but rests against another would move as one with it.
        """
        energies = []
        for hit, point in zip(is_hit, self._points, strict=True):
            energy = point.rate * point.rate * (1 / (point.compliance + TINY))
            energies.append(where(hit & (point.rate < 0), energy, 0))
        threshold = ZERO
        if len(is_hit) > 1:
            threshold = LIGHT_IMPACT * largest(energies)
        return [hit & ~(energy < threshold) for hit, energy in zip(is_hit, energies, strict=True)]

    def _rattles(self, is_hit: Sequence[Node]) -> _Rattles:
        """Count each contact's impacts in a row, while a contact that it is coupled to is near.

        Such a run is a rattle, as of a body with next to no room between two others. After enough
        impacts it collapses: the bodies then move as one. `is_hit` has a condition for each
        contact.
        """
        is_near = [
            ~point.is_closed & (point.gap < RATTLE * self._fastest_rate + 100 * SKIN * point.size)
            for point in self._points
        ]
        counts = []
        collapses = ZERO
        for i, point in enumerate(self._points):
            couplings = enumerate(self._reactions.coupling[i])
            is_crowded = any_of(is_near[j] & (abs(entry) > 0) for j, entry in couplings if j != i)
            # An open contact's mode holds minus its count.
            old_count = -point.mode
            count_if_hit = where(is_crowded, old_count + 1, 0)
            count_otherwise = where(is_near[i], old_count, 0)
            count = where(is_hit[i], count_if_hit, count_otherwise)
            counts.append(count)
            collapses |= is_hit[i] & (count * (1 - point.restitution) > COLLAPSE)
        return _Rattles(counts, is_near, collapses)

    def _involved(self, is_hit: Sequence[Node], is_impact: Node, collapses: Node) -> list[Node]:
        """Say which contacts may take an impulse: those that are hit, and those that press.

        `is_hit` has a condition for each contact, and `is_impact` is that any holds. `collapses` is
        the condition that a rattle ends, with its bodies moving as one.
        """
        is_involved = []
        for hit, point in zip(is_hit, self._points, strict=True):
            # One that is letting go merely touches, which matters only if it could rebound.
            merely_touches = point.lets_go & (point.restitution > 0) & is_impact & ~collapses
            presses = point.is_closed & ~merely_touches & ~(point.gap > point.leap)
            is_involved.append(hit | presses)
        return is_involved

    def _rebounds(self, collapses: Node) -> list[Node]:
        """Give the least rate at which each contact must leave. In a collapse it is 0."""
        return [
            where(collapses, 0, point.rebound(negligible))
            for point, negligible in zip(self._points, self._negligible_rates, strict=True)
        ]

    def _impulses(self, is_involved: Sequence[Node], rebounds: Sequence[Node]) -> list[Node]:
        """Solve for the impulses: each contact gets its rebound, or leaves faster without one.

        This is a linear complementarity problem, solved by a few rounds of pivoting. For each
        contact, `is_involved` says whether it may take an impulse, and `rebounds` gives the least
        rate at which its gap must open.
        """
        residuals = subtracted(self._rates, rebounds)
        # An impulse below this pulls. One between this and zero may be rounding.
        least = [
            -negligible / (point.compliance + TINY)
            for negligible, point in zip(self._negligible_rates, self._points, strict=True)
        ]
        is_active = list(is_involved)
        impulses = self._reactions.cancelling(residuals, is_active)
        for _ in range(min(len(self._points) - 1, MAX_PIVOTS)):
            for i, rate in enumerate(self._rates_after(impulses)):
                still_pushes = is_active[i] & ~(impulses[i] < least[i])
                now_needs_push = ~is_active[i] & (rate < rebounds[i])
                is_active[i] = is_involved[i] & (still_pushes | now_needs_push)
            impulses = self._reactions.cancelling(residuals, is_active)
        return [where(impulse < least[i], 0, impulse) for i, impulse in enumerate(impulses)]

    def _rates_after(self, impulses: Sequence[Node]) -> list[Node]:
        """Give the gaps' rates after these impulses."""
        return added(self._rates, matrix_times_vector(self._reactions.coupling, impulses))

    def _without_overlaps(self, is_involved: Sequence[Node], is_impact: Node) -> dict[Node, Node]:
        """Give the coordinates with the gaps of the involved contacts put back to zero.

        `is_involved` says for each contact whether it is hit or presses. `is_impact` is the
        condition that any is hit.
        """
        is_kept = []
        overlaps = []
        for involved, point in zip(is_involved, self._points, strict=True):
            # Taking out an overlap must not make another, at a contact that merely touches.
            is_kept.append(involved | (is_impact & point.is_touching))
            overlaps.append(where(involved | (point.gap < 0), point.gap, 0))
        lifting = self._lifting_reactions()
        no_shift = [ZERO] * len(self._equations.v)
        shift = lifting.applied_to(no_shift, lifting.cancelling(overlaps, is_kept))
        return self._equations.kinematics.displaced(shift)

    def _lifting_reactions(self) -> Reactions:
        """Give the solver that takes out overlaps.

        Without constraints, only the coordinates that a gap names need move. So it then uses only
        the diagonal of the mass matrix.
        """
        if self._equations.kinematics.slips:
            return self._reactions

        def respond(force: Sequence[Node]) -> list[Node]:
            return [f / inertia for f, inertia in zip(force, self._equations.inertias, strict=True)]

        return Reactions(self._reactions.rows, self._reactions.compliances, SOFTNESS, respond)

    def _new_modes(
        self,
        is_involved: Sequence[Node],
        is_impact: Node,
        impulses: Sequence[Node],
        rattle_counts: Sequence[Node],
    ) -> dict[Node, Node]:
        """Close the involved contacts that are not leaving. The others keep their rattle counts.

        Args:
            is_involved: For each contact, the condition that it is hit or presses.
            is_impact: The condition that any contact is hit.
            impulses: The impulse on each contact.
            rattle_counts: Each contact's number of impacts in quick succession.

        Returns:
            Each contact's mode: 1 if it is closed, or else minus its count.
        """
        rates_after = self._rates_after(impulses)
        modes = {}
        for i, point in enumerate(self._points):
            leaves = rates_after[i] > self._negligible_rates[i] + 100 * SKIN * abs(point.rate)
            if len(self._points) > 1:
                leaves &= ~point.stays_pressed(rates_after[i])
            is_closed = is_involved[i] & ~leaves & (is_impact | ~point.lets_go)
            modes[point.mode] = where(is_closed, 1, -rattle_counts[i])
        return modes


def _time_to_zero(height: Node, rate: Node, acceleration: Node) -> Node:
    """Give the time until a height on this parabola falls to zero, or NEVER."""
    discriminant = rate * rate - 2 * height * acceleration
    arrival_speed = largest([discriminant, ZERO]) ** 0.5
    # Two forms of the same root, each of which is free of cancellation where it is used.
    if_falling = 2 * height / (arrival_speed - rate)
    if_rising = (rate + arrival_speed) / -acceleration
    time = where(rate < 0, if_falling, if_rising)
    return where((discriminant > 0) & (time > 0), time, NEVER)
