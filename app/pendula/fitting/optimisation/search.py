"""The stages from a guess to the best fit.

1. Each initial guess is fitted to the first few swings, which is the *opening*. Its segments are
   so short that no guess is out of phase by their end, and they are joined only loosely.
2. A Kalman filter extends the best opening's nodes to the end of the recording.
3. The weight of the gaps is raised in steps, and segments are merged wherever they can be. A
   regular motion ends as one segment. A chaotic one keeps several.
4. Plain least squares on every point but the outliers gives the result.

Until the last stage, only a few points of each segment are used, and Cauchy's loss limits outliers.

An impact or a stop cannot be moved smoothly past a node. So where the solver has the contacts, one
segment is tried first, which is fitted to ever more of the recording.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pendula.errors import InputError, Message
from pendula.fitting.measured import signals
from pendula.fitting.measured.measurement import CUT_SETTINGS
from pendula.fitting.measured.residuals import (
    CLOSE_MISFIT,
    NOISE_FLOOR,
    POOR_MISFIT,
    Trace,
    misfit_of,
    robust_deviation,
    systematic_rms,
)
from pendula.fitting.optimisation.drive_frequency import tuned_values
from pendula.fitting.optimisation.initial_guesses import InitialGuess, InitialGuesses
from pendula.fitting.optimisation.kalman_filter import filtered_nodes
from pendula.fitting.optimisation.least_squares import (
    TIGHT_GAP_WEIGHT,
    ShootingLeastSquares,
    Weighting,
    evaluate_estimate,
    merge_segments,
)
from pendula.fitting.optimisation.model import Estimate, FitModel, Samples
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

MAX_GUESSES = 16
HYPOTHESES = 6  # for the Kalman filter, when one has not been enough
HOPELESS_MISFIT = 2 * POOR_MISFIT  # an opening this bad is not extended

# The number of short segments in the opening. Large systems get fewer.
MAX_OPENING_SEGMENTS = 32
MIN_OPENING_SEGMENTS = 12
OPENING_UNKNOWNS = 200

POINTS_PER_SEGMENT = 10  # in a short one, until the last stage
MAX_UNKNOWNS = 1500  # in all the nodes together
MAX_GROWTH = 300.0  # of an error, along one segment
MERGED_GAP = 0.1  # of the motion's size: a node that is missed by less can be dropped

# Weights of the gaps. At 1, a gap as wide as the motion counts as much as a short segment that
# misses its points by their spread.
LOOSE_GAP_WEIGHTS = (0.7, 1.5, 1.5, 3.0)
FIRM_GAP_WEIGHT = 10.0
RIGID_GAP_WEIGHT = 1e7

GROWTH = 0.2  # the fraction by which a single segment is lengthened at a time
GROWING_PRIOR_WEIGHT = 1e-3

# The fractions of the work that are done after the openings, and after extending the best one.
OPENINGS_DONE = 0.6
EXTENSION_DONE = 0.9


class Minimum(NamedTuple):
    """A local minimum of the sum of squares.

    Attributes:
        estimate: The nodes and the free values there.
        samples: The points, without the outliers.
        weighting: How the terms were weighted.
        traces: Each channel beside the model.
    """

    estimate: Estimate
    samples: Samples
    weighting: Weighting
    traces: list[Trace]

    @property
    def misfit(self) -> float:
        """How badly the model follows the recording, as `misfit_of` scores it."""
        return misfit_of(self.traces)

    @property
    def is_complete(self) -> bool:
        """Whether it covers the whole recording, and not only the opening."""
        return all(np.isfinite(trace.residuals).all() for trace in self.traces)


class _Opening(NamedTuple):
    """What became of a guess on the first few swings."""

    misfit: float
    estimate: Estimate
    guess: InitialGuess


class FitSearch:
    """The search for the best fit of a model. `find_best` does the work.

    Args:
        model: The model and its channels.
        begin_stage: Is told between which two fractions of the work the next part lies.

    Attributes:
        time_scale: The recording's, in seconds. For a swing it is a quarter of the period.
        times: Every time at which some channel has a point.
    """

    def __init__(
        self, model: FitModel, begin_stage: Callable[[float, float], None] = lambda start, end: None
    ) -> None:
        self.model = model
        self._begin_stage = begin_stage
        channels = model.channels
        without_spikes = [~signals.is_spike(channel.values) for channel in channels]
        intervals = np.array([np.median(np.diff(channel.times)) for channel in channels])
        self.time_scale = _shortest_time_scale(model, without_spikes, intervals)

        every_point = [np.ones(len(channel.times), bool) for channel in channels]
        self._all_samples = Samples.from_channels(channels, every_point)
        self.times = self._all_samples.times
        start = float(self.times[0])
        self._end = float(self.times[-1])

        wanted_length = max(0.7 * self.time_scale, 2 * intervals.min())
        self._segment_length = min(wanted_length, (self._end - start) / 4)
        # Until the last stage, only about `POINTS_PER_SEGMENT` points of each segment are used.
        strides = np.maximum(1, self._segment_length / intervals // POINTS_PER_SEGMENT)
        thinned = [
            mask & (np.arange(len(mask)) % stride == 0)
            for mask, stride in zip(without_spikes, strides, strict=True)
        ]
        self._thinned_samples = Samples.from_channels(channels, thinned)
        self._points_per_segment = self._segment_length / intervals / strides

        # The opening is the first few swings, on which each guess is tried.
        count = OPENING_UNKNOWNS // model.node_size
        count = min(max(count, MIN_OPENING_SEGMENTS), MAX_OPENING_SEGMENTS)
        self._opening_end = min(start + count * self._segment_length, self._end)
        self._opening_samples = self._thinned_samples.between(0, self._opening_end * (1 + 1e-12))
        self._guesses = InitialGuesses(model, self._opening_samples, self.time_scale)

    def find_best(self, guesses: int = MAX_GUESSES, give_up_at: float = HOPELESS_MISFIT) -> Minimum:
        """Search from the user's values, and from each likely frequency of a free drive.

        Each guess is first fitted to the opening, which is the first few swings. Only the best from
        each frequency is extended to the whole recording.

        Args:
            guesses: About how many initial guesses to try in all.
            give_up_at: If the opening's misfit reaches this, only the opening is returned.

        Returns:
            The best minimum, which may still be poor.

        Raises:
            Diverged: If no guess can be run.
        """
        choices = tuned_values(self.model)
        minima = []
        failures = []
        for values in choices:
            try:
                minima.append(self.find_near(values, max(guesses // len(choices), 2), give_up_at))
            except Diverged as error:
                failures.append(error)
            if minima and minima[-1].misfit == 0:  # only noise is left
                break
        if not minima:
            raise failures[0]
        return min(minima, key=lambda minimum: minimum.misfit)

    def find_near(self, values: Array, guesses: int, give_up_at: float) -> Minimum:
        """Search from these free `values`. `guesses` and `give_up_at` are as for `find_best`."""
        minima = []
        if self.model.shooting.flow.solved_contacts:
            for guess in self._guesses.without_sticking(values):
                with suppress(Diverged):
                    minima.append(self._fit_growing(guess))
                    if minima[-1].misfit == 0:  # only noise is left
                        return minima[-1]
        best = min(minima, key=lambda minimum: minimum.misfit, default=None)
        # If that wants more friction than it may have, a longer search would too.
        if best and best.misfit <= POOR_MISFIT and self.model.held_by_static(best.estimate.values):
            return best
        if best is None or best.misfit > CLOSE_MISFIT:
            try:
                minima.append(self._fit_in_stages(values, guesses, give_up_at))
            except Diverged:
                if not minima:
                    raise
        return min(minima, key=lambda minimum: minimum.misfit)

    def _fit_growing(self, guess: InitialGuess) -> Minimum:
        """Fit one segment from a `guess`, a little further into the recording each time."""
        weighting = self._first_weighting(guess, TIGHT_GAP_WEIGHT)._replace(
            prior_weight=GROWING_PRIOR_WEIGHT, prior_values=guess.values
        )
        estimate = Estimate([guess.start], guess.values)
        end = float(self.times[0])
        while end <= self._end:
            end += max(self._segment_length, GROWTH * end)
            samples = self._thinned_samples.between(0, end)
            estimate = ShootingLeastSquares(self.model, samples, estimate, weighting).solve(
                1e-3, 12
            )
        return self._polish(guess, estimate, TIGHT_GAP_WEIGHT)

    def _fit_in_stages(self, values: Array, guesses: int, give_up_at: float) -> Minimum:
        """Go through the stages in this module's heading. The arguments are as for `find_near`."""
        opening = self._best_opening(values, guesses)
        if opening.misfit >= give_up_at:
            weighting = self._first_weighting(opening.guess, FIRM_GAP_WEIGHT)
            return self._as_minimum(opening.estimate, weighting, self._opening_end)

        self._begin_stage(OPENINGS_DONE, EXTENSION_DONE)
        minimum = self._fit_whole(opening, hypotheses=1)
        is_worse_than_opening = minimum.misfit > max(CLOSE_MISFIT, 3 * opening.misfit)
        if is_worse_than_opening and len(minimum.estimate.nodes) > 1:
            # The filter may have lost the motion somewhere.
            self._begin_stage(EXTENSION_DONE, 1.0)
            with suppress(Diverged, InputError):
                second_try = self._fit_whole(opening, HYPOTHESES)
                if second_try.misfit < minimum.misfit:
                    return second_try
        return minimum

    def refit(self, minimum: Minimum, values: Array) -> Minimum:
        """Fit again from a `minimum`, with other `values` that give much the same motion."""
        estimate = minimum.estimate._replace(values=values)
        problem = ShootingLeastSquares(self.model, minimum.samples, estimate, minimum.weighting)
        return self._as_minimum(problem.solve(1e-6, 25), minimum.weighting)

    # Stage 1: the opening

    def _best_opening(self, values: Array, guesses: int) -> _Opening:
        """Try guesses until one is close, several agree, or there is no hope.

        An opening is a fit of the first few swings, and the best is returned. At most `guesses` are
        made, beginning from the free `values`. It raises `Diverged` if none can be run.
        """
        openings: list[_Opening] = []
        retries: dict[int, _Opening] = {}  # by the index of the opening that was tried again
        failures = []

        def least_misfit() -> float:
            return min(opening.misfit for opening in (*openings, *retries.values()))

        for number, guess in enumerate(self._guesses.generate(guesses, values)):
            # Any guess may be the last, so each takes 40% of the progress that is left.
            self._begin_stage(
                OPENINGS_DONE * (1 - 0.6**number), OPENINGS_DONE * (1 - 0.6 ** (number + 1))
            )
            try:
                openings.append(self._fit_opening(guess, guess.values, hypotheses=1))
                if least_misfit() < CLOSE_MISFIT or _guesses_agree(openings, least_misfit()):
                    break
                if 0 < number < guesses - 1:
                    self._retry_opening(openings, retries, from_fitted_values=number % 2 == 1)
                is_hopeless = number > 2 and least_misfit() > HOPELESS_MISFIT
                if least_misfit() < CLOSE_MISFIT or is_hopeless:
                    break
            except Diverged as error:
                failures.append(error)
        if not openings:
            raise failures[0]
        # Take the earliest that is about as good as any. A later mirror image is no better.
        good_enough = 1.05 * least_misfit()
        tried = [*openings, *retries.values()]
        return next(opening for opening in tried if opening.misfit <= good_enough)

    def _retry_opening(
        self, openings: list[_Opening], retries: dict[int, _Opening], from_fitted_values: bool
    ) -> None:
        """Give one of the two best openings a second try with several hypotheses, in `retries`.

        Args:
            openings: The fits of the first few swings so far.
            retries: The second tries so far, by the index of their opening. None is tried twice.
            from_fitted_values: Whether to begin from the values that the opening reached, and not
                from its guess.
        """
        best_two = np.argsort([opening.misfit for opening in openings])[:2].tolist()
        untried = [index for index in best_two if index not in retries]
        if not untried:
            return
        opening = openings[untried[0]]
        values = opening.estimate.values if from_fitted_values else opening.guess.values
        retries[untried[0]] = self._fit_opening(opening.guess, values, HYPOTHESES)

    def _fit_opening(self, guess: InitialGuess, values: Array, hypotheses: int) -> _Opening:
        """Fit the first few swings, with ever firmer gaps.

        Args:
            guess: Gives the start, the sizes, and the values that a weak prior pulls towards.
            values: The free values to begin from.
            hypotheses: How many chains of nodes the Kalman filter carries along.
        """
        model = self.model
        ends = self._short_segment_ends(0.0, self._opening_end)
        estimate = Estimate([guess.start], values)
        for gap_weight in LOOSE_GAP_WEIGHTS:
            # Filter again each time: with better values, it infers better what was not measured.
            model.set_values(estimate.values)
            weighting = self._first_weighting(guess, gap_weight)
            nodes = filtered_nodes(
                model, self._opening_samples, estimate.nodes[0], ends, weighting, hypotheses
            )
            problem = self._opening_problem(guess, Estimate(nodes, estimate.values), gap_weight)
            estimate = problem.solve(1e-2, 8)
        problem = self._opening_problem(guess, estimate, FIRM_GAP_WEIGHT)
        estimate = problem.solve(1e-2, 20)
        misfit = self._as_minimum(estimate, problem.weighting, self._opening_end).misfit
        return _Opening(misfit, estimate, guess)

    def _opening_problem(
        self, guess: InitialGuess, estimate: Estimate, gap_weight: float
    ) -> ShootingLeastSquares:
        """Set up least squares on the opening. It has a weak prior, and allows wide gaps."""
        samples = self._opening_samples
        weighting = self._noise_weighting(guess, gap_weight, samples, estimate)._replace(
            prior_weight=0.2, prior_values=guess.values, gap_outlier_scale=0.5
        )
        return ShootingLeastSquares(self.model, samples, estimate, weighting)

    def _short_segment_ends(self, start: float, end: float) -> Array:
        """Divide this time into short segments, and give the time at which each ends."""
        count = max(1, round((end - start) / self._segment_length))
        return np.linspace(start, end, count + 1)[1:]

    # Stages 2 and 3: the whole recording

    def _fit_whole(self, opening: _Opening, hypotheses: int) -> Minimum:
        """Extend an opening to the end of the recording, and close its gaps.

        An opening is a fit of the first few swings. `hypotheses` is how many chains of nodes the
        Kalman filter carries along. In chaos, the segments may be left unjoined.
        """
        guess = opening.guess
        extended = self._extend(opening, hypotheses)
        loose = self._solve_thinned(guess, extended, FIRM_GAP_WEIGHT, 1e-3)

        estimate = loose
        gap_weight = FIRM_GAP_WEIGHT
        while gap_weight < TIGHT_GAP_WEIGHT and len(estimate.nodes) > 1:
            gap_weight *= 10
            estimate = self._solve_thinned(guess, self._merge(guess, estimate), gap_weight, 1e-3)
        joined = self._polish(guess, self._merge(guess, estimate), TIGHT_GAP_WEIGHT)

        # An event cannot be moved smoothly past a node, so one there may have kept a gap open.
        if len(joined.estimate.nodes) > 1 and self.model.shooting.flow.triggers:
            with suppress(Diverged):
                nodes, values = joined.estimate
                whole = self._polish(guess, Estimate(nodes[:1], values), TIGHT_GAP_WEIGHT)
                if whole.misfit < joined.misfit + CLOSE_MISFIT:
                    return whole

        # In chaos, the least flaw in a model leaves it no single path that stays near a long
        # recording. Separate segments could hide a wrong model, so they must fit far better.
        only_opening_fits = opening.misfit < 2 * CLOSE_MISFIT < joined.misfit
        if len(joined.estimate.nodes) > 1 and only_opening_fits and self._is_chaotic(loose):
            with suppress(Diverged):
                merged = self._merge(guess, loose, max_gap=math.inf, max_growth=MAX_GROWTH / 10)
                separate = self._polish(guess, merged, gap_weight=0.0)
                if separate.misfit < min(2 * CLOSE_MISFIT, joined.misfit / 3):
                    return separate
        return joined

    def _extend(self, opening: _Opening, hypotheses: int) -> Estimate:
        """Filter on from the opening's last node, and merge the segments where that is safe.

        The Kalman filter places nodes up to the end of the recording, and carries along so many
        `hypotheses`, or chains of nodes. It raises `InputError` if too many nodes are left.
        """
        model = self.model
        nodes, values = opening.estimate
        if self._opening_end < self._end or hypotheses > 1:
            model.set_values(values)
            last = nodes[-1]
            ends = self._short_segment_ends(last.time, self._end)
            weighting = self._first_weighting(opening.guess, FIRM_GAP_WEIGHT / 2)
            later = filtered_nodes(
                model, self._thinned_samples, last, ends, weighting, hypotheses, is_first_known=True
            )
            nodes = nodes[:-1] + later
        estimate = self._merge(opening.guess, Estimate(nodes, values), max_gap=0.2, max_growth=10)

        max_nodes = MAX_UNKNOWNS // model.node_size
        if len(estimate.nodes) > max_nodes:
            excess = (
                "The recording is too long for a motion that strays so quickly. The limit is "
                f"{MAX_UNKNOWNS:,} numbers in the stretches' starts, which is about "
                f"{estimate.nodes[max_nodes].time:.3g} s of it. "
            )
            raise InputError(Message(excess, "Cut it with ", CUT_SETTINGS, "."))
        return estimate

    def _merge(
        self,
        guess: InitialGuess,
        estimate: Estimate,
        max_gap: float = MERGED_GAP,
        max_growth: float = MAX_GROWTH,
    ) -> Estimate:
        """Merge segments. `max_gap` is a fraction of the motion's size."""
        motion_size = guess.motion_size.at(estimate.values)
        return merge_segments(self.model, estimate, self._end, max_gap * motion_size, max_growth)

    def _solve_thinned(
        self, guess: InitialGuess, estimate: Estimate, gap_weight: float, tolerance: float
    ) -> Estimate:
        """Solve least squares on a few points of each segment, over the whole recording."""
        samples = self._thinned_samples
        weighting = self._noise_weighting(guess, gap_weight, samples, estimate)
        return ShootingLeastSquares(self.model, samples, estimate, weighting).solve(tolerance, 30)

    def _is_chaotic(self, estimate: Estimate) -> bool:
        """Say whether errors grow far more than a steady drift of phase would make them."""
        model = self.model
        model.set_values(estimate.values)
        growth = np.eye(model.node_size)
        for node, next_node in pairwise(estimate.nodes):
            growth = model.transition(model.shoot(node, np.array([next_node.time]))) @ growth
            # A drift of phase grows only in proportion to the number of swings.
            if np.abs(growth).max() > 100 * self._end / self.time_scale:
                return True
        return False

    # Stage 4: every point

    def _polish(self, guess: InitialGuess, estimate: Estimate, gap_weight: float) -> Minimum:
        """Finish by plain least squares on every point that is not an outlier.

        `guess` gives the sizes for the weighting. A `gap_weight` of 0 leaves the segments unjoined.
        """
        model = self.model
        estimate = self._solve_thinned(guess, estimate, gap_weight, 1e-4)
        weighting = self._noise_weighting(guess, gap_weight, self._thinned_samples, estimate)
        weighting = weighting._replace(outlier_scales=np.full(len(model.channels), np.inf))
        for _ in range(2):  # the weights and the outliers follow from the residuals
            so_far = self._as_minimum(estimate, weighting)
            samples = so_far.samples
            weighting = weighting._replace(channel_weights=self._final_weights(so_far))
            tolerance = 0.01 / len(samples.times) / len(model.channels)  # 0.01 in chi-square
            estimate = ShootingLeastSquares(model, samples, estimate, weighting).solve(
                tolerance, 25
            )
        minimum = self._as_minimum(estimate, weighting)
        has_gaps = len(estimate.nodes) > 1 or model.tied_starts.names
        if not (gap_weight and has_gaps):
            return minimum

        # Close the gaps that are left, unless that spoils the fit.
        rigid = weighting._replace(gap_weight=RIGID_GAP_WEIGHT)
        estimate = ShootingLeastSquares(model, samples, estimate, rigid).gauss_newton(4)
        closed = self._as_minimum(estimate, weighting)
        return minimum if closed.misfit > minimum.misfit + CLOSE_MISFIT else closed

    def _as_minimum(
        self, estimate: Estimate, weighting: Weighting, end: float = math.inf
    ) -> Minimum:
        """Compare an estimate with every point before the time `end`. Later residuals are NaN."""
        channels = self.model.channels
        samples = self._all_samples.between(0, end)
        columns = samples.by_channel(evaluate_estimate(self.model, samples, estimate).residuals)
        traces = []
        for channel, column in zip(channels, columns, strict=True):
            padding = (0, len(channel.times) - len(column))
            residuals = np.pad(column, padding, constant_values=np.nan)
            traces.append(Trace.from_residuals(channel, residuals))
        inliers = Samples.from_channels(channels, [~trace.is_outlier for trace in traces])
        return Minimum(estimate, inliers, weighting, traces)

    # Weights

    def _first_weighting(self, guess: InitialGuess, gap_weight: float) -> Weighting:
        """Weight the channels by their spreads, while nothing is known of their noise."""
        spreads = self.model.spreads
        # A short segment that misses its points by their spread then costs about 1.
        return Weighting(
            channel_weights=1 / (spreads * np.sqrt(self._points_per_segment)),
            gap_weight=gap_weight,
            outlier_scales=3 * spreads,
            value_sizes=guess.value_sizes,
            motion_size=guess.motion_size,
        )

    def _noise_weighting(
        self, guess: InitialGuess, gap_weight: float, samples: Samples, estimate: Estimate
    ) -> Weighting:
        """Weight by an estimate's residuals: a noisy channel counts less, and an outlier hardly."""
        model = self.model
        columns = samples.by_channel(evaluate_estimate(model, samples, estimate).residuals)
        noise = model.spreads.copy()  # for a channel that has no points here
        for index, residuals in enumerate(columns):
            if len(residuals):
                noise[index] = robust_deviation(residuals, model.spreads[index])
        relative_noise = noise / model.spreads
        parameter_sizes = np.where(model.is_own, 0, np.abs(estimate.values))
        first = self._first_weighting(guess, gap_weight)
        return first._replace(
            channel_weights=first.channel_weights * relative_noise.min() / relative_noise,
            outlier_scales=4 * noise,
            value_sizes=np.maximum(first.value_sizes, parameter_sizes),
        )

    def _final_weights(self, minimum: Minimum) -> Array:
        """Weight each channel by its noise, at a level that keeps the meaning of the gap weight."""
        noise = _channel_noise(minimum.traces)
        points_per_segment = len(minimum.samples.times) * self._segment_length / self._end
        level = (noise / self.model.spreads).min() / math.sqrt(points_per_segment)
        return np.asarray(level / noise)


