"""A run in play: its recent rows, and a past that can be returned to."""

import copy
import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pendula.control.bridge import Transcript
from pendula.dynamics.equations import ASK_AT
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import STEPS_AT_ONCE, Array, Columns, Run, Shove
from pendula.simulation.times import row_times

# These three are in everyday seconds, to be multiplied by the experiment's tempo.
REWIND_TIME = 660.0  # that stays within reach: ten minutes, and a minute of plots before them
CHECKPOINT_EVERY = 1.0
MIN_ROW_SPACING = 1e-7  # any closer, and their times would soon be lost in rounding

MIN_KEPT_ROWS = 3600  # for plots, however short the trail
# Never reached. But having a limit, a jump does not wait for an answer that has not come yet.
_MAX_REPLAYED_STEPS = 10**9
_ROUNDING = 1e-9  # of the spacing of rows


class Playback:
    """A run that keeps its latest rows, and can be rewound.

    The past is kept as *checkpoints*, which are experiments with a snapshot. It is computed again
    when it is wanted, which gives the same bits. A Python controller's answers are kept in a
    transcript for that. Rows fall at even simulated times, so they do not depend on the frame rate.

    Attributes:
        run: The run at the present. A jump or a change puts another in its place.
        now: The row at the present.
        furthest: The latest time that has been played, in seconds.
        changes: A checkpoint for each change of parameters or method, or impulse, in flight.
    """

    now: dict[str, float]

    def __init__(self, run: Run) -> None:
        experiment = run.experiment
        self.run = run
        self.furthest = run.time
        self.changes: list[Experiment] = []
        self._checkpoints = [self._checkpoint()]  # in the order of time, with the changes too
        self._names = list(run.kernel.row)
        self._tempo = experiment.tempo
        self._transcript = None
        if experiment.system.external and experiment.controller:
            self._transcript = Transcript(experiment.controller)

        self._spacing = 0.0  # of the rows, in seconds
        self._capacity = 0  # how many rows are wanted
        self._rows: Array = np.empty((0, len(self._names)))  # the stored ones, and then `now`
        self._row_count = 0  # how many are stored
        self._last_multiple = -1  # of the spacing, which is the time of the last stored row
        self.keep_rows(experiment.view.trail, experiment.view.trail_every)

    @property
    def earliest(self) -> float:
        """The earliest time that is still within reach, in seconds."""
        return self._checkpoints[0].start_time

    def copy(self) -> "Playback":
        """Make a playback with the same past and present, which nothing done to this one alters."""
        other = copy.copy(self)
        other.changes = self.changes.copy()
        other._checkpoints = self._checkpoints.copy()
        other._rows = self._rows[: self._row_count + 1].copy()
        other._transcript = self._transcript_for(self.run.experiment)
        other.run = Run(self._checkpoint(), other._transcript)
        return other

    def keep_rows(self, count: int, every: float) -> None:
        """Keep at least `count` rows, one `every` so many seconds. A change computes them anew."""
        capacity = max(count, MIN_KEPT_ROWS)
        spacing = max(every, MIN_ROW_SPACING * self._tempo)
        if capacity == self._capacity and spacing == self._spacing:
            return
        self._capacity = capacity
        self._spacing = spacing
        self._rows = np.empty((1, len(self._names)))
        self.jump_to(self.run.time)

    def jump_to(self, time: float) -> None:
        """Go to the nearest moment to `time` that has been played and is still within reach."""
        time = min(max(time, self.earliest), self.furthest)
        # Replay from a checkpoint (a saved moment) early enough to fill the buffer of rows again.
        first_row_time = time - self._capacity * self._spacing
        checkpoint = self._checkpoints[_index_at(self._checkpoints, first_row_time)]
        self.run = Run(checkpoint, self._transcript)
        self._row_count = 0
        self._last_multiple = math.ceil(self.run.time / self._spacing - _ROUNDING) - 1
        # With a limit on steps, the jump does not wait for a Python controller's late answer.
        self.go_to(time, _MAX_REPLAYED_STEPS if self._transcript else None)

    def go_to(self, time: float, max_steps: int | None = None) -> None:
        """Play forwards, through any changes that were made on an earlier pass.

        Args:
            time: Where to stop, in seconds. A fault or the condition `until` stops it short.
            max_steps: A limit on the work, which may stop it short too.
        """
        # Each change is a checkpoint: an experiment with a snapshot, from which a new run begins.
        changes_passed = _count_up_to(self.changes, self.run.time)
        for change in self.changes[changes_passed:]:
            if change.start_time > time:
                break
            self._run_to(change.start_time, max_steps)
            if self.run.time < change.start_time:
                return
            self.run = Run(change, self._transcript)
        self._run_to(time, max_steps)
        self.furthest = max(self.furthest, self.run.time)
        if self.run.time >= self._checkpoints[-1].start_time + CHECKPOINT_EVERY * self._tempo:
            self._checkpoints.append(self._checkpoint())
            self.forget_before(self.furthest - REWIND_TIME * self._tempo)

    def carry_on(self, experiment: Experiment, shove: Shove | None = None) -> None:
        """Go on from the present with a change, and forget what was to come.

        Args:
            experiment: The same system, perhaps with other parameters or another method.
            shove: An impulse to apply first.
        """
        transcript = self._transcript_for(experiment)
        self.run = self.run.carried_on(experiment, shove, transcript)
        present = self.run.time
        self.furthest = present
        change = self._checkpoint()
        if transcript:
            self._transcript = transcript
            # Drop the Python controller's recorded answers from its next sample on, so that it is
            # asked anew. The small margin allows for rounding in that sample's time.
            next_question = max(present, self.run.stepper[ASK_AT.name])
            transcript.forget_from(next_question - 1e-6 * experiment.values["sample_time"])
        self._checkpoints = [*_before(self._checkpoints, present), change]
        self.changes = [*_before(self.changes, present), change]
        self._run_to(present, STEPS_AT_ONCE)

    def past(self, count: int | None = None) -> Columns:
        """Give the latest `count` rows, or all that are kept, ending with the present.

        The arrays are views, which the next move overwrites.
        """
        if count is None:
            count = self._capacity
        first = max(0, self._row_count - count)
        end = self._row_count + 1
        if self._row_count > first:
            last_stored_time = self._rows[self._row_count - 1, 0]
            if last_stored_time > self.now["t"] - 1e-7 * self._spacing:  # it is the present
                end = self._row_count
        return dict(zip(self._names, self._rows[first:end].T, strict=True))

    def table(self, every: float) -> Iterator[Columns]:
        """Give blocks of rows, one `every` so many seconds, from the earliest time to the present.

        Playing on does not disturb them.
        """
        end = self.run.time
        changes = [change for change in self.changes if self.earliest < change.start_time <= end]
        transcript = self._transcript_for(self.run.experiment)
        return _replayed(self._checkpoints[0], changes, transcript, end, every)

    def _checkpoint(self) -> Experiment:
        return replace(self.run.experiment, snapshot=self.run.snapshot())

    def forget_before(self, time: float) -> None:
        """Drop the checkpoints, changes and answers that no rewinding to a `time` can need."""
        del self._checkpoints[: _index_at(self._checkpoints, time)]
        del self.changes[: _count_up_to(self.changes, self.earliest)]
        if self._transcript:
            self._transcript.forget_before(self.earliest - self._tempo)

    def _transcript_for(self, experiment: Experiment) -> Transcript | None:
        """Give the answers so far, to be continued by the experiment's controller if it has one."""
        if self._transcript and experiment.controller:
            return self._transcript.continued_by(experiment.controller)
        return None

    def _run_to(self, time: float, max_steps: int | None) -> None:
        """Move the present run on, store the rows that it passes, and update `now`.

        Rows fall at multiples of `_spacing`, and only the last `_capacity` of them are computed. It
        stops short of `time`, in seconds, at a fault or after `max_steps`.
        """
        last_multiple = math.floor(time / self._spacing + _ROUNDING)
        first_multiple = max(self._last_multiple + 1, last_multiple - self._capacity + 1)
        times = np.arange(first_multiple, last_multiple + 1) * self._spacing
        # Rounding may put a multiple just outside the span. One more row, at `time`, is for `now`.
        times = np.clip(times, self.run.time, time)
        columns = self.run.play(np.append(times, time), max_steps)
        rows = np.column_stack(list(columns.values()))

        has_arrived = len(rows) > len(times)
        if has_arrived:
            self.now = dict(zip(self._names, rows[-1].tolist(), strict=True))
            rows = rows[:-1]
        else:
            self.now = self.run.now()
        if len(rows):
            self._last_multiple = first_multiple + len(rows) - 1
        self._store(rows)

    def _store(self, rows: Array) -> None:
        """Append rows to the buffer, and write the present after them.

        `rows` has the shape (rows, columns), with at most `_capacity` rows. The buffer holds twice
        that many, and the present.
        """
        self._grow_to(self._row_count + len(rows) + 1)
        if self._row_count + len(rows) >= len(self._rows):  # make room, keeping the latest
            first_kept = self._row_count - self._capacity
            self._rows[: self._capacity] = self._rows[first_kept : self._row_count]
            self._row_count = self._capacity
        self._rows[self._row_count : self._row_count + len(rows)] = rows
        self._row_count += len(rows)
        self._rows[self._row_count] = list(self.now.values())

    def _grow_to(self, count: int) -> None:
        """Enlarge the buffer for so many rows, up to its full size. A run that waits needs none."""
        # With room for twice the capacity, the rows need only seldom be moved to the front.
        full_size = 2 * self._capacity + 1
        if len(self._rows) < min(count, full_size):
            stored = self._rows[: self._row_count]
            self._rows = np.empty((min(2 * count, full_size), len(self._names)))
            self._rows[: self._row_count] = stored


