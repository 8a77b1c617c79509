"""A run in play: its recent rows, and a past that can be returned to."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pendula.control.bridge import Transcript
from pendula.dynamics.equations import ASK_AT
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import STEPS_AT_ONCE, Array, Columns, Run, Shove, row_times

# These three are in everyday seconds, to be multiplied by the experiment's tempo.
REWIND = 660.0  # of the past that stay within reach: ten minutes, and a minute of plots before them
CHECKPOINT_EVERY = 1.0
CLOSEST_ROWS = 1e-7  # any closer, and their times would soon be lost in rounding
REPLAYED_AT_ONCE = (
    10**9
)  # steps. Having a limit, a jump does not wait for an answer that has not come yet.
LEAST_ROWS = 3600  # for plots, however short the trail


def _time(moment: Experiment) -> float:
    return moment.start_time


class Playback:
    """The past is kept as snapshots and computed again when it is wanted, which gives the same bits.

    Rows fall at even simulated times, so they do not depend on the frame rate either.
    """

    def __init__(self, run: Run) -> None:
        self.run, self._names = run, list(run.kernel.row)
        self.furthest, self._tempo = run.time, run.experiment.tempo
        self.changes: list[
            Experiment
        ] = []  # of parameters or method in flight, each with its snapshot
        self._checkpoints = [self._moment()]  # the changes too
        controller = run.experiment.controller if run.experiment.system.external else None
        self._transcript = Transcript(controller) if controller else None
        self._every, self._most = 0.0, 0
        self.keep_rows(run.experiment.view.trail, run.experiment.view.trail_every)

    def _moment(self) -> Experiment:
        return replace(self.run.experiment, snapshot=self.run.snapshot())

    @property
    def earliest(self) -> float:
        return _time(self._checkpoints[0])

    def keep_rows(self, count: int, every: float) -> None:
        every = max(every, CLOSEST_ROWS * self._tempo)
        if (max(count, LEAST_ROWS), every) != (self._most, self._every):
            self._most, self._every = max(count, LEAST_ROWS), every
            self._rows: Array = np.empty((2 * self._most + 1, len(self._names)))
            self.jump_to(self.run.time)

    def jump_to(self, time: float) -> None:
        """To any time that has been played and is still within reach."""
        time = min(max(time, self.earliest), self.furthest)
        before = bisect_right(self._checkpoints, time - self._most * self._every, key=_time)
        self.run, self._count = Run(self._checkpoints[max(0, before - 1)], self._transcript), 0
        self._last_row = math.ceil(self.run.time / self._every - 1e-9) - 1
        self.go_to(time, REPLAYED_AT_ONCE if self._transcript else None)

    def go_to(self, time: float, most_steps: int | None = None) -> None:
        """Forwards, through any changes made on an earlier pass. Stops short at a fault or after `most_steps`."""
        for change in self.changes[bisect_right(self.changes, self.run.time, key=_time) :]:
            if _time(change) > time:
                break
            self._run_to(_time(change), most_steps)
            if self.run.time < _time(change):
                return
            self.run = Run(change, self._transcript)
        self._run_to(time, most_steps)
        self.furthest = max(self.furthest, self.run.time)
        if self.run.time >= _time(self._checkpoints[-1]) + CHECKPOINT_EVERY * self._tempo:
            self._checkpoints.append(self._moment())
            oldest = self.furthest - REWIND * self._tempo
            del self._checkpoints[: max(0, bisect_right(self._checkpoints, oldest, key=_time) - 1)]
            del self.changes[: bisect_right(self.changes, self.earliest, key=_time)]
            if self._transcript:
                self._transcript.forget_before(self.earliest - self._tempo)

    def _run_to(self, time: float, most_steps: int | None) -> None:
        last = math.floor(time / self._every + 1e-9)
        first = max(self._last_row + 1, last - self._most + 1)
        times = np.append(
            np.clip(np.arange(first, last + 1) * self._every, self.run.time, time), time
        )
        rows = np.column_stack(list(self.run.sample(times, most_steps).values()))
        reached = len(rows) == len(times)
        self.now = (
            dict(zip(self._names, rows[-1].tolist(), strict=True)) if reached else self.run.now()
        )
        rows = rows[: len(times) - 1]
        if self._count + len(rows) >= len(self._rows):
            self._rows[: self._most] = self._rows[self._count - self._most : self._count]
            self._count = self._most
        self._rows[self._count : self._count + len(rows)] = rows
        self._count += len(rows)
        self._last_row = first + len(rows) - 1 if len(rows) else self._last_row
        self._rows[self._count] = list(self.now.values())

    def carry_on(self, experiment: Experiment, shove: Shove | None = None) -> None:
        """As `Run.carried_on`. What was to come is forgotten."""
        transcript = self._continued(experiment)
        self.run, self._transcript = (
            self.run.carried_on(experiment, shove, transcript),
            transcript or self._transcript,
        )
        self.furthest, moment = self.run.time, self._moment()
        if transcript:
            asked_next = max(self.run.time, self.run.stepper[ASK_AT.name])
            transcript.forget_from(asked_next - 1e-6 * experiment.values["sample_time"])
        self._checkpoints = [
            *(each for each in self._checkpoints if _time(each) < self.furthest),
            moment,
        ]
        self.changes = [*(each for each in self.changes if _time(each) < self.furthest), moment]
        self._run_to(self.run.time, STEPS_AT_ONCE)

    def _continued(self, experiment: Experiment) -> Transcript | None:
        controller = experiment.controller
        return (
            self._transcript.continued_by(controller) if self._transcript and controller else None
        )

    def past(self, count: int | None = None) -> Columns:
        """The latest rows, ending with the present. They are views, which the next move overwrites."""
        first = max(0, self._count - (self._most if count is None else count))
        on_a_row = (
            self._count > first
            and self._rows[self._count - 1, 0] > self.now["t"] - 1e-7 * self._every
        )
        return dict(
            zip(self._names, self._rows[first : self._count + (not on_a_row)].T, strict=True)
        )

    def table(self, every: float) -> Iterator[Columns]:
        """Blocks of rows for all that is within reach, up to the present. Playing on does not disturb them."""
        end, transcript = self.run.time, self._continued(self.run.experiment)
        legs = [
            self._checkpoints[0],
            *(each for each in self.changes if self.earliest < _time(each) <= end),
        ]

        def blocks() -> Iterator[Columns]:
            runs, ends = (Run(leg, transcript) for leg in legs), [*map(_time, legs[1:]), math.inf]
            run = next(runs)
            for times in row_times(run.time, end, every):
                while times[-1:].sum() >= ends[0]:
                    yield run.sample(times[times < ends[0]])
                    run, times = next(runs), times[times >= ends.pop(0)]
                yield run.sample(times)

        return blocks()
