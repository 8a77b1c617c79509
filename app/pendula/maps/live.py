"""The window's map, which follows its settings.

It is computed in the background. New settings first get a *draft*, with as many pixels as can be
had at once, before even the trial. Then come ever larger ones, up to the map itself.

A map of times is wanted only at its end, since that holds every earlier time too. A map of values
may be wanted at any time. With fixed steps its tiles keep their records, so that it can play on.
"""

import logging
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.codegen.gpu import GpuLost
from pendula.errors import Cancelled, PendulaError
from pendula.maps.backend import TileJob
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers
from pendula.maps.tiles import computed_pixels, split_into_tiles, write_tile
from pendula.maps.verify import times_of_doubt
from pendula.threads import Task, cores, low_priority_pool

Array = NDArray[np.float64]
Jobs = dict[range, TileJob]  # by their tiles' pixels

DRAFT_SECONDS = 0.08  # that the first picture of new settings should take
GRACE_SECONDS = 0.7  # for which that picture is worth finishing, though the settings change again
UNNOTICED_SECONDS = 0.4  # of work that need no progress bar
IDLE_SECONDS = 0.2  # between looks at whether the program is ending
MAX_LEAD = 0.5  # everyday seconds by which a sharp picture goes on. A longer jump gets a draft.

FIRST_DRAFT_SIDE = 128  # pixels, before any draft has been timed
MIN_DRAFT_SIDE = 16
FIRST_DRAFT_SIDE_OF_RUNS = 16  # these two are for pixels that are ordinary runs, and far slower
MIN_DRAFT_SIDE_OF_RUNS = 4
DRAFT_GROWTH = 4  # of the side, from one draft to the next
TILES_PER_THREAD = 8

# While it sharpens, the picture so far is shown this often. A large one takes long to copy.
MIN_SECONDS_BETWEEN_SHOWINGS = 0.15
SHOWING_SECONDS_PER_PIXEL = 2e-8

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LivePicture:
    """One picture of a live map.

    Attributes:
        plan: The map's.
        values: By (row, column). A draft has fewer than the plan has pixels.
        steps: How many of the plan's steps it has had.
        sharp: Whether every pixel is the map's own, and none a draft's.
        doubted_from: If it has been verified, the time from which each pixel cannot be trusted,
            or NaN if it always can.
    """

    plan: MapPlan
    values: Array
    steps: int
    sharp: bool
    doubted_from: Array | None = None

    def trusted(self, threshold: float = math.inf) -> NDArray[np.bool_] | None:
        """If it has been verified, say which pixels can be trusted up to the time `threshold`."""
        if self.doubted_from is None:
            return None
        return ~(self.doubted_from <= threshold)


class _Activity(NamedTuple):
    """What the background thread is doing, for the progress bar."""

    title: str
    fraction: float = 0.0
    shown_from: float = 0.0  # by `time.perf_counter`


class _Failure(NamedTuple):
    plan: MapPlan
    error: PendulaError


@dataclass
class _Pass:
    """One pass over all the tiles of a map, or of a draft of it."""

    plan: MapPlan  # the map's
    grid: MapPlan  # the same, or its draft's
    jobs: Jobs
    since: int  # the steps that those jobs have taken
    target: int
    values: Array  # the picture that is being filled
    is_first: bool  # whether a user is waiting for any picture of these settings and steps
    title: str
    begun: float
    shown_from: float  # when the progress bar appears
    may_step: threading.Semaphore  # limits the tiles that take steps at once
    pixel_steps: dict[range, float] = field(default_factory=dict)  # taken in this pass, by tile


class _Outdated(Exception):
    """Something else is wanted now: other settings, another time, or a smaller draft."""


class _VerifyingOutdated(Exception):
    """The settings are the same, but the picture that is being verified no longer needs it."""


def max_lead(plan: MapPlan) -> int:
    """Count the steps by which a sharp picture of a `plan` may go on from its tiles' records."""
    if plan.is_adaptive:  # each time is reached from the start
        return 0
    return max(1, round(MAX_LEAD * plan.experiment.tempo / plan.dt))


