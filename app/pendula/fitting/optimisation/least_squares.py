"""The least-squares problem of multiple shooting.

Over the shooting nodes and the free values p, it minimises

    sum of w² rho(residual)  +  sum of g² rho(gap)  +  a² |asinh((p - guess) / size)|²

so that each segment is near its points, and ends near the next node. rho is Cauchy's loss,
c² log(1 + (r/c)²), which is r² for a small r and gives an outlier little weight. The last term is a
weak prior, used only at first. A start that follows free values is held to them by one more gap.
The solver is SciPy's trust-region reflective method.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pendula.analysis.multiple_shooting import Segment, SegmentGap, ShootingNode
from pendula.fitting.measured.residuals import robust_deviation
from pendula.fitting.optimisation.model import Estimate, FitModel, MotionSize, Samples
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

# A step of an unknown's own size costs so many deviations of the noise. That slows the unknowns
# that the data do not determine. It is no prior, and biases nothing.
DAMPING = 0.3
FIRST_STEP = 0.1  # of each unknown's size
TIGHT_GAP_WEIGHT = 1e3


class Weighting(NamedTuple):
    """How much each term of the sum of squares counts.

    Attributes:
        channel_weights: w, for each channel's residuals.
        gap_weight: g, for gaps that are in fractions of the motion's size.
        outlier_scales: c, for each channel: the residual beyond which a point counts ever less.
        value_sizes: A large change in each free value.
        motion_size: What the gaps are measured against.
        prior_weight: a, the pull of the free values towards `prior_values`.
        prior_values: The guess.
        gap_outlier_scale: c, for the gaps.
    """

    channel_weights: Array
    gap_weight: float
    outlier_scales: Array
    value_sizes: Array
    motion_size: MotionSize
    prior_weight: float = 0.0
    prior_values: Array = np.zeros(0)
    gap_outlier_scale: float = math.inf


class EvaluatedEstimate(NamedTuple):
    """An estimate whose segments have been integrated through the samples.

    Attributes:
        residuals: Of shape (times, channels).
        derivatives: Theirs, by the unknowns of each row's own node and by the free values.
        segment_rows: The rows that each segment covers.
        gaps: The gap after each segment but the last.
        nodes: The nodes, as they are once projected onto any constraints.
        start_gap: How far the first node is from what the free values say of the start, if any.
    """

    residuals: Array
    derivatives: Array
    segment_rows: list[slice]
    gaps: list[SegmentGap]
    nodes: list[ShootingNode]
    start_gap: SegmentGap | None


def evaluate_estimate(model: FitModel, samples: Samples, estimate: Estimate) -> EvaluatedEstimate:
    """Integrate every segment of an `estimate` of the `model`, and compare it with the `samples`.

    Raises:
        Diverged: If the model cannot be run.
    """
    model.set_values(estimate.values)
    nodes = estimate.nodes
    starts = [node.time for node in nodes]
    ends = [*starts[1:], max(starts[-1], samples.times[-1])]
    edges = [*np.searchsorted(samples.times, starts).tolist(), len(samples.times)]
    segment_rows = [slice(first, stop) for first, stop in pairwise(edges)]
    times = [
        np.concatenate([[start], samples.times[rows], [end]])
        for start, rows, end in zip(starts, segment_rows, ends, strict=True)
    ]
    segments = model.shoot_all(nodes, times)
    gaps = model.shooting.gaps(segments[:-1], nodes[1:])
    if not all(np.isfinite(gap.by_segment).all() for gap in gaps):
        raise Diverged(0, "its slopes stopped being finite")

    # Each segment's first and last rows are its two ends, and not samples.
    at_samples = Segment(
        np.concatenate([segment.states[1:-1] for segment in segments]),
        np.concatenate([segment.sensitivities[1:-1] for segment in segments]),
    )
    residuals, derivatives = model.residuals(at_samples, samples.values)
    if model.shooting.flow.equations.projected:
        pairs = zip(nodes, segments, strict=True)
        nodes = [_projected(model, node, segment) for node, segment in pairs]
    start_gap = model.tied_starts.gap(segments[0])
    return EvaluatedEstimate(residuals, derivatives, segment_rows, gaps, list(nodes), start_gap)


def _projected(model: FitModel, node: ShootingNode, segment: Segment) -> ShootingNode:
    """Move a node to where its segment really began, on the constraints."""
    shooting = model.shooting
    begun = segment.states[0, shooting.unknown_indices]
    unknowns = np.where(model.is_frozen(node), shooting.unknowns_at(node), begun)
    return shooting.node_with(node, unknowns)


def cauchy_residuals(residuals: Array, scale: Array | float) -> tuple[Array, Array]:
    """Shrink `residuals` so that their squares are Cauchy's loss with this `scale`.

    Returns:
        The shrunken residuals, and their derivatives by the plain ones.
    """
    squares = np.maximum((residuals / scale) ** 2, 1e-30)
    factors = np.sqrt(np.log1p(squares) / squares)
    return residuals * factors, 1 / (factors * (1 + squares))


def solve_by_qr(matrix: Array, targets: Array) -> Array:
    """Solve `matrix` x = `targets` by least squares. The matrix's columns must be independent.

    QR keeps lightly weighted rows beside heavy ones, which an SVD would cut off.
    """
    from scipy.linalg import qr_multiply, solve_triangular

    rotated, triangle = qr_multiply(matrix, targets.T)
    return np.asarray(solve_triangular(triangle, rotated.T))


class ShootingLeastSquares:
    """The problem in this module's heading, near one estimate.

    Its unknowns are a *change* to that estimate, in fractions of their sizes: first those of each
    node, and then the free values.

    Args:
        model: The model.
        samples: The points to fit.
        estimate: Where to begin.
        weighting: How much each term counts.

    Attributes:
        first_value: The index of the first free value among the unknowns.
        count: The number of unknowns.
        segment_sizes: The sizes of one node's unknowns, and then of the free values.
        lows: The lower limits of the values. One search shrinks a positive one at most 100 times.
        evaluated: The evaluation at the latest change that could be run.
        noise: The least noise of any channel, weighted.
    """

    def __init__(
        self, model: FitModel, samples: Samples, estimate: Estimate, weighting: Weighting
    ) -> None:
        self.model = model
        self.samples = samples
        self.estimate = estimate
        self.weighting = weighting
        self.first_value = len(estimate.nodes) * model.node_size
        self.count = self.first_value + len(estimate.values)
        self.segment_sizes = np.concatenate([model.shooting.sizes, weighting.value_sizes])
        self.lows = np.where(model.may_be_zero, model.lows, estimate.values / 100)

        self._change = np.zeros(self.count)
        self.evaluated = evaluate_estimate(model, samples, estimate)
        self._rows = self._all_rows(self.evaluated, estimate)

        columns = samples.by_channel(self.evaluated.residuals)
        channels = zip(columns, model.spreads, weighting.channel_weights, strict=True)
        self.noise = min(
            weight * robust_deviation(residuals, spread)
            for residuals, spread, weight in channels
            if len(residuals)
        )

    def segment_unknowns(self, index: int) -> list[int]:
        """List the unknowns on which the segment with this `index` depends."""
        size = self.model.node_size
        return [*range(index * size, (index + 1) * size), *range(self.first_value, self.count)]

    def changed_estimate(self, change: Array) -> Estimate:
        """Apply a `change` to the estimate."""
        node_changes = change[: self.first_value].reshape(len(self.estimate.nodes), -1)
        nodes = list(map(self.model.moved, self.estimate.nodes, node_changes))
        value_changes = change[self.first_value :] * self.weighting.value_sizes
        return Estimate(nodes, self.estimate.values + value_changes)

    def change_to(self, other: Estimate) -> Array:
        """Give the change that leads to an `other` estimate, whose nodes are at the same times."""
        shooting = self.model.shooting
        moves = [
            shooting.unknowns_at(new) - shooting.unknowns_at(old)
            for new, old in zip(other.nodes, self.estimate.nodes, strict=True)
        ]
        value_changes = (other.values - self.estimate.values) / self.weighting.value_sizes
        return np.append(np.array(moves) / shooting.sizes, value_changes)

    # In the next four methods, a row has the derivatives by every unknown and then its residual.

    def _all_rows(self, evaluated: EvaluatedEstimate, estimate: Estimate) -> Array:
        """Stack the rows of every term: the points, the gaps and any prior.

        A row has the derivatives by every unknown, and then its residual.
        """
        blocks = [*self._point_rows(evaluated), *self._gap_rows(evaluated, estimate.values)]
        if self.weighting.prior_weight:
            blocks.append(self._prior_rows(estimate.values))
        rows = np.vstack(blocks)
        # No derivative by a controller's memory at the start, so that the solver leaves it alone.
        rows[:, np.flatnonzero(self.model.is_frozen(estimate.nodes[0]))] = 0
        return rows

    def _point_rows(self, evaluated: EvaluatedEstimate) -> list[Array]:
        """Give a block for each segment. QR turns its many points into a few equivalent rows.

        A row has the derivatives by every unknown, and then its residual, all weighted.
        """
        residuals, factors = cauchy_residuals(evaluated.residuals, self.weighting.outlier_scales)
        derivatives = evaluated.derivatives * factors[..., None] * self.segment_sizes
        table = np.dstack([derivatives, residuals]) * self.weighting.channel_weights[:, None]
        width = len(self.segment_sizes) + 1
        blocks = []
        for index, rows in enumerate(evaluated.segment_rows):
            block = np.zeros((width, self.count + 1))
            if rows.stop > rows.start:
                triangle = np.linalg.qr(table[rows].reshape(-1, width), mode="r")
                block[: len(triangle), [*self.segment_unknowns(index), -1]] = triangle
            blocks.append(block)
        return blocks

    def _gap_rows(self, evaluated: EvaluatedEstimate, values: Array) -> list[Array]:
        """Give a block for each gap, which is divided by the motion's size.

        A row has the derivatives by every unknown, and then its residual, all weighted. A gap is
        how far a segment ends from the next node.
        """
        weighting = self.weighting
        motion_size = weighting.motion_size.at(values)
        size_gradient = weighting.motion_size.log_gradient(values) * weighting.value_sizes
        # Each gap has the indices of its segment and of its node, and its weight.
        gaps = [
            (gap, index, index + 1, weighting.gap_weight)
            for index, gap in enumerate(evaluated.gaps)
        ]
        if evaluated.start_gap:  # which stays closed even if the segments are not joined
            gaps.append((evaluated.start_gap, 0, 0, weighting.gap_weight or TIGHT_GAP_WEIGHT))
        blocks = []
        for gap, segment, node, weight in gaps:
            block = np.zeros((len(gap.residual), self.count + 1))
            width = gap.by_segment.shape[1]  # this leaves out the own values, which move no gap
            sizes = self.segment_sizes[:width]
            block[:, self.segment_unknowns(segment)[:width]] += gap.by_segment * sizes
            block[:, self.segment_unknowns(node)[:width]] += gap.by_node * sizes
            # The quotient rule, since the motion's size depends on the free `values` too.
            block[:, self.first_value : -1] -= np.outer(gap.residual, size_gradient)

            relative = gap.residual / motion_size
            residuals, factors = cauchy_residuals(relative, weighting.gap_outlier_scale)
            block[:, -1] = residuals
            block[:, :-1] *= factors[:, None] / motion_size
            blocks.append(block * weight)
        return blocks

    def _prior_rows(self, values: Array) -> Array:
        """Give a row that pulls each value to its guess: its derivatives, and then its residual.

        The residual is asinh of the offset. Far off that is a logarithm, so a bad guess can be
        left.
        """
        weighting = self.weighting
        offsets = (values - weighting.prior_values) / weighting.value_sizes
        selection = np.eye(len(offsets), self.count, self.first_value)
        derivatives = selection / np.hypot(1, offsets)[:, None]
        rows: Array = np.column_stack([derivatives, np.arcsinh(offsets)])
        return weighting.prior_weight * rows

    def _move_to(self, change: Array) -> bool:
        """Evaluate this change, unless it is the latest. Say whether the model could be run."""
        if (change == self._change).all():
            return True
        try:
            estimate = self.changed_estimate(change)
            evaluated = evaluate_estimate(self.model, self.samples, estimate)
            self._rows = self._all_rows(evaluated, estimate)
        except Diverged:
            return False
        self._change = change.copy()
        self.evaluated = evaluated
        return True

    def linearise(
        self, change: Array | None = None, damping: float = DAMPING
    ) -> tuple[Array, Array]:
        """Give the Jacobian and the weighted residuals.

        Args:
            change: Where to evaluate them. None means at the latest change.
            damping: The last `count` rows of the Jacobian are this times the noise times the
                identity. Their residuals are 0.

        Returns:
            The Jacobian and the residuals, which are NaN if the model cannot be run there.
        """
        if change is not None and not self._move_to(change):
            return np.zeros(0), np.full(len(self._rows) + self.count, np.nan)
        jacobian = np.vstack([self._rows[:, :-1], damping * self.noise * np.eye(self.count)])
        return jacobian, np.concatenate([self._rows[:, -1], np.zeros(self.count)])

    def _bounds(self) -> tuple[Array, Array]:
        """Give the lowest and the highest change of each unknown. No change is always allowed."""
        values = self.estimate.values
        sizes = self.weighting.value_sizes
        unlimited = np.full(self.first_value, np.inf)
        lows = np.append(-unlimited, (self.lows - values) / sizes)
        highs = np.append(unlimited, (self.model.highs - values) / sizes)
        return np.minimum(lows, 0), np.maximum(highs, 0)

    def solve(self, tolerance: float, max_evaluations: int) -> Estimate:
        """Minimise the sum of squares.

        Args:
            tolerance: It stops when a step gains less than this fraction of the sum.
            max_evaluations: How often the segments may be integrated.
        """
        from scipy.optimize import least_squares

        # SciPy's first step is as long as the vector that it starts from, so shift the unknowns.
        lows, highs = self._bounds()
        result = least_squares(
            fun=lambda shifted: self.linearise(shifted - FIRST_STEP)[1],
            x0=np.full(self.count, FIRST_STEP),
            jac=lambda shifted: self.linearise(shifted - FIRST_STEP)[0],
            bounds=(lows + FIRST_STEP, highs + FIRST_STEP),
            ftol=tolerance,
            xtol=1e-12,
            gtol=None,
            max_nfev=max_evaluations,
        )
        return self._result(result.x - FIRST_STEP)

    def gauss_newton(self, steps: int) -> Estimate:
        """Take so many full `steps` of the Gauss-Newton method.

        They close gaps whose weight is so great that SciPy's trust region would only crawl.
        """
        change = np.zeros(self.count)
        lows, highs = self._bounds()
        # A value that is at one of its limits is held there.
        is_off_limit = np.minimum(-lows, highs) > 1e-4
        for _ in range(steps):
            jacobian, residuals = self.linearise(change)
            if not np.isfinite(residuals).all():
                break
            change[is_off_limit] -= solve_by_qr(jacobian[:, is_off_limit], residuals)
            change = np.clip(change, lows, highs)
        return self._result(change)

    def _result(self, change: Array) -> Estimate:
        """Give the estimate at this change, or else at the latest one that could be run."""
        self._move_to(change)
        values = self.changed_estimate(self._change).values
        return Estimate(self.evaluated.nodes, np.clip(values, self.model.lows, self.model.highs))


def merge_segments(
    model: FitModel, estimate: Estimate, end: float, max_gap: float, max_growth: float
) -> Estimate:
    """Drop each node whose segment the one before can cover instead.

    Args:
        model: The model.
        estimate: The nodes and values.
        end: The time at which the last segment ends, in seconds.
        max_gap: How far from the old segment's end the longer one may end, in the unknowns' sizes.
        max_growth: The factor by which an error may grow along the longer segment.
    """
    model.set_values(estimate.values)
    end_times = [*(node.time for node in estimate.nodes[1:]), end]
    kept = []
    reached = None  # how far the segment from the last kept node has come
    growth = np.eye(model.node_size)  # its transition matrix
    for node, end_time in zip(estimate.nodes, end_times, strict=True):
        own = model.shoot(node, np.array([end_time]))
        longer = _continued(model, reached, end_time)
        if longer:
            longer_growth = model.transition(longer) @ growth
            if np.abs(longer_growth).max() < max_growth:
                gap = model.shooting.offsets(longer.states[-1], own.states[-1])
                if np.abs(gap).max() < max_gap:
                    reached = longer.end
                    growth = longer_growth
                    continue
        kept.append(node)
        reached = own.end
        growth = model.transition(own)
    return Estimate(kept, estimate.values)


def _continued(model: FitModel, node: ShootingNode | None, time: float) -> Segment | None:
    """Integrate to that time, or give None if there is no node or the motion diverges."""
    if node is None:
        return None
    try:
        return model.shoot(node, np.array([time]))
    except Diverged:
        return None