def _shortest_time_scale(model: FitModel, masks: Sequence[signals.Mask], intervals: Array) -> float:
    """Give the shortest time scale of any channel, from its points that the masks keep.

    A channel of mere noise seems to change within its sampling interval, and is passed over.
    `intervals` has each channel's usual one, in seconds.
    """
    time_scales = np.array(
        [
            signals.time_scale(channel.times[mask], channel.values[mask], channel.full_turn)
            for channel, mask in zip(model.channels, masks, strict=True)
        ]
    )
    resolved = time_scales[time_scales > 2.5 * intervals]
    return float(min(resolved, default=time_scales.min()))


def _guesses_agree(openings: Sequence[_Opening], least_misfit: float) -> bool:
    """Say whether several guesses have led to the best minimum so far.

    `openings` are their fits of the first few swings. They agree if their misfits are nearly
    `least_misfit`, the lowest of any try.
    """
    misfits = np.array([opening.misfit for opening in openings])
    if least_misfit < 3 * CLOSE_MISFIT:
        return bool((misfits < 1.15 * least_misfit).sum() > 1)
    # Wrong paths through chaos have large misfits that are all much alike, so ask for more.
    return bool((misfits < 1.01 * least_misfit).sum() > 2)


def _channel_noise(traces: Sequence[Trace]) -> Array:
    """Give the noise by which each channel is weighted.

    Channels in the same unit share their systematic error equally. Otherwise the fit would favour
    one of them at the cost of another.
    """
    systematic = np.array([systematic_rms(trace.inliers) for trace in traces]) ** 2
    white = np.array([np.mean(trace.inliers**2) for trace in traces]) - systematic
    units = np.array(["rad" if trace.channel.is_angle else trace.channel.unit for trace in traces])
    shared = systematic.copy()
    for index, unit in enumerate(units):
        if unit:
            shared[index] = systematic[units == unit].mean()
    floors = [NOISE_FLOOR * trace.channel.spread for trace in traces]
    return np.asarray(np.maximum(np.sqrt(white + shared), floors))
