"""One trajectory, in its scene."""

import numpy as np

from pendula.errors import PendulaError
from pendula.shows.base import Progress, Show, view_of
from pendula.simulation.experiment import Experiment, Snapshot
from pendula.simulation.playback import Playback
from pendula.stage.camera import Framing
from pendula.stage.props import Prop

STEPS_A_FRAME = 2500  # a stiff system slows down rather than freezing the window


class MotionShow(Show):
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.playback = experiment, Playback(experiment)
        self.view = view_of(experiment)

    @property
    def time(self) -> float:
        return self.playback.run.time

    @property
    def framing(self) -> Framing:
        return self.view.framing

    @property
    def fault(self) -> PendulaError | None:
        return self.playback.run.fault

    def advance(self, seconds: float) -> None:
        self.playback.go_to(self.time + seconds, STEPS_A_FRAME)

    def seek(self, time: float, progress: Progress) -> None:
        for stop in np.linspace(self.time, time, 101)[1:]:
            self.playback.go_to(float(stop))
            if self.fault:
                raise self.fault
            progress(float(stop) / (time or 1))

    def adopt(self, experiment: Experiment) -> bool:
        old = self.experiment
        if experiment.view["show"] != "motion" or experiment.system is not old.system:
            return False
        if experiment.start != old.start:
            return False
        if not experiment.has_path_of(old):
            self.playback.carry_on(experiment)
        if (experiment.values, experiment.view["theme"]) != (old.values, old.view["theme"]):
            self.view = view_of(experiment)
        self.playback.set_trail(experiment.view["trail"], experiment.view["trail_every"])
        self.experiment = experiment
        return True

    def snapshot(self) -> Snapshot:
        return self.playback.run.snapshot()

    def props(self) -> list[Prop]:
        return self.view.props(self.playback.now, self.playback.past)

    def readout(self) -> str:
        now = self.playback.now
        return f"Energy {now['energy']:.6f} J     error {abs(now['#error']):.1e} J".replace(" -", " −")
