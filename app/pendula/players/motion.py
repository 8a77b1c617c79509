"""One trajectory in its scene, with whatever runs beside it."""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

from pendula.analysis.energy import least_potential
from pendula.dynamics.rows import ERROR, PLACE, places
from pendula.errors import InputError, PendulaError
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.model.values import Values
from pendula.players import ghosts
from pendula.players.base import Drag, Player, Pointer, view_of
from pendula.players.explainer import Explainer
from pendula.players.fan import Fan
from pendula.players.ghosts import Ghost
from pendula.players.overlay import compared, overlay_of
from pendula.players.pen import Pen
from pendula.players.pose import Pose
from pendula.players.shove import Aim
from pendula.players.wake import Wake
from pendula.plots.fit_plots import RECORDED
from pendula.progress import Progress
from pendula.simulation.checks import MAX_ADAPTIVE_STEPS, check_step_count
from pendula.simulation.horizon import Agreement, shadow_of
from pendula.simulation.playback import Playback
from pendula.simulation.run import Array, Columns, Run, Shove, check_steps
from pendula.views import extras
from pendula.views.camera import Framing
from pendula.views.drawables import Drawable, arrow
from pendula.views.theme import CORAL, WHITE

STEPS_A_FRAME = 2500  # a stiff system slows down rather than freezing the window
GHOST_TRAIL = 90
LONGEST_REPLAY = 1_000_000  # steps
LONGEST_FAN_REPLAY = 600_000  # seconds, of all copies together


def _from_the_start(run: Run) -> Run | None:
    """A run from t = 0 that leads to this one's very state. Playing it brings back the trail, ghosts and past."""
    experiment = replace(run.experiment, snapshot=None)
    if run.time == 0 or run.time / experiment.tempo * experiment.view.fan > LONGEST_FAN_REPLAY:
        return None
    try:
        trial = Run(experiment)
    except InputError:
        return None
    trial.sample(np.array([run.time]), LONGEST_REPLAY)
    return Run(experiment) if trial.snapshot() == run.snapshot() else None