class LiveMap:
    """A map that is kept up to date in the background. It never blocks its caller.

    Give it settings with `follow`, and a count of steps with `want`.

    Args:
        plan: The first settings.
        steps: How many of its steps are wanted.
        verify: Whether the finished picture is to be verified.
        known: A picture of this very map, if there is one.
        has_drafts: False if only finished pictures will be looked at.

    Attributes:
        plan: The present settings.
        verify: As given, or as `want` last set it.
        latest: The latest picture, which may be of settings that have passed.
        engine: The back end in words, once it is ready.
    """

    def __init__(
        self,
        plan: MapPlan,
        steps: int,
        verify: bool = False,
        known: LivePicture | None = None,
        has_drafts: bool = True,
    ) -> None:
        self.plan = plan
        self.verify = verify
        self.latest = replace(known, plan=plan) if known else None
        self.engine = ""
        self._has_drafts = has_drafts
        self._wanted_steps = steps
        self._lock = threading.RLock()  # for `plan`, `verify` and the wanted steps together
        self._activity: _Activity | None = None
        self._failure: _Failure | None = None
        self._fallback_notice = ""  # why numba has taken over from the device
        self._last_tried: MapPlan | None = None  # the latest plan to have had its trial
        self._seconds_per_pixel_step = 0.0  # or 0 if that is not known
        self._last_pass_seconds = 0.0
        self._threads = cores()  # at a low priority, so the window still comes first
        self._pool: ThreadPoolExecutor
        self._task = Task("live map", self._work)
        self._task.start()

    # For the caller's thread

    def follow(self, plan: MapPlan, steps: int) -> None:
        """Change to another `plan`, of which so many `steps` are wanted.

        If the device has failed before, the plan is changed to use numba.
        """
        with self._lock:
            if self._fallback_notice:
                notices = [*plan.notices, self._fallback_notice]
                plan = plan.changed("cpu")
                plan.notices = notices
            if plan.spans != self.plan.spans:  # another region may have no shortcuts, or only those
                self._seconds_per_pixel_step = 0.0
            self.plan = plan
            self._wanted_steps = steps
        self._task.wake()

    def want(self, steps: int, verify: bool) -> None:
        """Ask for the picture after so many `steps`, and say whether to `verify` it."""
        with self._lock:
            if steps == self._wanted_steps and verify == self.verify:
                return
            self._wanted_steps = steps
            self.verify = verify
        self._task.wake()

    def stop(self) -> None:
        """End the background work for good."""
        self._task.cancel()

    @property
    def is_stopped(self) -> bool:
        """Whether it has been stopped, or the program is ending."""
        return self._task.is_cancelled

    @property
    def picture(self) -> LivePicture | None:
        """The latest picture, if it is of the present settings."""
        latest = self.latest
        if latest is None or latest.plan is not self.plan:
            return None
        return latest

    @property
    def fault(self) -> PendulaError | None:
        """Why the present settings cannot be computed, if they cannot."""
        failure = self._failure
        if failure is None or failure.plan is not self.plan:
            return None
        return failure.error

    @property
    def activity(self) -> tuple[str, float] | None:
        """The title of the work and the fraction that is done, if it needs a progress bar."""
        activity = self._activity
        if activity is None or time.perf_counter() < activity.shown_from or self.is_stopped:
            return None
        return activity.title, activity.fraction

    @property
    def caught_up(self) -> bool:
        """Whether the latest picture is all that is wanted."""
        picture = self.picture
        if picture is None or not picture.sharp or picture.steps != self._wanted_steps:
            return False
        return picture.doubted_from is not None or not self.verify

    # In the background

    def _work(self) -> None:
        """Serve one plan after another, until it is stopped."""
        with low_priority_pool(max(2, self._threads)) as self._pool:
            while True:
                plan = self.plan
                try:
                    self._serve(plan)
                except _Outdated:
                    pass
                except Cancelled:
                    return
                except GpuLost as error:
                    self._fall_back_to_numba(error)
                except PendulaError as error:
                    self._failure = _Failure(plan, error)
                except Exception as error:  # or whoever waits for a picture would wait for ever
                    log.exception("The map failed.")
                    self._failure = _Failure(plan, PendulaError(f"The map failed: {error}"))

    def _fall_back_to_numba(self, error: GpuLost) -> None:
        self._fallback_notice = f"{error} Numba computes the map instead."
        log.warning(self._fallback_notice)
        with self._lock:
            self.follow(self.plan, self._wanted_steps)

    def _check_still_wanted(self, plan: MapPlan, grace_until: float = 0.0) -> None:
        """Raise if the work is stopped, or if another plan is wanted and any grace is over."""
        self._task.check()
        if plan is not self.plan and time.perf_counter() > grace_until:
            raise _Outdated

    def _leads_to(self, plan: MapPlan, steps: int, wanted: int) -> bool:
        """Say whether a sharp picture after so many `steps` is on the way to the `wanted` one."""
        if self._has_drafts or plan.is_adaptive:
            return steps <= wanted <= steps + max_lead(plan)
        return steps <= wanted

    def _serve(self, plan: MapPlan) -> None:
        """Do whatever a plan's picture lacks, until the settings change.

        First come drafts with ever more pixels, then the sharp picture, then any further steps, and
        then verifying. It ends only by raising, as with _Outdated when another plan is wanted.
        """
        if not self.fault:
            self._prepare(plan)
        jobs: Jobs = {}
        while True:
            with self._lock:
                wanted = self._wanted_steps
                picture = self.picture
                is_idle = self.caught_up or self.fault is not None
                self._check_still_wanted(plan)
            if is_idle:
                self._activity = None
                self._task.sleep(IDLE_SECONDS)
            elif not (picture and picture.sharp and self._leads_to(plan, picture.steps, wanted)):
                jobs = {}
                draft = picture if picture and picture.steps == wanted else None
                size = self._draft_size(plan, draft, wanted)
                grid = plan.draft(size, plan) if size else plan
                self._compute_picture(plan, grid, draft, jobs, wanted)
            elif picture.steps < wanted:
                self._compute_picture(plan, plan, picture, jobs, wanted)
            else:
                self._verify(picture)

    def _prepare(self, plan: MapPlan) -> None:
        """Run a plan's trial, which chooses its precision and tolerance, and compile it.

        A first draft does not wait for the trial, nor for a device to be opened.
        """
        if plan is self._last_tried:
            return
        wanted = self._wanted_steps
        size = None if self.picture else self._draft_size(plan, None, wanted)
        if size:
            self._announce_compiling()
            self._compute_picture(plan, plan.draft(size, self._last_tried), None, {}, wanted)

        self._announce_compiling()
        latest = self.latest
        # With no picture yet, the trial is worth a little more time though the settings change.
        is_awaited = self._has_drafts and (latest is None or latest.plan is not plan)
        grace_until = time.perf_counter() + GRACE_SECONDS if is_awaited else 0.0
        plan.accuracy(lambda reached: self._check_still_wanted(plan, grace_until))
        adapter = plan.backend.adapter
        _add_notices(plan, plan.engine_notices())
        self._last_tried = plan
        backend = f"wgpu on {adapter}" if adapter else "numba"
        reason = " (only numba solves these contacts)" if plan.grid.is_by_runs else ""
        self.engine = f"{backend}, {plan.precision}{reason}"

    def _announce_compiling(self) -> None:
        shown_from = time.perf_counter() + UNNOTICED_SECONDS
        self._activity = _Activity("Compiling", shown_from=shown_from)

    def _draft_size(
        self, plan: MapPlan, earlier: LivePicture | None, steps: int
    ) -> list[int] | None:
        """Give the next draft's width and height, or None if it would be nearly the map's own.

        A draft is the map with fewer pixels. It is some times as wide as the `earlier` picture of
        these settings. With none, it is as large as can take so many `steps` in DRAFT_SECONDS.
        """
        if not self._has_drafts:
            return None
        size = (len(plan.x), len(plan.y))
        full_side = max(size)
        side: float
        if earlier:
            side = DRAFT_GROWTH * max(earlier.values.shape)
            is_worthwhile = 2.5 * side < full_side
        else:
            side = FIRST_DRAFT_SIDE_OF_RUNS if plan.grid.is_by_runs else FIRST_DRAFT_SIDE
            if self._seconds_per_pixel_step:
                full_seconds = self._seconds_per_pixel_step * (steps + 1) * math.prod(size)
                side = max(_min_draft_side(plan), full_side * (DRAFT_SECONDS / full_seconds) ** 0.5)
            # Round down to a quarter of an octave, since a size that wavers would shimmer.
            side = 2 ** (math.floor(4 * math.log2(side)) / 4)
            is_worthwhile = steps > 0 and 1.3 * side < full_side
        if not is_worthwhile:
            return None
        return [max(1, round(side * length / full_side)) for length in size]

    def _compute_picture(
        self, plan: MapPlan, grid: MapPlan, earlier: LivePicture | None, jobs: Jobs, target: int
    ) -> None:
        """Bring every tile up to a count of steps, and make that the latest picture.

        Args:
            plan: The map's.
            grid: The same, or that of a draft of it.
            earlier: A draft that this is to sharpen, or a sharp picture that it goes on from.
            jobs: Those of the map's own tiles, which are kept here if it can go on from them.
            target: The count of steps.
        """
        is_from_start = not jobs
        is_sharpening = earlier is not None and not earlier.sharp
        # This compiles what is needed, before the pass is timed.
        is_threaded = grid.backend.name == "cpu" and self._threads > 1
        tiles = split_into_tiles(grid, TILES_PER_THREAD * self._threads if is_threaded else 1)
        work = self._begin_pass(plan, grid, earlier, jobs, target)

        values = work.values
        pause = max(MIN_SECONDS_BETWEEN_SHOWINGS, SHOWING_SECONDS_PER_PIXEL * values.size)
        last_shown = work.begun
        for _ in self._pool.map(lambda pixels: self._compute_tile(work, pixels), tiles):
            if is_sharpening and time.perf_counter() > last_shown + pause:
                self.latest = LivePicture(plan, values.copy(), target, sharp=False)
                last_shown = time.perf_counter()

        self._last_pass_seconds = time.perf_counter() - work.begun
        if is_from_start and target:
            self._seconds_per_pixel_step = self._last_pass_seconds / (values.size * (target + 1))
        self.latest = LivePicture(plan, values, target, sharp=grid is plan)
        if is_from_start and grid is plan:
            _add_notices(plan, plan.start_notices(int(np.count_nonzero(values == np.inf))))

    def _begin_pass(
        self, plan: MapPlan, grid: MapPlan, earlier: LivePicture | None, jobs: Jobs, target: int
    ) -> _Pass:
        """Set up one pass over the tiles: its picture, its progress bar and its first step.

        Args:
            plan: The map's.
            grid: The same, or that of a draft of it with fewer pixels.
            earlier: A sharp picture to go on from, or a draft. That is enlarged, to be seen until
                the new tiles replace it.
            jobs: Those of the map's own tiles, which keep the steps that they have taken.
            target: The count of steps to reach.
        """
        begun = time.perf_counter()
        shape = (len(grid.y), len(grid.x))
        title = "Computing"
        delay = UNNOTICED_SECONDS
        if earlier and not earlier.sharp:
            title = "Sharpening"
            delay = 0.0
            values = _enlarged(earlier.values, shape)
        else:
            values = np.empty(shape)
        if earlier and self._last_pass_seconds > UNNOTICED_SECONDS:
            delay = 0.0
        since = 0
        if jobs and earlier:
            since = earlier.steps
        return _Pass(
            plan=plan,
            grid=grid,
            jobs=jobs if grid is plan else {},
            since=since,
            target=target,
            values=values,
            is_first=self._has_drafts and earlier is None,
            title=title,
            begun=begun,
            shown_from=begun + delay,
            may_step=threading.Semaphore(self._threads if grid.backend.name == "cpu" else 1),
        )

    def _compute_tile(self, work: _Pass, pixels: range) -> None:
        """Bring one tile up to the pass's target, in a thread of the pool."""

        def tick(reached: int) -> None:
            work.pixel_steps[pixels] = len(pixels) * (reached - work.since)
            self._report_progress(work)

        with work.may_step:
            tick(work.since)
            job = work.jobs.get(pixels) or work.grid.job(pixels)
            if isinstance(job, TileJob) and not work.plan.measure.is_time:  # it may have to go on
                work.jobs[pixels] = job
            tile = job.advance(work.target, tick)
        write_tile(work.grid, tile, work.values)

    def _report_progress(self, work: _Pass) -> None:
        """Move the progress bar, or raise if the pass should be given up."""
        # A first picture gets a little time to finish, though the settings or the time change.
        grace_until = work.begun + GRACE_SECONDS if work.is_first else 0.0
        self._check_still_wanted(work.plan, grace_until)
        is_on_the_way = self._leads_to(work.plan, work.target, self._wanted_steps)
        if not is_on_the_way and time.perf_counter() > grace_until:
            raise _Outdated

        pixel_steps = sum(work.pixel_steps.copy().values())  # other threads add to it
        steps = work.since + pixel_steps / computed_pixels(work.grid)
        self._activity = _Activity(work.title, steps / max(1, work.target), work.shown_from)

        # A first draft that proves far too large gives way to a smaller one.
        seconds = time.perf_counter() - work.begun
        is_far_too_slow = 0 < steps < work.target / 2 and seconds > 4 * DRAFT_SECONDS
        can_shrink = max(work.values.shape) > 2 * _min_draft_side(work.plan)
        if work.is_first and is_far_too_slow and can_shrink:
            self._seconds_per_pixel_step = seconds / (work.values.size * steps)
            raise _Outdated

    def _verify(self, picture: LivePicture) -> None:
        """Verify a picture, unless another comes to be wanted, or verifying is switched off."""

        def progress(fraction: float) -> None:
            self._check_still_wanted(picture.plan)
            if self._wanted_steps != picture.steps or not self.verify:
                raise _VerifyingOutdated
            self._activity = _Activity("Verifying", fraction)

        with suppress(_VerifyingOutdated):
            progress(0)
            workers = Workers(self._threads)
            times = times_of_doubt(picture.plan, picture.values, picture.steps, workers, progress)
            self.latest = replace(picture, doubted_from=times)


def _min_draft_side(plan: MapPlan) -> int:
    return MIN_DRAFT_SIDE_OF_RUNS if plan.grid.is_by_runs else MIN_DRAFT_SIDE


def _add_notices(plan: MapPlan, notices: list[str]) -> None:
    plan.notices = list(dict.fromkeys(plan.notices + notices))


def _enlarged(values: Array, shape: tuple[int, int]) -> Array:
    """Enlarge a picture to a shape, by its nearest pixels."""
    height, width = shape
    rows = np.arange(height) * values.shape[0] // height
    columns = np.arange(width) * values.shape[1] // width
    return np.asarray(values[rows][:, columns], order="C")
