"""Shooting nodes that follow the data, by an iterated extended Kalman filter.

The filter goes one segment at a time. The end of the last segment, m, predicts the next node with
the covariance P. The Gauss-Newton method then moves that node, s, to minimise

    (s - m)ᵀ P⁻¹ (s - m)  +  sum of w² rho(residual)

over the segment's points. That also fills in the variables that were not measured.

The data may leave a choice, as the position of a linkage's tip does of the side of its elbow. So
several hypotheses can be carried along, and the cheapest wins at the end.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.analysis.multiple_shooting import Segment, ShootingNode
from pendula.fitting.optimisation.least_squares import Weighting, cauchy_residuals
from pendula.fitting.optimisation.model import FitModel, Samples
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

MAX_ITERATIONS = 10
# These are costs. A segment that misses its points altogether costs about 1.
MIN_GAIN = 2e-3  # less is not worth a step
RESTART_COST = 0.7  # for a hypothesis that leaps to a new state


class _Hypothesis(NamedTuple):
    """One way of following the data so far.

    Attributes:
        cost: The sum over its segments.
        parent: The hypothesis before its last segment, or None if it has no segments.
        node: The node of its last segment.
        prediction: Where that segment ends.
        covariance: The prediction's, in the unknowns' sizes.
    """

    cost: float
    parent: "_Hypothesis | None"
    node: ShootingNode | None
    prediction: ShootingNode
    covariance: Array

    def nodes(self) -> list[ShootingNode]:
        """List the nodes of all its segments, earliest first."""
        nodes = []
        hypothesis: _Hypothesis | None = self
        while hypothesis and hypothesis.node:
            nodes.append(hypothesis.node)
            hypothesis = hypothesis.parent
        return nodes[::-1]


def filtered_nodes(
    model: FitModel,
    samples: Samples,
    first: ShootingNode,
    ends: Array,
    weighting: Weighting,
    hypothesis_count: int,
    is_first_known: bool = False,
) -> list[ShootingNode]:
    """Find a node for each segment, with the model's present values.

    This is an iterated extended Kalman filter. Each segment's end predicts the next node, which is
    then moved to suit that segment's points. A hypothesis is one such chain of nodes, and the
    cheapest wins.

    Args:
        model: The model.
        samples: The points to follow.
        first: A guess at the first node.
        ends: The time at which each segment ends, in seconds.
        weighting: Its gap weight says how closely each node follows from the one before.
        hypothesis_count: How many hypotheses to carry along.
        is_first_known: Whether the first node is about right already.

    Raises:
        Diverged: If the best hypothesis cannot be continued.
    """
    random = np.random.default_rng(0)
    motion_size = weighting.motion_size.at(model.values)
    weighting = weighting._replace(gap_weight=weighting.gap_weight / motion_size)
    deviation = (0.1 if is_first_known else 30) * motion_size
    # What may not move gets a tiny variance and not 0, so that the matrix has an inverse.
    covariance = deviation**2 * np.diag(~model.is_frozen(first) + 1e-20)
    hypotheses = [_Hypothesis(0.0, None, None, first, covariance)]

    for end in ends:
        best = hypotheses[0]
        points = samples.between(best.prediction.time, end)
        advanced = [_advance(model, best, points, end, weighting)]
        for _ in range(_restart_count(best, hypothesis_count, is_first_known)):
            hypotheses.append(_restarted(model, best, motion_size, random))
        for hypothesis in hypotheses[1:]:
            with suppress(Diverged):
                advanced.append(_advance(model, hypothesis, points, end, weighting))
        hypotheses = _distinct_by_cost(model, advanced, 0.15 * motion_size)[:hypothesis_count]
    return hypotheses[0].nodes()


def _restart_count(best: _Hypothesis, hypothesis_count: int, is_first_known: bool) -> int:
    """Say how many random states to try for the next segment. The first gets the most.

    Args:
        best: The cheapest hypothesis so far. It has no parent before the first segment.
        hypothesis_count: How many hypotheses are carried along.
        is_first_known: Whether the first node is about right already.
    """
    if hypothesis_count == 1:
        return 0
    if best.parent:
        return hypothesis_count // 2
    return 0 if is_first_known else 3 * hypothesis_count


def _restarted(
    model: FitModel, best: _Hypothesis, motion_size: float, random: np.random.Generator
) -> _Hypothesis:
    """Copy a hypothesis with its prediction moved at random. After the start, that has a cost.

    The prediction is its guess at the next node. `motion_size` is how far the motion goes, in
    fractions of the unknowns' sizes.
    """
    is_free = ~model.is_frozen(best.prediction)
    leap = 1.5 * motion_size * random.normal(size=model.node_size) * is_free
    restarted = best._replace(prediction=model.moved(best.prediction, leap))
    if best.parent is None:
        return restarted
    covariance = (3 * motion_size) ** 2 * np.eye(model.node_size)
    return restarted._replace(cost=best.cost + RESTART_COST, covariance=covariance)


def _distinct_by_cost(
    model: FitModel, hypotheses: list[_Hypothesis], min_distance: float
) -> list[_Hypothesis]:
    """Sort them by cost, without those that have come to the same state as a cheaper one."""
    cheapest, *others = sorted(hypotheses, key=lambda hypothesis: hypothesis.cost)
    kept = [cheapest]
    for hypothesis in others:
        states = np.array([other.prediction.state for other in kept])
        if model.shooting.distance(states, hypothesis.prediction.state).min() > min_distance:
            kept.append(hypothesis)
    return kept


def _advance(
    model: FitModel, hypothesis: _Hypothesis, points: Samples, end: float, weighting: Weighting
) -> _Hypothesis:
    """Extend a hypothesis by one segment, through these points. It may raise `Diverged`.

    This is one step of the Kalman filter. The predicted node is moved to suit the `points`, and its
    covariance is carried to the time `end`, in seconds.
    """
    try:
        best = _NodeUpdate(model, hypothesis, points, end, weighting).solve()
        transition = model.transition(best.segment)
        carried = transition @ np.linalg.solve(best.information, transition.T)
    except np.linalg.LinAlgError:
        reason = "errors grow too fast to follow the recording"
        raise Diverged(hypothesis.prediction.time, reason) from None
    # The gap weight is 1 over the deviation that is expected of a gap between segments.
    process_noise = np.eye(model.node_size) / weighting.gap_weight**2
    return _Hypothesis(
        cost=hypothesis.cost + best.cost,
        parent=hypothesis,
        node=model.moved(hypothesis.prediction, best.change),
        prediction=best.segment.end,
        covariance=carried + process_noise,
    )


class _Iterate(NamedTuple):
    """One choice of a node.

    Attributes:
        change: From the prediction to the node, in the unknowns' sizes.
        segment: The motion from it.
        cost: The sum in this module's heading.
        gradient: Half of that sum's gradient.
        information: Half of its Gauss-Newton Hessian: the inverse of the node's covariance.
    """

    change: Array
    segment: Segment
    cost: float
    gradient: Array
    information: Array


class _NodeUpdate:
    """The search for the node that best suits both a hypothesis and one segment's points.

    It runs thousands of times in a fit, mostly for a step or two, so it does not set up SciPy's
    solver. The filter needs the information matrix too.
    """

    def __init__(
        self,
        model: FitModel,
        hypothesis: _Hypothesis,
        points: Samples,
        end: float,
        weighting: Weighting,
    ) -> None:
        self._model = model
        self._hypothesis = hypothesis
        self._points = points
        self._weighting = weighting
        self._times = np.append(points.times, end)
        self._prior_information = np.asarray(np.linalg.inv(hypothesis.covariance), float)

    def solve(self) -> _Iterate:
        """Take Gauss-Newton steps from the prediction, for as long as they are worth it."""
        best = self._evaluate(np.zeros(self._model.node_size))
        min_gain = MIN_GAIN / 100  # the first step is nearly always taken
        for _ in range(MAX_ITERATIONS):
            step = np.asarray(-np.linalg.solve(best.information, best.gradient), float)
            expected_gain = -step @ best.gradient
            if not expected_gain > min_gain:
                break
            better = self._line_search(best, step)
            if better is None:
                break
            best = better
            min_gain = MIN_GAIN
        return best

    def _evaluate(self, change: Array) -> _Iterate:
        """Integrate from the prediction moved by `change`, and give the cost there.

        The cost is the squared `change` against the prediction's covariance, plus the points'
        weighted squared residuals under Cauchy's loss. `change` is in fractions of the unknowns'
        sizes.
        """
        model = self._model
        prior = self._prior_information
        segment = model.shoot(model.moved(self._hypothesis.prediction, change), self._times)
        cost = float(change @ prior @ change)
        gradient = prior @ change
        if not len(self._points.times):
            return _Iterate(change, segment, cost, gradient, prior)

        weights = self._weighting.channel_weights
        # The last row is the segment's end, where there is no point.
        residuals, derivatives = model.residuals(segment.part(slice(-1)), self._points.values)
        residuals, factors = cauchy_residuals(residuals, self._weighting.outlier_scales)
        by_node = derivatives[..., : model.node_size] * model.shooting.sizes
        jacobian = (by_node * (factors * weights)[..., None]).reshape(-1, model.node_size)
        weighted = (residuals * weights).ravel()
        return _Iterate(
            change,
            segment,
            cost=cost + float(weighted @ weighted),
            gradient=gradient + weighted @ jacobian,
            information=prior + jacobian.T @ jacobian,
        )

    def _line_search(self, present: _Iterate, step: Array) -> _Iterate | None:
        """Shorten a step until it lowers the cost, or give None."""
        # A step longer than the unknowns' sizes would leap away from the hypothesis.
        fraction = 1 / max(1.0, float(np.abs(step).max()))
        fractions = [fraction, fraction / 3, fraction / 9]
        if fraction < 0.2 and self._hypothesis.parent is None:  # but the start may be that far off
            fractions.insert(0, 1.0)
        for fraction in fractions:
            with suppress(Diverged):
                tried = self._evaluate(present.change + fraction * step)
                if tried.cost < present.cost:
                    return tried
        return None