def _count_up_to(checkpoints: list[Experiment], time: float) -> int:
    """Count the checkpoints at or before a time. They must be in order."""
    return bisect_right(checkpoints, time, key=lambda checkpoint: checkpoint.start_time)


def _index_at(checkpoints: list[Experiment], time: float) -> int:
    """Give the index of the last checkpoint at or before a time, or 0 if all are later."""
    return max(0, _count_up_to(checkpoints, time) - 1)


def _before(checkpoints: list[Experiment], time: float) -> list[Experiment]:
    return [checkpoint for checkpoint in checkpoints if checkpoint.start_time < time]


def _replayed(
    first: Experiment,
    changes: list[Experiment],
    transcript: Transcript | None,
    end: float,
    every: float,
) -> Iterator[Columns]:
    """Compute a played run again, and yield its rows in blocks.

    A checkpoint is an experiment with a snapshot, from which a run goes on bit for bit.

    Args:
        first: The checkpoint to begin from.
        changes: A checkpoint for each later change of parameters or method, or impulse, in order of
            time. A new run takes over from each.
        transcript: A Python controller's earlier answers, which are replayed in place of asking it
            again. None if there is no such controller.
        end: The last row's time, in seconds.
        every: The time between rows, in seconds.
    """
    run = Run(first, transcript)
    to_come = list(changes)
    for times in row_times(run.time, end, every):
        while to_come and len(times) and times[-1] >= to_come[0].start_time:
            change = to_come.pop(0)
            yield run.sample(times[times < change.start_time])
            times = times[times >= change.start_time]
            run = Run(change, transcript)
        yield run.sample(times)