class MotionPlayer(Player):
    def __init__(
        self,
        experiment: Experiment,
        may_have_past: bool = True,
        progress: Progress = lambda share: None,
    ) -> None:
        self.experiment, self._pen = experiment, Pen(experiment)
        self._stage(experiment)
        self.view.check_mount(experiment.view.ride)
        run = Run(experiment)
        self.playback = Playback((may_have_past and _from_the_start(run)) or run)
        self.ghosts = list(ghosts.ghosts_of(self.playback.run))
        self.fan = Fan(self.playback.run) if experiment.view.fan else None
        self._wake = Wake(self.fan, experiment, self.time) if self.fan else None
        self.overlay, self.remarks = overlay_of(experiment, progress)
        self.horizon: float | None = None
        self._shadow = Ghost("shadow", WHITE, shadow_of, self.playback.run)
        self._pose: Pose | None = None
        self._aim: Aim | None = None
        self._lit: int | None = None
        self._doubted: tuple[object, list[str]] = None, []
        if self.time < run.time:
            self.seek(run.time, lambda share: None)

    def _stage(self, experiment: Experiment) -> None:
        self.view = view_of(experiment)
        self.least_potential = cache(
            partial(least_potential, experiment)
        )  # found only if it is asked for
        self._explainer = Explainer(experiment, self.view)

    @property
    def time(self) -> float:
        return self.playback.run.time

    @property
    def world(self) -> Array:
        return self.view.world

    @property
    def framing(self) -> Framing:
        return self._explainer.framing(self._own_framing)

    @property
    def _own_framing(self) -> Framing:
        settings, now = self.experiment.view, self.playback.now
        if settings.ride:
            return self.view.ridden(settings.ride, now)
        return self.view.followed(now) if settings.follow else self.view.framed(now)

    @property
    def fault(self) -> PendulaError | None:
        return self.playback.run.fault

    def advance(self, seconds: float, stop: float = math.inf) -> None:
        if not (self._pose and self._pose.held):
            seconds = min(seconds, self.fan.stride) if self.fan else seconds
            self.playback.go_to(min(self.time + seconds, stop), STEPS_A_FRAME)
            self._follow(STEPS_A_FRAME)

    def check_reach(self, time: float) -> None:
        duration = time - self.time
        for run in (self.playback.run, *(ghost.playback.run for ghost in self.ghosts)):
            check_steps(run.experiment, duration)
        if self.fan:
            copies = self.experiment.view.fan
            check_step_count(copies * duration / self.fan.step, MAX_ADAPTIVE_STEPS)
            check_steps(self.experiment, duration, copies)

    def seek(self, time: float, progress: Progress) -> None:
        self.check_reach(time)
        for stop in (
            np.linspace(self.time, time, 101)[1:]
            if time > self.time + 2 * self.experiment.tempo
            else [time]
        ):
            self.playback.go_to(float(stop))
            self._follow(None, is_shown=stop == time)
            if self.fault:
                raise self.fault
            progress(float(stop) / (time or 1))

    def jump_to(self, time: float) -> None:
        """To a time that has been played before."""
        self.playback.jump_to(time)
        for ghost in self._others():
            ghost.playback.jump_to(self.time)
        self._follow(STEPS_A_FRAME)

    def _others(self) -> list[Ghost]:
        return [*self.ghosts, self._shadow]

    def _follow(self, most_steps: int | None, is_shown: bool = True) -> None:
        """Bring all else to the main run's time, and to the values that held then."""
        for ghost in self._others():
            if not ghost.playback.run.fault:
                ghost.playback.go_to(self.time, most_steps and 4 * most_steps)
        if self._wake:
            self._wake.go_to(self.time, self.playback.changes, self.view, is_shown)
        current = self.playback.run.experiment
        if not current.has_path_of(self.experiment):
            run = replace(self.experiment.run, **current.run.stepping)
            self.experiment = replace(
                self.experiment,
                values=current.values,
                run=run,
                snapshot=None,
                controller=current.controller,
            )
            self._stage(self.experiment)
        if self.horizon is None:
            mine, theirs = self._shared_rows(self._shadow)
            apart = Agreement(self.playback.run).apart(mine, theirs)
            self.horizon = float(mine["t"][max(0, apart[0] - 1)]) if len(apart) else None

    def _shared_rows(self, ghost: Ghost) -> tuple[Columns, Columns]:
        """The times and places of the main run and of a ghost, in the rows that both have."""
        both = self.playback.past(), ghost.playback.past()
        _, *indices = np.intersect1d(both[0]["t"], both[1]["t"], return_indices=True)
        names = [name for name in both[0] if name == "t" or name.startswith(PLACE)]
        mine, theirs = (
            {name: rows[name][index] for name in names}
            for rows, index in zip(both, indices, strict=True)
        )
        return mine, theirs

    def separation(self, ghost: Ghost) -> tuple[Array, Array]:
        """Times, and the largest difference between a ghost and the main run in any place."""
        mine, theirs = self._shared_rows(ghost)
        return mine["t"], np.abs(places(mine) - places(theirs)).max(axis=0)

    def adopt(self, experiment: Experiment) -> bool:
        old = self.experiment
        if (
            experiment.view.show != "motion"
            or experiment.name != old.name
            or experiment.system is not old.system
        ):
            return False
        if not experiment.has_start_of(old) or experiment.view.comparisons != old.view.comparisons:
            return False
        if compared(experiment) != compared(old):
            return False
        self.view.check_mount(experiment.view.ride)
        self._pen = Pen(experiment)
        if not experiment.has_path_of(old):
            if experiment.view.methods and experiment.run.integrator != old.run.integrator:
                return False
            self._carry_on(experiment)
        if (experiment.values, experiment.view.staging) != (old.values, old.view.staging):
            self._stage(experiment)
        if self._wake and experiment.view.fan_style != old.view.fan_style:
            self._wake.restyle(experiment)
            self._wake.go_to(self.time, self.playback.changes, self.view)
        self.experiment = experiment
        for playback in (self.playback, *(ghost.playback for ghost in self._others())):
            playback.keep_rows(experiment.view.trail, experiment.view.trail_every)
        return True

    def present_for(self, experiment: Experiment) -> Values | None:
        """The time and state from which other equations for the same start, such as another controller's, go on."""
        old, now = self.experiment, self.playback.now
        if (
            experiment.scene is not old.scene
            or experiment.system is old.system
            or not experiment.has_start_of(old)
        ):
            return None
        goes_on = self.time and not self.fault and not compared(experiment)
        return {name: now[name] for name in ("t", *old.start)} if goes_on else None

    def time_for(self, experiment: Experiment) -> float:
        """A model that is compared with a recording runs again from its start after any change, up to this time."""
        old = self.experiment
        is_same = (
            experiment.scene is old.scene and experiment.has_start_of(old) and compared(experiment)
        )
        return self.time if is_same and self.overlay and self.time < self.overlay.end else 0.0

    def _carry_on(self, experiment: Experiment, shove: Shove | None = None) -> None:
        self.playback.carry_on(experiment, shove)
        for ghost in self._others():
            ghost.carry_on(experiment, shove)
        if self.fan:
            self.fan.forget_from(self.time)
        if self.horizon is not None and self.horizon > self.time:
            self.horizon = None

    def snapshot(self) -> Snapshot:
        return self.playback.run.snapshot()

    def drawables(self) -> list[Drawable]:
        view, settings = self.view, self.experiment.view
        now, past = self.playback.now, self.playback.past()
        if self._pose:
            now = dict(self._pose.row)
            past = {name: np.array([value]) for name, value in now.items()}
        scene = view.drawables(now)
        drawables, legend, remarks = self._explainer.explained(
            scene, settings, self._own_framing, now, past
        )
        keys = [view.colour_key]
        if not self._pose:
            strokes, key = self._pen.draw(view.trails(self.playback.past(settings.trail)), past)
            drawables, keys = drawables + strokes, [*keys, key]
            for ghost in self.ghosts:
                is_lost, trail = (
                    ghost.playback.run.fault,
                    ghost.playback.past(min(GHOST_TRAIL, settings.trail)),
                )
                drawables += (
                    [] if is_lost else extras.ghost(view, trail, ghost.colour, settings.trail_width)
                )
                legend.append((ghost.label + " (diverged)" * bool(is_lost), ghost.colour))
            if self._wake:
                drawables, keys = (
                    drawables + self._wake.drawables(view),
                    [*keys, self._wake.key(self.theme)],
                )
        if self.overlay and self.overlay.poses.is_fixed and not self._pose:
            trail = self.playback.past(min(GHOST_TRAIL, settings.trail))
            recorded, words = self.overlay.ghost(view, trail, settings.trail_width)
            drawables, legend = drawables + recorded, [*legend, (words, RECORDED)]
        if aim := self._aim:
            drawables += arrow(view.bodies(now)[aim.body], aim.arrow, 0.007 * self._size, CORAL)
        drawables += [] if self._lit is None else extras.halo(view, now, self._lit)
        remarks = [*self.experiment.notices, *self.remarks, *self._doubts(), *remarks]
        drawables += extras.legend(legend, self.theme) + extras.notices(
            remarks, self.theme, len(legend)
        )
        return drawables + extras.keys([*filter(None, keys)])

    @property
    def _size(self) -> float:
        """Of what is in view."""
        return self.framing.size

    def advice(self) -> list[str]:
        settings, now, past = self.experiment.view, self.playback.now, self.playback.past()
        remarks = self._explainer.explained(
            self.view.drawables(now), settings, self._own_framing, now, past
        ).remarks
        return [*self.remarks, *self._doubts(), *remarks]

    def _doubts(self) -> list[str]:
        """Looked into twice a second. Other methods are shown in order to go wrong."""
        run, settings = self.playback.run, self.experiment
        if settings.view.methods:
            return []
        if self._doubted[0] != (moment := (run, math.floor(2 * self.time / settings.run.speed))):
            self._doubted = moment, run.doubts()
        return self._doubted[1]

    def readout(self) -> str:
        now = self._pose.row if self._pose else self.playback.now
        if "energy" not in now:
            return ""
        is_everyday = abs(now["energy"]) < 1e7 and not 0 < self.experiment.scales.energy < 1e-9
        energy = format(now["energy"], "z.6f" if is_everyday else ".6e")
        return f"Energy {energy} J     error {abs(now[ERROR]):.1e} J".replace(" -", " −")

    def stamp(self) -> object:
        return self.time, self._lit, len(self.playback.changes)

    def hover(self, pointer: Pointer | None) -> str:
        self._lit = None
        if pointer and not self._pose:
            self._lit = self.view.pick(
                self.playback.now, pointer.lens.eye, pointer.lens.ray(pointer.place)
            )
        return "" if self._lit is None else "Drag to pose, flick to throw, right-drag to shove"

    def grab(self, pointer: Pointer, how: str) -> Drag | None:
        self.let_go()
        can_be_shoved = self.view.equations.has_energy and self.view.has_masses and not self.fan
        if not self.hover(pointer) or self._lit is None or (how != "left" and not can_be_shoved):
            return None
        if how != "left":
            place = self.view.bodies(self.playback.now)[self._lit]
            self._aim = Aim(self._lit, place, pointer, self._shove)
            return self._aim
        self._pose = Pose(self.experiment, self.view, self.playback.now, self._lit, pointer)
        return self._pose

    def _shove(self, body: int, kick: list[float]) -> None:
        self._carry_on(self.experiment, (body, [each / self.experiment.tempo for each in kick]))

    def let_go(self) -> None:
        self._pose = self._aim = None
